package stats_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/eval/stats"
)

const (
	simulations = 1000
	rounds      = 30
	threshold   = 0.8
)

// shares are taken over many simulated evaluations of one skill.
type shares struct {
	helpful, harmful float64 // what it was called, with stopping on
	trials           float64 // how many of the planned trials ran
	overturned       float64 // verdicts that the rest of the trials would have changed
}

// simulate evaluates a skill whose cases have the given true pass rates.
func simulate(with, without []float64) (s shares) {
	random := rand.New(rand.NewPCG(1, 2))
	trial := func(rate float64) stats.Count {
		if random.Float64() < rate {
			return stats.Count{Passed: 1}
		}
		return stats.Count{Failed: 1}
	}
	for range simulations {
		pairs := make([]stats.Pair, len(with))
		var seen []stats.Pair
		stop := 0
		for round := 1; round <= rounds; round++ {
			for i, pair := range pairs {
				pairs[i] = stats.Pair{With: pair.With.Add(trial(with[i])), Without: pair.Without.Add(trial(without[i]))}
			}
			if stop == 0 && (round == rounds || round >= stats.MinRounds && stats.Settled(pairs, rounds*len(pairs), threshold)) {
				stop, seen = round, slices.Clone(pairs)
			}
		}
		early := stop < rounds
		s.trials += float64(stop) / rounds / simulations
		switch effect := stats.Compare(seen, early).Effect; {
		case effect == stats.Helps || effect == stats.HelpsSome:
			s.helpful += 1.0 / simulations
		case effect.Harms():
			s.harmful += 1.0 / simulations
		}
		if stats.Decide(seen, threshold, early) != stats.Decide(pairs, threshold, false) {
			s.overturned += 1.0 / simulations
		}
	}
	return s
}

func alike(cases int, rate float64) []float64 { return slices.Repeat([]float64{rate}, cases) }

func TestASkillWithNoEffectIsSeldomCalledHelpful(t *testing.T) {
	for _, rates := range [][]float64{
		alike(1, 0.5), alike(1, 0.8), alike(1, 0.9), alike(3, 0.75), alike(3, 0.85), alike(3, 0.97), alike(8, 0.82),
		{0.4, 0.8, 0.95, 0.99, 1},
	} {
		s := simulate(rates, rates)
		t.Logf("%v: %+.3v", rates, s)
		require.LessOrEqual(t, s.helpful, 0.05, rates)
		require.LessOrEqual(t, s.harmful, 0.05, rates)
		require.LessOrEqual(t, s.overturned, 0.05, rates)
	}
}

func TestClearSkillsStopInHalfTheTrials(t *testing.T) {
	for _, cases := range []int{1, 3, 8} {
		for _, rates := range [][2]float64{{1, 0}, {1, 1}, {0.97, 0.3}, {0.4, 0.4}, {0.2, 0.9}} {
			s := simulate(alike(cases, rates[0]), alike(cases, rates[1]))
			t.Logf("%d cases at %v: %+.3v", cases, rates, s)
			require.LessOrEqual(t, s.trials, 0.5, "%d cases at %v", cases, rates)
			require.LessOrEqual(t, s.overturned, 0.01, "%d cases at %v", cases, rates)
		}
	}
}
