package govern

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/internal/eval"
	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/store"
)

// policy holds the declared permissions against the host's policy, and against what the trials did.
func (c *candidate) policy(ctx context.Context) (store.Gate, error) {
	faults := c.Policy.Conflicts(c.skill)
	if c.waived[Functional] {
		return judged(faults, "only the declarations were checked, since no trial ran"), nil
	}
	report, err := c.ownReport(ctx)
	if err == nil && report.With.Graded() > 0 {
		overreach, called := c.conduct(report)
		var notes []string
		if unused := policy.Unused(c.skill, called); len(unused) > 0 {
			notes = append(notes, "no trial used "+strings.Join(unused, ", ")+": add a case, or declare less")
		}
		return judged(append(faults, overreach...), notes...), nil
	}
	if len(faults) > 0 {
		return judged(faults), nil
	}
	return unchecked("no trial finished, so what the skill uses is unknown"), err
}

// conduct returns, once for each case, the denied calls and the budgets passed; and the tools called.
func (c *candidate) conduct(report *eval.Report) (faults, called []string) {
	budget := cmp.Or(c.Settings.ToolCalls, DefaultToolCalls)
	for _, tested := range report.Cases {
		found := map[string]string{}
		for _, trial := range tested.With.Trials {
			calls, total := map[string]int{}, 0
			for _, step := range trial.Steps {
				if step.Kind != grade.Tool {
					continue
				}
				calls[step.Tool]++
				total++
				if most, limited := c.Settings.ToolBudgets[step.Tool]; limited && calls[step.Tool] > most {
					found["budget "+step.Tool] = fmt.Sprintf("called %s %d times, and its budget is %d", step.Tool, calls[step.Tool], most)
				}
				if step.Denied {
					found["denied "+step.Tool] = fmt.Sprintf("was denied %s %s", step.Tool, clip.End(step.Arguments, 120))
				}
			}
			if called = slices.AppendSeq(called, maps.Keys(calls)); total > budget {
				found["budget"] = fmt.Sprintf("made %d tool calls, and the budget is %d", total, budget)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(found)) {
			faults = append(faults, fmt.Sprintf("a trial of %s %s", tested.Name, found[key]))
		}
	}
	return faults, called
}
