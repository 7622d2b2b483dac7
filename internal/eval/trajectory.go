package eval

import (
	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/event"
)

// trajectory turns a run's events into the steps that graders read.
type trajectory struct {
	attempt *grade.Attempt
	calls   map[string]int // the step of each call, by id
}

func (t *trajectory) add(e event.Event) {
	steps := &t.attempt.Steps
	switch e.Type {
	case event.Request:
		*steps = append(*steps, grade.Step{Kind: grade.User, Text: e.Message.Text})
	case event.SkillLoaded:
		*steps = append(*steps, grade.Step{Kind: grade.Skill, Text: e.Skill.Name})
	case event.Reply:
		if e.Message.Text != "" {
			*steps = append(*steps, grade.Step{Kind: grade.Assistant, Text: e.Message.Text})
		}
	case event.ToolCall:
		t.calls[e.Call.ID] = len(*steps)
		*steps = append(*steps, grade.Step{
			Kind: grade.Tool, Tool: e.Call.Tool, Arguments: e.Call.Arguments,
			Invalid: e.Call.Invalid, Denied: !e.Call.Allowed && !e.Call.Invalid,
		})
	case event.ToolResult:
		if at, ok := t.calls[e.Call.ID]; ok {
			step := &(*steps)[at]
			step.Text, step.Failed, step.Denied = e.Message.Text, e.Message.IsError, !e.Call.Allowed && !e.Call.Invalid
		}
	}
}
