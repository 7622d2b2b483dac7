package model_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

type verdict struct {
	Pass   bool   `json:"pass"`
	Reason string `json:"reason,omitempty"`
}

func TestJSONFindsTheValue(t *testing.T) {
	for _, text := range []string{
		`{"pass":true}`,
		"Here it is:\n```json\n{\"pass\": true}\n```",
		`See [1] and {this}. {"pass":true,"unasked":1} So: {"pass":true}`,
		`{{"pass":true}}`,
	} {
		m := modeltest.New(modeltest.Say(text))
		got, usage, err := model.JSON[verdict](t.Context(), m, model.Request{})
		require.NoError(t, err, text)
		require.True(t, got.Pass)
		require.Positive(t, usage.Tokens())
		require.Contains(t, string(m.Requests()[0].Schema), `"required":["pass"]`)
	}
}

func TestJSONHasABadReplyCorrectedOnce(t *testing.T) {
	for _, text := range []string{
		"It passes.",
		`{}`,
		`{"pass":"yes"}`,
		`The answer said {"pass":true}, but {"pass":false}`,
		`{"quoted":{"pass":true},"pa`,
	} {
		m := modeltest.New(modeltest.Say(text), modeltest.Say(`{"pass":false,"reason":"no"}`))
		got, _, err := model.JSON[verdict](t.Context(), m, model.Request{})
		require.NoError(t, err)
		require.Equal(t, verdict{Reason: "no"}, got, text)
		require.Contains(t, m.Requests()[1].Messages[1].Text, "cannot be used")

		bad := modeltest.Say(text)
		bad.Reply.Usage.OutputTokens = 5
		_, usage, err := model.JSON[verdict](t.Context(), modeltest.New(bad, bad), model.Request{})
		require.ErrorContains(t, err, "did not reply with the JSON")
		require.Equal(t, 10, usage.Tokens())
	}
}

func TestJSONRefusesACutOffReply(t *testing.T) {
	step := modeltest.Say(`{"pass":true}`)
	step.Reply.Stop = model.StopLength
	_, _, err := model.JSON[verdict](t.Context(), modeltest.New(step), model.Request{})
	require.ErrorContains(t, err, "did not finish")
}

func TestJSONHoldsTheReplyToAGivenSchema(t *testing.T) {
	m := modeltest.New(modeltest.Say("11"), modeltest.Say("7"))
	got, _, err := model.JSON[int](t.Context(), m, model.Request{Schema: json.RawMessage(`{"type":"integer","maximum":10}`)})
	require.NoError(t, err)
	require.Equal(t, 7, got)
}
