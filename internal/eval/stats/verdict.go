package stats

import "math"

// Verdict is the outcome of an evaluation.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// All joins the verdicts of the parts of an evaluation. An empty one is a part
// that did not run; if none ran, the whole is inconclusive.
func All(parts ...Verdict) Verdict {
	seen := map[Verdict]bool{}
	for _, part := range parts {
		seen[part] = true
	}
	switch {
	case seen[Fail]:
		return Fail
	case seen[Pass] && !seen[Inconclusive]:
		return Pass
	}
	return Inconclusive
}

// Either returns the verdict when it is known only whether the trials pass at
// best and at worst.
func Either(atBest, atWorst bool) Verdict {
	switch {
	case atBest && atWorst:
		return Pass
	case !atBest && !atWorst:
		return Fail
	}
	return Inconclusive
}

// Decide fails a skill whose pass rate is under the threshold or that harms. If
// the errored trials could have changed that, or none was graded, it is inconclusive.
func Decide(pairs []Pair, threshold float64, early bool) Verdict {
	if withSkill(pairs).Graded() == 0 {
		return Inconclusive
	}
	passes := func(pairs []Pair) bool {
		return withSkill(pairs).Rate() >= threshold && !Compare(pairs, early).Effect.Harms()
	}
	best, worst := extremes(pairs)
	return Either(passes(best), passes(worst))
}

// extremes settles the errored trials in the skill's favour, and against it.
func extremes(pairs []Pair) (best, worst []Pair) {
	for _, pair := range pairs {
		best = append(best, Pair{pair.With.Best(), pair.Without.Worst()})
		worst = append(worst, Pair{pair.With.Worst(), pair.Without.Best()})
	}
	return best, worst
}

func withSkill(pairs []Pair) (sum Count) {
	for _, pair := range pairs {
		sum = sum.Add(pair.With)
	}
	return sum
}

// The rule for stopping early. The simulation in the tests checks its error rates.
const (
	// MinRounds is the number of trials a case before the first look.
	MinRounds = 5
	// zEarly is the evidence that an effect needs at a look before the last. It
	// is strict enough to leave the last look its usual level.
	zEarly = 2.8
	// The trials go on while the rest of them have more than this chance of
	// carrying the pass rate across the threshold, or of revealing an effect.
	maxFlipChance   = 0.02
	maxRevealChance = 0.10
)

// Settled reports whether running on to the planned number of trials with the
// skill would almost surely leave the verdict and the effect as they are.
func Settled(pairs []Pair, planned int, threshold float64) bool {
	if Decide(pairs, threshold, true) == Inconclusive {
		return false
	}
	best, worst := extremes(pairs)
	return settled(best, planned, threshold) && settled(worst, planned, threshold)
}

func settled(pairs []Pair, planned int, threshold float64) bool {
	with := withSkill(pairs)
	reaches := chanceOfReaching(with, planned, threshold)
	if reaches <= maxFlipChance && with.Rate() < threshold {
		return true
	}
	rateHolds := reaches >= 1-maxFlipChance && with.Rate() >= threshold
	if pairs = measured(pairs); len(pairs) == 0 {
		return rateHolds
	}
	z := differ(pairs).z()
	done := float64(with.Graded()) / float64(planned)
	return z < -zEarly || rateHolds && (z > zEarly || chanceOfEffect(z, done) <= maxRevealChance)
}

// chanceOfReaching is the chance that the pass rate ends at the threshold or
// above: a beta-binomial tail, from Jeffreys' prior.
func chanceOfReaching(c Count, planned int, threshold float64) (chance float64) {
	left := float64(planned - c.Graded())
	a, b := float64(c.Passed)+0.5, float64(c.Failed)+0.5
	for more := left; more >= 0 && (float64(c.Passed)+more)/float64(planned) >= threshold; more-- {
		ways := -math.Log(left+1) - logBeta(more+1, left-more+1)
		chance += math.Exp(ways + logBeta(a+more, b+left-more) - logBeta(a, b))
	}
	return chance
}

// chanceOfEffect is the chance that a z-score, seen when a share of the trials
// is done, ends significant in either direction.
func chanceOfEffect(z, done float64) float64 {
	endsAbove := func(z float64) float64 {
		return math.Erfc((z95*math.Sqrt(done)-z)/math.Sqrt(2*(1-done))) / 2
	}
	return endsAbove(z) + endsAbove(-z)
}

func logBeta(a, b float64) float64 {
	x, _ := math.Lgamma(a)
	y, _ := math.Lgamma(b)
	both, _ := math.Lgamma(a + b)
	return x + y - both
}
