package route

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	folds = 5
	// With fewer cases, thresholds would be fitted to noise.
	minTuningCases = 30
	// wrongPreloadCost is how many right preloads a wrong one undoes: it misleads
	// the model, while a missed one costs only a round trip.
	wrongPreloadCost = 3
	// hiddenSkillCost is the same for calling a request skill-less when its best candidate is right.
	hiddenSkillCost = 10
)

// Tuning is the thresholds that suit a gold set.
type Tuning struct {
	Thresholds Thresholds `json:"thresholds"`
	// HeldOut is what they can be expected to give: each case is judged by
	// thresholds that were chosen without it. It counts one preload a request.
	HeldOut Measures `json:"held_out"`
}

// Tune chooses thresholds, and checks the choice by five-fold cross-validation.
func (r *Report) Tune() (Tuning, error) {
	if len(r.cases) < minTuningCases {
		return Tuning{}, fmt.Errorf("choosing thresholds takes at least %d cases, and there are %d", minTuningCases, len(r.cases))
	}
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(r.cases))
	tuning := Tuning{Thresholds: r.choose(order)}
	for fold := range folds {
		start, end := fold*len(order)/folds, (fold+1)*len(order)/folds
		chosen := r.choose(slices.Concat(order[:start], order[end:]))
		for _, i := range order[start:end] {
			d := r.decisions[i]
			if d.Skills = nil; !d.vetoed && d.best().Score >= chosen.Preload {
				d.Skills = []string{d.best().Name}
			}
			tuning.HeldOut.add(r.cases[i], d)
		}
	}
	tuning.HeldOut.Both = Rate{}
	return tuning, nil
}

func (r *Report) choose(cases []int) Thresholds {
	// best returns the cut that gains most from the cases at or above it; of equals, the nearest to usual.
	best := func(usual, ifRight, ifWrong float64) float64 {
		cut, most := usual, math.Inf(-1)
		for percent := 1; percent < 100; percent++ {
			candidate := float64(percent) / 100
			gain := -math.Abs(candidate-usual) / 100
			for _, i := range cases {
				switch top := r.decisions[i].best(); {
				case r.decisions[i].vetoed || top.Score < candidate:
				case slices.Contains(r.cases[i].Skills, top.Name):
					gain += ifRight
				default:
					gain -= ifWrong
				}
			}
			if gain > most {
				cut, most = candidate, gain
			}
		}
		return cut
	}
	preload := best(defaultThresholds.Preload, 1, wrongPreloadCost)
	return Thresholds{Preload: preload, Shortlist: min(preload, best(defaultThresholds.Shortlist, hiddenSkillCost, 1))}
}
