package model_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

func failure(kind model.ErrorKind, retryAfter time.Duration) modeltest.Step {
	return modeltest.Fail(&model.Error{Kind: kind, RetryAfter: retryAfter, Err: errors.New("failed")})
}

func TestCallWaitsAsLongAsItIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		reply, err := model.Call(t.Context(), modeltest.New(failure(model.Transient, 30*time.Second), modeltest.Say("Hi")), model.Request{}, model.Hooks{})
		require.NoError(t, err)
		require.Equal(t, "Hi", reply.Message.Text)
		require.Equal(t, 30*time.Second, time.Since(start), "on the test's own clock")
	})
}

func TestCallGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			step     modeltest.Step
			attempts int
		}{
			{failure(model.Transient, 0), 5},
			{failure(model.Transient, time.Hour), 1},
			{failure(model.Rejected, 0), 1},
			{failure(model.Overflow, 0), 1},
		} {
			m := modeltest.New(modeltest.Func(func(model.Request) modeltest.Step { return c.step }))
			_, err := model.Call(t.Context(), m, model.Request{}, model.Hooks{})
			require.Equal(t, c.step.Err, err)
			require.Len(t, m.Requests(), c.attempts)
		}
	})
}

func TestCallStopsWaitingWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hooks := model.Hooks{OnRetry: func(error, time.Duration) { cancel() }}
	_, err := model.Call(ctx, modeltest.New(failure(model.Transient, time.Minute)), model.Request{}, hooks)
	require.ErrorIs(t, err, context.Canceled)
}

func TestCostChargesCachedTokensAtTheirOwnRate(t *testing.T) {
	usage := model.Usage{InputTokens: 4e6, CacheReadTokens: 2e6, CacheWriteTokens: 1e6, OutputTokens: 1e6}
	require.InDelta(t, 3+2*0.3+3+15, model.Price{Input: 3, Output: 15, CacheRead: 0.3}.Cost(usage), 1e-9)
}
