package model

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// ErrUnavailable is wrapped by errors that mean that no model can be had: a key
// is missing, say, or llama-server. Their message gives the next step.
var ErrUnavailable = errors.New("no model is available")

// ErrorKind says what a caller can do about a failed request.
type ErrorKind int

// The kinds of failure.
const (
	Rejected  ErrorKind = iota // the same request would fail again
	Transient                  // a rate limit, an outage or a broken stream: try again
	Overflow                   // the request does not fit the context window
)

// Error is a failed request to a model.
type Error struct {
	Kind       ErrorKind
	RetryAfter time.Duration // how long the provider asked us to wait, if it did
	Err        error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

const (
	maxAttempts  = 5
	firstBackoff = 250 * time.Millisecond
	// A provider that asks for a longer wait is out of quota, not busy.
	maxRetryAfter = 2 * time.Minute
)

// Hooks observe a [Call]. Either may be nil.
type Hooks struct {
	OnDelta func(Delta)
	// OnRetry means that the deltas so far are void and a new attempt follows.
	OnRetry func(cause error, wait time.Duration)
}

// Call gets one reply, retrying transient failures with backoff.
func Call(ctx context.Context, m Model, req Request, hooks Hooks) (Reply, error) {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		reply, err := m.Generate(ctx, req, hooks.OnDelta)
		failure, ok := errors.AsType[*Error](err)
		if !ok || failure.Kind != Transient || attempt == maxAttempts ||
			failure.RetryAfter > maxRetryAfter || ctx.Err() != nil {
			return reply, err
		}
		wait := max(failure.RetryAfter, backoff+rand.N(backoff/2))
		backoff *= 2
		if hooks.OnRetry != nil {
			hooks.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}
