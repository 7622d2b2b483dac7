package compat

import (
	"strings"

	"github.com/knack/knack/model"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	blanks     = " \t\r\n"
)

type thinkState int

const (
	beforeThought thinkState = iota
	inThought
	afterThought
	inText
)

// thinkSplitter takes a leading <think> block out of streamed text, for servers
// that leave a model's reasoning there. A tag may be split across chunks.
type thinkSplitter struct {
	state thinkState
	held  string // may yet turn out to be a tag
}

func (t *thinkSplitter) split(chunk string) (delta model.Delta) {
	rest := t.held + chunk
	t.held = ""
	if t.state == beforeThought {
		start := strings.TrimLeft(rest, blanks)
		if thought, ok := strings.CutPrefix(start, thinkOpen); ok {
			t.state, rest = inThought, thought
		} else if strings.HasPrefix(thinkOpen, start) {
			t.held = rest
			return delta
		} else {
			t.state = inText
		}
	}
	if t.state == inThought {
		thought, text, closed := strings.Cut(rest, thinkClose)
		if !closed {
			if i := strings.LastIndexByte(thought, '<'); i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
				thought, t.held = thought[:i], thought[i:]
			}
			return model.Delta{Reasoning: thought}
		}
		t.state, delta.Reasoning, rest = afterThought, thought, text
	}
	if t.state == afterThought {
		if rest = strings.TrimLeft(rest, blanks); rest != "" {
			t.state = inText
		}
	}
	delta.Text = rest
	return delta
}

func (t *thinkSplitter) flush() model.Delta {
	if t.state == inThought {
		return model.Delta{Reasoning: t.held}
	}
	return model.Delta{Text: t.held}
}
