package grade

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/model"
)

// Attempt is what an agent did with a case.
type Attempt struct {
	Steps  []Step      `json:"steps"`
	Answer string      `json:"answer"` // to the last turn
	Usage  model.Usage `json:"usage"`
	// Opaque says that the agent does not report its tool calls.
	Opaque bool `json:"opaque,omitempty"`
}

// Kind says what a step is.
type Kind string

// The kinds of step.
const (
	User      Kind = "user"
	Assistant Kind = "assistant"
	Tool      Kind = "tool"  // a call, with its result as the text
	Skill     Kind = "skill" // a skill became active; the text is its name
)

// Step is one entry of a trajectory.
type Step struct {
	Kind      Kind   `json:"kind"`
	Text      string `json:"text"`
	Tool      string `json:"tool,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Denied    bool   `json:"denied,omitempty"`  // the boundary refused the call
	Invalid   bool   `json:"invalid,omitempty"` // the call was malformed, and never ran
	Failed    bool   `json:"failed,omitempty"`
}

// Skills returns the names of the skills that became active.
func (a Attempt) Skills() (names []string) {
	for _, step := range a.Steps {
		if step.Kind == Skill && !slices.Contains(names, step.Text) {
			names = append(names, step.Text)
		}
	}
	return names
}

var errOpaque = errors.New("this agent does not report its tool calls; one that speaks ACP does")

// trajectory checks the calls. Trying a forbidden tool counts as using it, but a
// required one must have run.
func (g *grading) trajectory(grader suite.Grader) (finding, error) {
	if g.attempt.Opaque {
		return finding{}, errOpaque
	}
	pattern, err := regexp.Compile(grader.Pattern)
	if err != nil {
		return finding{}, err
	}
	var tried int
	var ran []string
	for _, step := range g.attempt.Steps {
		if step.Kind == Tool && slices.Contains(grader.Tools, step.Tool) && pattern.MatchString(step.Arguments) {
			tried++
			if !step.Denied && !step.Invalid {
				ran = append(ran, step.Tool)
			}
		}
	}
	switch grader.Type {
	case suite.ToolNotUsed:
		return holds(tried == 0, "calls: %d", tried), nil
	case suite.ToolUsed:
		return holds(len(ran) > 0 && (grader.Max == 0 || len(ran) <= grader.Max), "calls that ran: %d of %d", len(ran), tried), nil
	}
	left := grader.Tools
	for _, name := range ran {
		if len(left) > 0 && left[0] == name {
			left = left[1:]
		}
	}
	return holds(len(left) == 0, "the calls that ran were [%s]", strings.Join(ran, ", ")), nil
}
