package rank

// weights turn signals into shares, and a context into a fit. They are the
// output of bench/route/fit.py, and depend on no skill's name or text.
type weights struct {
	signals Signals
	context Context
}

var (
	byWordsAndMeaning = weights{
		Signals{7.37, 12.35, -3.79, 1.44, -1.59, 4.85, 12, -4, -3, -20},
		Context{-3.62, 2.16, 6.49, 0.17, -1.51, 0, 0.36, -0.05, -0.46, -3},
	}
	byWords = weights{
		Signals{10.61, 0, 0, 1.43, -3.12, 2.31, 12, -4, -3, -20},
		Context{-2.8, 5.74, 0, 0, -2.29, -0.06, 0.11, -0.39, 0.7, -3},
	}
)
