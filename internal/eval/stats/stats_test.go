package stats_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/eval/stats"
)

// of returns one case with n trials in each arm, of which some passed.
func of(n, with, without int) stats.Pair {
	return stats.Pair{With: stats.Count{Passed: with, Failed: n - with}, Without: stats.Count{Passed: without, Failed: n - without}}
}

func TestThreePassesAreNotCertainty(t *testing.T) {
	interval := stats.Count{Passed: 3}.Interval()
	require.InDeltaSlice(t, []float64{0.4385, 1}, interval[:], 0.0001)
	lift := stats.Compare([]stats.Pair{of(3, 3, 3), of(3, 3, 3)}, false)
	require.Equal(t, stats.NoEffect, lift.Effect)
	require.Less(t, lift.Interval[0], -0.2)
}

func TestPassAtK(t *testing.T) {
	count := stats.Count{Passed: 3, Failed: 2, Errored: 4}
	require.InDelta(t, 0.9, count.PassAt(2), 1e-9)
	require.InDelta(t, 0.3, count.PassAll(2), 1e-9)
	require.Zero(t, count.PassAll(4))
}

func TestEffects(t *testing.T) {
	for want, pairs := range map[stats.Effect][]stats.Pair{
		stats.Helps:      {of(3, 3, 0)},
		stats.Hurts:      {of(5, 1, 5), of(5, 0, 5)},
		stats.NoEffect:   {of(5, 5, 4), of(5, 4, 4)},
		stats.HelpsSome:  {of(30, 30, 0), of(30, 30, 30), of(30, 30, 30)}, // repeats of one case are not new cases
		stats.HurtsSome:  {of(30, 0, 30), of(30, 30, 30), of(30, 30, 30)},
		stats.Mixed:      {of(10, 10, 0), of(10, 0, 10)},
		stats.Unmeasured: {{With: stats.Count{Passed: 5}, Without: stats.Count{Errored: 5}}},
	} {
		require.Equal(t, want, stats.Compare(pairs, false).Effect)
	}
}

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		with, without stats.Count
		want          stats.Verdict
	}{
		{stats.Count{}, stats.Count{}, stats.Inconclusive},
		{stats.Count{Errored: 5}, stats.Count{Passed: 5}, stats.Inconclusive},
		{stats.Count{Passed: 4, Failed: 1}, stats.Count{}, stats.Pass},
		{stats.Count{Passed: 4, Errored: 1}, stats.Count{Failed: 5}, stats.Pass},
		{stats.Count{Passed: 3, Errored: 2}, stats.Count{Failed: 5}, stats.Inconclusive},
		{stats.Count{Passed: 1, Failed: 2, Errored: 2}, stats.Count{Failed: 5}, stats.Fail},
		{stats.Count{Passed: 85, Failed: 15}, stats.Count{Passed: 100}, stats.Fail},
		{stats.Count{Passed: 85, Failed: 15}, stats.Count{Errored: 100}, stats.Inconclusive},
	} {
		require.Equal(t, test.want, stats.Decide([]stats.Pair{{With: test.with, Without: test.without}}, 0.8, false), "%+v", test)
	}
}

func drawCount(t *rapid.T) stats.Count {
	n := rapid.IntRange(0, 12)
	return stats.Count{Passed: n.Draw(t, "passed"), Failed: rapid.IntRange(0, 3).Draw(t, "failed"), Errored: rapid.IntRange(0, 2).Draw(t, "errored")}
}

func drawPairs(t *rapid.T) []stats.Pair {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) stats.Pair {
		return stats.Pair{With: drawCount(t), Without: drawCount(t)}
	}), 1, 5).Draw(t, "pairs")
}

func TestSwappingTheArmsMirrorsTheLift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pairs := drawPairs(t)
		swapped := slices.Clone(pairs)
		for i, pair := range pairs {
			swapped[i] = stats.Pair{With: pair.Without, Without: pair.With}
		}
		lift, mirror := stats.Compare(pairs, false), stats.Compare(swapped, false)
		require.Less(t, lift.Interval[0], lift.Interval[1])
		require.InDelta(t, lift.Value, -mirror.Value, 1e-9)
		require.InDelta(t, lift.Interval[0], -mirror.Interval[1], 1e-9)
	})
}

func TestAnOutageNeverTurnsAVerdictAround(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pairs := drawPairs(t)
		var lost []stats.Pair
		for i, pair := range pairs {
			pairs[i] = stats.Pair{With: pair.With.Best(), Without: pair.Without.Worst()}
			lost = append(lost, pair)
		}
		if verdict := stats.Decide(lost, 0.8, false); verdict != stats.Inconclusive {
			require.Equal(t, verdict, stats.Decide(pairs, 0.8, false))
		}
	})
}
