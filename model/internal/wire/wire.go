// Package wire holds what every provider's client does alike: HTTP, failures,
// and the tidying of requests and replies. A provider adds only its format.
package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/knack/knack/model"
)

// Send makes one request in a provider's format. onDelta is never nil.
type Send func(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error)

// New makes a model of a provider's Send.
func New(provider string, endpoint model.Endpoint, send Send) model.Model {
	info := model.Info{Name: provider + "/" + endpoint.Model, ContextWindow: endpoint.ContextWindow}
	return &remote{info: info, key: endpoint.Key, send: send}
}

type remote struct {
	info model.Info
	key  string
	send Send
}

func (r *remote) Info() model.Info { return r.info }

func (r *remote) Generate(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	emit := func(delta model.Delta) {
		if onDelta != nil && delta != (model.Delta{}) {
			onDelta(delta)
		}
	}
	req = prepare(req)
	for {
		reply, err := r.send(ctx, req, emit)
		switch {
		case err == nil:
			return finish(req, reply), nil
		case ctx.Err() != nil:
			return model.Reply{}, context.Cause(ctx)
		case !simplify(&req, err):
			return model.Reply{}, r.report(err)
		}
	}
}

// finish supplies what a server left out of its reply.
func finish(req model.Request, reply model.Reply) model.Reply {
	reply.Message.Role = model.Assistant
	reply.Stop = cmp.Or(reply.Stop, model.StopEnd)
	taken := map[string]bool{"": true}
	for _, message := range req.Messages {
		for _, call := range message.ToolCalls {
			taken[call.ID] = true
		}
	}
	for i := range reply.Message.ToolCalls {
		call := &reply.Message.ToolCalls[i]
		if taken[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		taken[call.ID] = true
		if strings.TrimSpace(call.Arguments) == "" {
			call.Arguments = "{}"
		}
	}
	if reply.Usage.Tokens() == 0 {
		reply.Usage = model.EstimateUsage(req, reply.Message)
	}
	return reply
}

const (
	maxErrorRunes = 600
	// A shorter key is a placeholder, and masking it would garble the message.
	minKeyBytes = 6
)

// report gives a failure its final form: classified, and safe to print or store.
func (r *remote) report(err error) error {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		failure = &model.Error{Kind: model.Transient, Err: fmt.Errorf("the reply broke off: %w", err)}
	}
	text := failure.Error()
	if len(r.key) >= minKeyBytes {
		text = strings.ReplaceAll(text, r.key, "[key]")
	}
	text = strings.Join(strings.FieldsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }), " ")
	cause := fmt.Errorf("%s: %.*s", r.info.Name, maxErrorRunes, text)
	if advice := adviceFor(failure); advice != "" {
		cause = fmt.Errorf("%w: %w\n%s", model.ErrUnavailable, cause, advice)
	}
	return &model.Error{Kind: failure.Kind, RetryAfter: failure.RetryAfter, Err: cause}
}
