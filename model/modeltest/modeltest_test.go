package modeltest_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/compat"
	"github.com/knack/knack/model/modeltest"
)

func serve(t *testing.T, m model.Model) string {
	server := httptest.NewServer(modeltest.Handler(m))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAScriptPlaysAlikeDirectlyAndOverHTTP(t *testing.T) {
	busy := &model.Error{Kind: model.Transient, RetryAfter: 20 * time.Millisecond, Err: errors.New("busy")}
	full := &model.Error{Kind: model.Overflow, Err: errors.New("full")}
	req := model.Request{
		System: "Be brief.", MaxTokens: 9,
		Tools: []model.ToolSpec{{Name: "read", Description: "Reads.", Schema: json.RawMessage(`{"type":"object"}`)}},
		Messages: []model.Message{
			{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}}},
			{Role: model.Tool, CallID: "a", Text: "one"},
		},
	}
	for _, overHTTP := range []bool{false, true} {
		script := modeltest.New(
			modeltest.Calls(modeltest.Say("Let me look."), modeltest.Call("read", map[string]int{"n": 1}), modeltest.Call("list", `{"cut`)),
			modeltest.Fail(busy), modeltest.Fail(full))
		var m model.Model = script
		if overHTTP {
			m = compat.New(model.Endpoint{BaseURL: serve(t, script)})
		}
		var pieces []string
		reply, err := m.Generate(t.Context(), req, func(d model.Delta) { pieces = append(pieces, d.Text) })
		require.NoError(t, err)
		require.Equal(t, []string{"Let ", "me ", "look."}, pieces)
		require.Equal(t, []model.ToolCall{{ID: "call_1", Name: "read", Arguments: `{"n":1}`}, {ID: "call_2", Name: "list", Arguments: `{"cut`}}, reply.Message.ToolCalls)
		require.Equal(t, []model.Request{req}, script.Requests())

		for _, want := range []*model.Error{busy, full} {
			var got *model.Error
			_, err = m.Generate(t.Context(), req, nil)
			require.ErrorAs(t, err, &got)
			require.Equal(t, want.Kind, got.Kind)
			require.Equal(t, want.RetryAfter, got.RetryAfter)
		}
		_, err = m.Generate(t.Context(), req, nil)
		require.ErrorContains(t, err, "no step for request 4")
	}
}

func TestFuncAnswersConcurrentRequests(t *testing.T) {
	m := modeltest.New(modeltest.Func(func(req model.Request) modeltest.Step { return modeltest.Say(req.System) }))
	questions, answers := strings.Fields("a b c d e f g h"), make([]string, 8)
	var group sync.WaitGroup
	for i, question := range questions {
		group.Go(func() {
			reply, _ := m.Generate(t.Context(), model.Request{System: question}, nil)
			answers[i] = reply.Message.Text
		})
	}
	group.Wait()
	require.Equal(t, questions, answers)
	require.Len(t, m.Requests(), len(questions))
}

func TestHandlerAnswersWithoutStreaming(t *testing.T) {
	m := modeltest.New(modeltest.Call("now", nil))
	resp, err := http.Post(serve(t, m), "application/json",
		strings.NewReader(`{"messages":[{"role":"user","content":[{"type":"text","text":"Time?"}]}]}`))
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, "now", gjson.GetBytes(body, "choices.0.message.tool_calls.0.function.name").Str)
	require.Equal(t, "tool_calls", gjson.GetBytes(body, "choices.0.finish_reason").Str)
	require.Equal(t, "Time?", m.Requests()[0].Messages[0].Text)
}
