package run

import (
	"slices"
	"strings"

	"github.com/knack/knack/internal/guard"
	"github.com/knack/knack/model"
)

// DefaultRepairs is how many times a draft that fails its checks goes back to the model.
const DefaultRepairs = 2

// Guarding implements agent.Guard.
func (t *turn) Guarding() bool {
	return t.req.Check != nil || slices.ContainsFunc(t.active, func(a activeSkill) bool { return len(a.skill.Guards) > 0 })
}

// Object implements agent.Guard.
func (t *turn) Object(answer string) string {
	var objections []string
	if t.req.Check != nil {
		if err := t.req.Check(answer); err != nil {
			objections = append(objections, "Mend this: "+err.Error())
		}
	}
	evidence := guard.Evidence{Tools: t.evidence.Tools, Sources: append(slices.Clip(t.evidence.Sources), t.req.Text)}
	for _, m := range t.past.history {
		if m.Role != model.Assistant && !m.IsError && !m.Objection {
			evidence.Sources = append(evidence.Sources, m.Text)
		}
	}
	for _, a := range t.active {
		for _, name := range a.skill.Guards {
			if objection := guard.Check(name, answer, evidence); objection != "" && !slices.Contains(objections, objection) {
				objections = append(objections, objection)
			}
		}
	}
	return strings.Join(objections, "\n")
}
