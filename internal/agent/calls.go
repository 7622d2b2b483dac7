package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/model"
	"github.com/knack/knack/tool"
)

const (
	maxParallelCalls = 8
	// noOutput stands for an empty result, which some providers refuse.
	noOutput = "(no output)"
	// stopGrace is how long a cancelled tool has to hand in its partial output.
	stopGrace = 3 * time.Second
)

// Boundary stands between a valid tool call and its tool. The loop calls its
// methods one at a time.
type Boundary interface {
	// Admit records its decision in call, and returns the context in which an
	// allowed call runs.
	Admit(ctx context.Context, call *event.Call, arguments json.RawMessage) context.Context
	// Review sees a tool's outcome before the model does, and may change it.
	Review(ctx context.Context, call *event.Call, result *event.Message, err error)
}

// invocation is a tool call on its way through the loop.
type invocation struct {
	call      model.ToolCall
	decision  event.Call
	tool      tool.Tool
	arguments json.RawMessage
	ctx       context.Context
	output    string
	err       error
	took      time.Duration
}

// runCalls gives each call of a reply a result, in order, even when cancelled.
func (l *Loop) runCalls(ctx context.Context, reply model.Reply) error {
	var batch []*invocation
	for _, call := range reply.Message.ToolCalls {
		next := l.prepare(call, reply.Stop)
		if len(batch) > 0 && (!next.tool.Parallel || !batch[0].tool.Parallel) {
			if err := l.runBatch(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
		batch = append(batch, next)
	}
	if len(batch) == 0 {
		return nil
	}
	return l.runBatch(ctx, batch)
}

func (l *Loop) prepare(call model.ToolCall, stop model.Stop) *invocation {
	in := &invocation{call: call, decision: event.Call{ID: call.ID, Tool: call.Name, Arguments: call.Arguments}}
	if stop == model.StopLength || stop == model.StopRefusal {
		// Shortened arguments can still be valid, and mean something else.
		in.err = errors.New("your reply was cut off, so this call was not run; send it again, in smaller parts if it is long")
	} else {
		in.tool, in.arguments, in.err = l.Tools.validate(call)
	}
	return in
}

// runBatch decides on calls, records the decisions, and runs the allowed ones together.
func (l *Loop) runBatch(ctx context.Context, batch []*invocation) error {
	for _, in := range batch {
		if ctx.Err() != nil {
			in.err = errors.New("the run was stopped before this call")
		}
		if in.err != nil {
			in.decision.Invalid, in.decision.Reason = true, in.err.Error()
		} else {
			in.ctx = l.Boundary.Admit(ctx, &in.decision, in.arguments)
			in.decision.Effects = in.decision.Effects && !in.tool.Parallel // a parallel tool changes nothing
		}
		l.Record.Add(event.Event{Type: event.ToolCall, Call: new(in.decision)})
	}
	if err := l.Record.Flush(); err != nil {
		return err
	}

	var running errgroup.Group
	running.SetLimit(maxParallelCalls)
	for _, in := range batch {
		if in.decision.Allowed {
			running.Go(in.run)
		}
	}
	_ = running.Wait() // a tool's failure is its result

	for _, in := range batch {
		result := in.result()
		if in.decision.Allowed {
			l.Boundary.Review(in.ctx, &in.decision, &result, in.err)
		}
		in.decision.Failed = in.decision.Allowed && in.err != nil
		in.decision.Arguments = "" // the record has them already
		l.append(event.Event{Type: event.ToolResult, Call: &in.decision, Millis: in.took.Milliseconds()}, result)
	}
	return nil
}

// run calls the tool. One that panics fails only its call, and one that ignores
// cancellation is left behind.
func (in *invocation) run() error {
	type outcome struct {
		output string
		err    error
	}
	started, done := time.Now(), make(chan outcome, 1)
	go func() {
		var got outcome
		defer func() {
			if cause := recover(); cause != nil {
				got.err = fmt.Errorf("the tool crashed: %v", cause)
			}
			done <- got
		}()
		if got.err = context.Cause(in.ctx); got.err == nil {
			got.output, got.err = in.tool.Run(in.ctx, in.arguments)
		}
	}()
	var got outcome
	select {
	case got = <-done:
	case <-in.ctx.Done():
		select {
		case got = <-done:
		case <-time.After(stopGrace):
			got.err = errors.New("the run was stopped during this call, which may or may not have taken effect")
		}
	}
	in.output, in.err, in.took = got.output, got.err, time.Since(started)
	return nil
}

func (in *invocation) result() event.Message {
	switch {
	case in.err != nil && in.output != "":
		return resultOf(in.call, in.output+"\nError: "+in.err.Error(), true)
	case in.err != nil:
		return resultOf(in.call, "Error: "+in.err.Error(), true)
	case !in.decision.Allowed:
		return resultOf(in.call, "Denied: "+in.decision.Reason, true)
	}
	return resultOf(in.call, cmp.Or(in.output, noOutput), false)
}
