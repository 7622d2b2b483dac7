package agent

import (
	"errors"

	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/model"
)

// Guard checks answers before anyone sees them.
type Guard interface {
	// Guarding reports whether answers are checked now, so that none may be streamed.
	Guarding() bool
	// Object returns what is wrong with an answer, or "".
	Object(answer string) string
}

// vet notes what the guard makes of a reply, and reports whether its text may be shown.
func (l *Loop) vet(reply model.Reply) bool {
	if l.objection = ""; !l.Guard.Guarding() {
		return true
	}
	if len(reply.Message.ToolCalls) > 0 && reply.Stop != model.StopRefusal {
		return false // it is no answer, and so is never checked
	}
	if l.objection = l.Guard.Object(reply.Message.Text); l.objection != "" {
		return false
	}
	l.Record.Add(event.Event{Type: event.Text, Text: reply.Message.Text})
	return true
}

// sendBack returns a draft to the model with the guard's objection, unless it has had its chances.
func (l *Loop) sendBack() error {
	if l.Repairs--; l.Repairs < 0 {
		return errors.New("the answer was withheld, since it kept failing its checks: " + l.objection)
	}
	text := "Your answer was not shown. " + l.objection + "\nThen give the whole answer again."
	l.append(event.Event{Type: event.SentBack}, event.Message{Message: model.Message{Role: model.User, Text: text}, Objection: true})
	return nil
}
