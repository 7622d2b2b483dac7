// Package modeltest provides a scripted model for tests.
//
//	m := modeltest.New(
//		modeltest.Call("load_skill", map[string]string{"name": "report-html"}),
//		modeltest.Say("The report is ready."),
//	)
package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/knack/knack/model"
)

// Step is the outcome of one request. The model fills in what Reply leaves
// empty: the role, call ids, the stop reason and an estimate of the usage.
type Step struct {
	Reply model.Reply
	// Err fails the request, after streaming any text in Reply.
	Err error

	decide func(model.Request) Step
}

// Say replies with text.
func Say(text string) Step {
	return Step{Reply: model.Reply{Message: model.Message{Text: text}}}
}

// Call replies with one tool call. A string or a [json.RawMessage] in args is
// sent as it is, valid or not; nil is {}; any other value is encoded as JSON.
func Call(tool string, args any) Step {
	call := model.ToolCall{Name: tool, Arguments: "{}"}
	switch args := args.(type) {
	case nil:
	case string:
		call.Arguments = args
	case json.RawMessage:
		call.Arguments = string(args)
	default:
		data, err := json.Marshal(args)
		if err != nil {
			return Fail(fmt.Errorf("modeltest: arguments of %s: %w", tool, err))
		}
		call.Arguments = string(data)
	}
	return Step{Reply: model.Reply{Message: model.Message{ToolCalls: []model.ToolCall{call}}}}
}

// Calls joins steps made by [Call] and [Say] into one reply.
func Calls(steps ...Step) Step {
	var joined Step
	message := &joined.Reply.Message
	for _, step := range steps {
		message.Text += step.Reply.Message.Text
		message.ToolCalls = append(message.ToolCalls, step.Reply.Message.ToolCalls...)
		joined.Err = cmp.Or(joined.Err, step.Err)
	}
	return joined
}

// Fail fails the request. Pass a [*model.Error] to have it retried or treated
// as an overflow.
func Fail(err error) Step { return Step{Err: err} }

// Func answers this request and every later one with what decide returns.
// Concurrent requests call decide concurrently.
func Func(decide func(model.Request) Step) Step { return Step{decide: decide} }

// Model is a [model.Model] that plays its steps in order, one for each request.
// It is safe for concurrent use. Set its fields before the first request.
type Model struct {
	Name          string
	ContextWindow int

	mu       sync.Mutex
	steps    []Step
	requests []model.Request
	callIDs  atomic.Int64
}

// New returns a model that plays steps, and fails any request after the last.
func New(steps ...Step) *Model {
	return &Model{Name: "test/scripted", ContextWindow: 128_000, steps: steps}
}

// Info implements [model.Model].
func (m *Model) Info() model.Info {
	return model.Info{Name: m.Name, ContextWindow: m.ContextWindow}
}

// Requests returns the requests so far, oldest first.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Generate implements [model.Model]. It streams text a word at a time.
func (m *Model) Generate(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	if ctx.Err() != nil {
		return model.Reply{}, context.Cause(ctx)
	}
	step := m.next(req)
	for step.decide != nil {
		step = step.decide(req)
	}
	for word := range strings.SplitAfterSeq(step.Reply.Message.Text, " ") {
		if onDelta != nil && word != "" {
			onDelta(model.Delta{Text: word})
		}
	}
	if step.Err != nil {
		return model.Reply{}, step.Err
	}
	return m.complete(step.Reply, req), nil
}

func (m *Model) next(req model.Request) Step {
	req.Messages, req.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, req)
	if len(m.steps) == 0 {
		return Fail(fmt.Errorf("modeltest: the script has no step for request %d", len(m.requests)))
	}
	step := m.steps[0]
	if step.decide == nil {
		m.steps = m.steps[1:]
	}
	return step
}

func (m *Model) complete(reply model.Reply, req model.Request) model.Reply {
	reply.Message.Role = model.Assistant
	reply.Stop = cmp.Or(reply.Stop, model.StopEnd)
	reply.Message.ToolCalls = slices.Clone(reply.Message.ToolCalls)
	for i, call := range reply.Message.ToolCalls {
		if call.ID == "" {
			reply.Message.ToolCalls[i].ID = fmt.Sprintf("call_%d", m.callIDs.Add(1))
		}
	}
	if reply.Usage == (model.Usage{}) {
		reply.Usage = model.EstimateUsage(req, reply.Message)
	}
	return reply
}
