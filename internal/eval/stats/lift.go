package stats

import "math"

// Pair is one case's trials in the two arms.
type Pair struct{ With, Without Count }

// Effect says in plain words what a skill does to the pass rate.
type Effect string

// The effects. "On some cases" means that the difference is real on this suite,
// but the cases disagree too much to expect it on others.
const (
	Helps      Effect = "helps"
	HelpsSome  Effect = "helps on some cases"
	NoEffect   Effect = "no detectable effect"
	Mixed      Effect = "depends on the case"
	HurtsSome  Effect = "hurts on some cases"
	Hurts      Effect = "hurts"
	Unmeasured Effect = "not measured"
)

// Harms reports whether the suite as a whole did measurably worse.
func (e Effect) Harms() bool { return e == Hurts || e == HurtsSome }

// Lift is the mean over cases of the difference in pass rate between the arms.
type Lift struct {
	Value    float64  `json:"value"`
	Interval Interval `json:"interval"` // 95%, paired and clustered by case
	Effect   Effect   `json:"effect"`
}

// Compare measures the lift. Early says that the trials stopped before their
// planned number, which calls for stronger evidence and a wider interval.
func Compare(pairs []Pair, early bool) Lift {
	pairs = measured(pairs)
	if len(pairs) == 0 {
		return Lift{Interval: Interval{-1, 1}, Effect: Unmeasured}
	}
	z := z95
	if early {
		z = zEarly
	}
	d := differ(pairs)
	half := math.Hypot(z*d.noise, studentT(len(pairs)-1)*d.spread)
	lift := Lift{Value: d.mean, Interval: Interval{max(d.mean-half, -1), min(d.mean+half, 1)}, Effect: NoEffect}
	switch {
	case d.mean > half:
		lift.Effect = Helps
	case d.mean < -half:
		lift.Effect = Hurts
	case d.z() > z:
		lift.Effect = HelpsSome
	case d.z() < -z:
		lift.Effect = HurtsSome
	case len(pairs) > 1:
		for _, pair := range pairs {
			if pair.Differs(len(pairs)) {
				lift.Effect = Mixed
			}
		}
	}
	return lift
}

// Differs reports whether one case's arms differ by more than chance, allowing
// for the number of cases that are asked about.
func (p Pair) Differs(cases int) bool {
	if !p.measured() {
		return false
	}
	return math.Abs(differ([]Pair{p}).z()) > math.Sqrt2*math.Erfinv(1-0.05/float64(cases))
}

// Gain returns the difference in pass rate between the arms.
func (p Pair) Gain() float64 { return p.With.Rate() - p.Without.Rate() }

func (p Pair) measured() bool { return p.With.Graded() > 0 && p.Without.Graded() > 0 }

func measured(pairs []Pair) (kept []Pair) {
	for _, pair := range pairs {
		if pair.measured() {
			kept = append(kept, pair)
		}
	}
	return kept
}

// difference is a mean gain and the two parts of its standard error.
type difference struct {
	mean   float64
	noise  float64 // from the trials within each case
	spread float64 // from cases that disagree by more than that noise explains
}

func (d difference) z() float64 { return d.mean / d.noise }

func differ(pairs []Pair) difference {
	cases := float64(len(pairs))
	var mean, within, between float64
	for _, pair := range pairs {
		mean += pair.Gain() / cases
		within += pair.variance(2/cases) / cases
	}
	for _, pair := range pairs {
		between += math.Pow(pair.Gain()-mean, 2) / max(cases-1, 1)
	}
	return difference{mean, math.Sqrt(within / cases), math.Sqrt(max(between-within, 0) / cases)}
}

// variance is that of the gain if the arms were alike, as in the
// Cochran-Mantel-Haenszel test. The prior is a number of imagined passes and as
// many failures, so that a few identical outcomes do not look like certainty.
func (p Pair) variance(prior float64) float64 {
	with, without := float64(p.With.Graded()), float64(p.Without.Graded())
	n := with + without
	rate := (float64(p.With.Passed+p.Without.Passed) + prior) / (n + 2*prior)
	return rate * (1 - rate) * n / (n - 1) * (1/with + 1/without)
}

// studentT returns the 97.5% quantile of Student's t, to within 1%.
func studentT(degrees int) float64 {
	if exact := []float64{0, 12.706, 4.303, 3.182}; degrees < len(exact) {
		return exact[degrees]
	}
	n := float64(degrees)
	return z95 + 2.372/n + 2.823/(n*n) + 2.556/(n*n*n) // the Cornish-Fisher series
}
