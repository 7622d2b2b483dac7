package knack_test

import (
	"context"
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

// summarizing answers requests for a summary, and plays steps for the others.
func summarizing(steps ...modeltest.Step) modeltest.Step {
	return modeltest.Func(func(req model.Request) modeltest.Step {
		if len(req.Tools) == 0 {
			return modeltest.Say("A summary.")
		}
		step := steps[0]
		steps = steps[1:]
		return step
	})
}

func TestCompactionKeepsSkillsCatalogAndRequest(t *testing.T) {
	require.NoError(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "10")))
	rapid.Check(t, func(rt *rapid.T) {
		steps := []modeltest.Step{modeltest.Call("load_skill", args{"name": "recipes"})}
		for range 24 {
			steps = append(steps, modeltest.Calls([]modeltest.Step{probe, probe, probe}[:rapid.IntRange(1, 3).Draw(rt, "calls")]...))
		}
		output := strings.Repeat("x", rapid.IntRange(3000, 6000).Draw(rt, "output"))
		f := newFixture(t, withTool(func(context.Context) (string, error) { return output, nil }),
			summarizing(append(steps, modeltest.Say("Done."), modeltest.Say("Again."))...))
		f.model.ContextWindow = 10_000
		f.addFiller(rapid.SampledFrom([]int{0, 12}).Draw(rt, "filler"))
		f.addSkill("invoices", invoiceDescription, "INVOICE STEPS")
		f.addSkill("recipes", recipeDescription, "RECIPE STEPS")

		result := f.run(knack.Request{Text: invoiceRequest})
		require.GreaterOrEqual(rt, len(f.events(result, knack.EventCompacted)), 2)
		f.restart()
		f.run(knack.Request{Text: "and last year?", Session: result.Session})

		requests := f.model.Requests()
		for _, req := range requests[1:] {
			require.Less(rt, len(prompt(req)), 4*f.model.ContextWindow)
			if len(req.Tools) > 0 {
				requirePaired(rt, req.Messages)
				require.Equal(rt, 1, strings.Count(prompt(req), "INVOICE STEPS"))
				require.Equal(rt, 1, strings.Count(prompt(req), "RECIPE STEPS"))
			}
		}
		final := prompt(requests[len(requests)-2])
		require.Equal(rt, 1, strings.Count(final, invoiceDescription))
		require.Equal(rt, 1, strings.Count(final, invoiceRequest))
	})
}

func TestOverflowCompactsAndRetriesOnce(t *testing.T) {
	overflow := modeltest.Fail(&model.Error{Kind: model.Overflow, Err: errors.New("too long")})
	long := withTool(func(context.Context) (string, error) { return strings.Repeat("x", 20_000), nil })

	f := newFixture(t, long, summarizing(probe, overflow, modeltest.Say("Done.")))
	require.Equal(t, "Done.", f.run(knack.Request{Text: "hello"}).Answer)
	require.Less(t, len(prompt(f.lastRequest())), 10_000)

	f = newFixture(t, long, summarizing(probe, overflow, overflow))
	result, err := f.Run(t.Context(), knack.Request{Text: "hello"})
	require.ErrorContains(t, err, "too long")
	require.Equal(t, knack.Failed, result.Status)
}
