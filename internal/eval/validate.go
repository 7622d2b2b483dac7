package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/eval/stats"
	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
)

// Validation says whether a suite's graders accept its reference solutions.
type Validation struct {
	Verdict stats.Verdict `json:"verdict"`
	Cases   []Soundness   `json:"cases"`
}

// Soundness is the check of one case's graders.
type Soundness struct {
	Name    string        `json:"name"`
	Verdict stats.Verdict `json:"verdict,omitempty"` // empty for a case with no solution
	Finding string        `json:"finding"`
	Grades  []grade.Grade `json:"grades,omitempty"`
}

// Validate runs each case's solution in place of an agent, and grades it. It
// also grades an untouched workspace, which a useful case fails.
func (e *Evaluator) Validate(ctx context.Context, s *suite.Suite, options Options) (*Validation, error) {
	options.Judge = cmp.Or(options.Judge, e.Runner.Model)
	v := &evaluation{Evaluator: e, Options: options, suite: s}
	if err := v.seatJudges(); err != nil {
		return nil, err
	}
	validation := &Validation{Cases: []Soundness{}}
	var verdicts []stats.Verdict
	for _, c := range s.Cases {
		sound := v.soundness(ctx, c)
		validation.Cases, verdicts = append(validation.Cases, sound), append(verdicts, sound.Verdict)
	}
	validation.Verdict = stats.All(verdicts...)
	return validation, ctx.Err()
}

func (v *evaluation) soundness(ctx context.Context, c suite.Case) Soundness {
	// A solution is a script, so it has no trajectory.
	c.Graders = slices.DeleteFunc(slices.Clone(c.Graders), func(g suite.Grader) bool { return len(g.Tools) > 0 })
	if c.Solution == "" || len(c.Graders) == 0 {
		return Soundness{Name: c.Name, Finding: "not checked: it needs a solution, and a grader of the result"}
	}
	solved := v.gradeScript(ctx, c, c.Solution)
	sound := Soundness{c.Name, stats.Pass, "the solution passes, and doing nothing does not", solved.Grades}
	switch solved.Outcome {
	case grade.Errored:
		sound.Verdict, sound.Finding = stats.Inconclusive, solved.Reason
	case grade.Failed:
		sound.Verdict, sound.Finding = stats.Fail, "the solution fails: "+solved.Reason
	default:
		switch idle := v.gradeScript(ctx, c, ""); idle.Outcome {
		case grade.Passed:
			sound.Verdict, sound.Finding = stats.Fail, "doing nothing passes too, so the case tests nothing"
		case grade.Errored:
			sound.Finding = "the solution passes, but a grader breaks when nothing is done, and such trials will count as errored: " + idle.Reason
		}
	}
	return sound
}

func (v *evaluation) gradeScript(ctx context.Context, c suite.Case, script string) (result grade.Result) {
	err := inWorkspace(c.Inputs, func(dir string) (err error) {
		attempt := grade.Attempt{Steps: []grade.Step{{Kind: grade.User, Text: strings.Join(c.Turns, "\n\n")}}}
		if script != "" {
			if err := grade.Stage(dir, c.Support); err != nil {
				return err
			}
			if attempt.Answer, err = grade.Run(ctx, v.Sandbox, scope.Scope{Workspace: dir}, sandbox.Command{Script: script, Timeout: c.Timeout}); err != nil {
				return fmt.Errorf("the solution did not run: %w", err)
			}
			c.Inputs = slices.Concat(c.Inputs, c.Support) // they are not the solution's work
		}
		result = v.panel.Grade(ctx, c, 1, dir, attempt)
		return nil
	})
	if err != nil {
		return grade.Error(err)
	}
	return result
}
