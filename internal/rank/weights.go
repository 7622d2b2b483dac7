package rank

// weights turn signals into shares, and a context into a fit. They are the
// output of bench/route/fit.py, and depend on no skill's name or text.
type weights struct {
	signals Signals
	context Context
}

var (
	byWordsAndMeaning = weights{
		Signals{9, 14, -3.5, 2, -1.5, 2, 10, -4, -4, -20},
		Context{-4, 4, 6, 0, 0, 0, 0, 0, 0, -3},
	}
	byWords = weights{
		Signals{10, 0, 0, 2, -1.5, 2, 10, -4, -4, -20},
		Context{-4, 6, 0, 0, 0, 0, 0, 0, 0, -3},
	}
)
