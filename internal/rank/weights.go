package rank

// weights turn signals into shares, and a context into a fit. They are the
// output of bench/route/fit.py, and depend on no skill's name or text.
type weights struct {
	signals Signals
	context Context
}

var (
	byWordsAndMeaning = weights{
		Signals{7.39, 11.87, -3.79, 0.82, -1.57, 4.8, 12, -4, -3, -20},
		Context{-3.58, 2.12, 6.49, 0.2, -1.57, 0.02, 0.37, -0.04, -0.34, -3},
	}
	byWords = weights{
		Signals{10.7, 0, 0, 0.46, -3.04, 2.33, 12, -4, -3, -20},
		Context{-2.7, 5.62, 0, 0, -2.29, -0.03, 0.11, -0.39, 0.64, -3},
	}
)
