// Package stats turns counts of trials into rates, intervals and verdicts.
package stats

import "math"

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.96

// Count tallies trials. An errored trial says nothing about the skill, so it is
// in no rate.
type Count struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Errored int `json:"errored"`
}

// Add returns the sum of two counts.
func (c Count) Add(d Count) Count {
	return Count{c.Passed + d.Passed, c.Failed + d.Failed, c.Errored + d.Errored}
}

// Graded returns the number of trials that passed or failed.
func (c Count) Graded() int { return c.Passed + c.Failed }

// Total returns the number of trials.
func (c Count) Total() int { return c.Graded() + c.Errored }

// Rate returns the share of graded trials that passed, or 0 if there are none.
func (c Count) Rate() float64 { return float64(c.Passed) / float64(max(c.Graded(), 1)) }

// Best returns the count as if every errored trial had passed.
func (c Count) Best() Count { return Count{Passed: c.Passed + c.Errored, Failed: c.Failed} }

// Worst returns the count as if every errored trial had failed.
func (c Count) Worst() Count { return Count{Passed: c.Passed, Failed: c.Failed + c.Errored} }

// Interval is a range from its low end to its high end.
type Interval [2]float64

// Interval returns Wilson's 95% interval for the pass rate.
func (c Count) Interval() Interval {
	if c.Graded() == 0 {
		return Interval{0, 1}
	}
	n, p := float64(c.Graded()), c.Rate()
	centre := (n*p + z95*z95/2) / (n + z95*z95)
	half := z95 * math.Sqrt(n*p*(1-p)+z95*z95/4) / (n + z95*z95)
	return Interval{max(min(centre-half, p), 0), min(max(centre+half, p), 1)}
}

// PassAt estimates pass@k, the chance that at least one of k trials passes.
// K is at most the number of graded trials.
func (c Count) PassAt(k int) float64 { return 1 - allDrawnFrom(c.Failed, c.Graded(), k) }

// PassAll estimates pass^k, the chance that all of k trials pass.
func (c Count) PassAll(k int) float64 { return allDrawnFrom(c.Passed, c.Graded(), k) }

// allDrawnFrom is the chance that k of n items, drawn without replacement, all
// lie in a group of the given size.
func allDrawnFrom(group, n, k int) float64 {
	chance := 1.0
	for i := range k {
		chance *= float64(max(group-i, 0)) / float64(n-i)
	}
	return chance
}
