package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/requests"
	"github.com/knack/knack/route"
)

// shownMisroutes bounds the text output. JSON has them all.
const shownMisroutes = 20

type goldFlags struct {
	file  string
	least map[string]string
	tune  bool
}

func (g *goldFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&g.file, "gold", "", "score the {\"request\": ..., \"skills\": [...]} lines of `FILE`")
	cmd.Flags().StringToStringVar(&g.least, "min", nil, "exit 1 if a measure is under `NAME=PERCENT`, such as top1=85 (repeatable)")
	cmd.Flags().BoolVar(&g.tune, "tune", false, "choose this library's thresholds by cross-validation")
}

type measure struct {
	name string
	rate route.Rate
}

func measuresOf(m route.Measures) []measure {
	return []measure{
		{"top1", m.Top1}, {"recall_at_10", m.Recall}, {"precision", m.Precision},
		{"coverage", m.Coverage}, {"abstention", m.Abstention}, {"both", m.Both},
	}
}

// check holds measures to the --min flags.
func (g goldFlags) check(m route.Measures) error {
	var errs []error
	measures := measuresOf(m)
	for name, text := range g.least {
		least, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
		at := slices.IndexFunc(measures, func(m measure) bool { return m.name == name })
		switch {
		case at < 0 || err != nil || !(0 <= least && least <= 100):
			return badInput(fmt.Errorf("--min %s=%s: name top1, recall_at_10, precision, coverage, abstention or both, and a percentage", name, text))
		case measures[at].rate.Of == 0:
			errs = append(errs, exitError{exitInconclusive, fmt.Errorf("no case measures %s", name)})
		case measures[at].rate.Percent < least:
			return fmt.Errorf("%s is %.1f, which is under %s", name, measures[at].rate.Percent, text)
		}
	}
	return errors.Join(errs...)
}

func (in *invocation) routeGold(ctx context.Context, flags goldFlags, filter route.Filter) error {
	a, err := in.open(ctx)
	if err != nil {
		return err
	}
	snapshot, err := in.snapshot(ctx, a)
	if err != nil {
		return err
	}
	cases, err := requests.ReadGold(flags.file, func(name string) bool { return snapshot.Library.Find(name) != nil })
	if err != nil {
		return badInput(err)
	}
	router, err := snapshot.Router(ctx)
	if err != nil {
		return err
	}
	var result struct {
		*route.Report
		Tuning *route.Tuning `json:"tuning,omitempty"`
	}
	if result.Report, err = router.Score(ctx, cases, filter); err != nil {
		return err
	}
	if result.Fallback != "" {
		in.progressf("Ranked by words alone: %s\n", result.Fallback)
	}
	if flags.tune {
		tuning, err := result.Tune()
		if err != nil {
			return badInput(err)
		}
		result.Tuning = &tuning
	}
	return errors.Join(in.show(result, func() { in.printGold(result.Report, result.Tuning) }), flags.check(result.Measures))
}

func (in *invocation) printGold(report *route.Report, tuning *route.Tuning) {
	if n := len(report.Misroutes); n > 0 {
		rows := [][]string{{"WANTED", "GOT", "REQUEST"}}
		for _, miss := range report.Misroutes[:min(n, shownMisroutes)] {
			if miss.Preloaded {
				miss.Got += " (preloaded)"
			}
			rows = append(rows, []string{"[" + strings.Join(miss.Skills, ", ") + "]", miss.Got, oneLine(miss.Request, 70)})
		}
		in.table(rows)
		in.printf("%s in all; --json lists them.\n\n", count(n, "misroute"))
	}
	for _, pair := range report.Confusions[:min(len(report.Confusions), shownMisroutes/2)] {
		in.printf("%s lost %s to %s\n", pair.Wanted, count(pair.Count, "request"), pair.Got)
	}
	in.printMeasures(report.Measures)
	if tuning != nil {
		in.printf("\nFor knack.yaml:\n  routing:\n    thresholds: {preload: %g, shortlist: %g}\n\nOn held-out cases, these give:",
			tuning.Thresholds.Preload, tuning.Thresholds.Shortlist)
		in.printMeasures(tuning.HeldOut)
	}
}

func (in *invocation) printMeasures(m route.Measures) {
	in.printf("\n")
	for _, m := range measuresOf(m) {
		if m.rate.Of > 0 {
			in.printf("%-13s %5.1f%% of %d\n", m.name, m.rate.Percent, m.rate.Of)
		}
	}
}
