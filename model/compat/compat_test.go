package compat_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/compat"
)

const done = "data: [DONE]\n\n"

func delta(fields string) string { return `data: {"choices":[{"delta":{` + fields + "}}]}\n\n" }
func calls(list string) string   { return delta(`"tool_calls":[` + list + `]`) }

func finish(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

func text(content string) string {
	quoted, _ := json.Marshal(content)
	return delta(`"content":` + string(quoted))
}

// echo serves the last message's text as the whole response, so that a request
// carries the bytes that it wants back.
func echo(t *testing.T) model.Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		io.WriteString(w, gjson.GetBytes(body, "messages|@reverse|0.content").Str)
	}))
	t.Cleanup(server.Close)
	return model.Endpoint{Model: "m", BaseURL: server.URL}
}

func ask(text string, history ...model.Message) model.Request {
	return model.Request{Messages: append(history, model.Message{Role: model.User, Text: text})}
}

func TestTextFromServersThatStray(t *testing.T) {
	const whole = `{"choices":[{"message":{"role":"assistant","content":"Hi there"}}]}`
	m := compat.New(echo(t))
	for name, response := range map[string]string{
		"no [DONE]":            text("Hi") + text(" there") + finish("stop"),
		"no finish reason":     text("Hi there") + done,
		"no last newline":      text("Hi there") + "data: [DONE]",
		"no blank lines":       strings.ReplaceAll(text("Hi")+text(" there")+done, "\n\n", "\n"),
		"CRLF, BOM, no space":  "\ufeff" + strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(text("Hi there")+done),
		"keep-alives":          ": wait\n\nevent: ping\ndata: ping\n\ndata:\n\n" + text("Hi there") + done,
		"event on two lines":   "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"Hi there\"}}]}\n\n" + done,
		"nulls":                `data: {"error":null,"usage":null,"choices":null}` + "\n\n" + delta(`"content":"Hi there","tool_calls":null,"refusal":null`) + done,
		"content in parts":     delta(`"content":[{"type":"text","text":"Hi"},{"type":"text","text":" there"}]`) + done,
		"empty legacy call":    delta(`"content":"Hi there","function_call":{"name":"","arguments":""}`) + done,
		"plain JSON":           whole,
		"indented plain JSON":  gjson.Get(whole, "@pretty").Raw,
		"message in an event":  "data: " + whole + "\n\n" + done,
		"message after deltas": text("Hi there") + "data: " + whole + "\n\n" + done,
		"think tags":           text("\n<thi") + text("nk>1 < 2</th") + text("ink>\n") + text("\nHi there") + done,
		"junk after the end":   text("Hi there") + finish("stop") + "data: {\"usa",
	} {
		t.Run(name, func(t *testing.T) {
			var streamed string
			reply, err := m.Generate(t.Context(), ask(response), func(d model.Delta) { streamed += d.Text })
			require.NoError(t, err)
			require.Equal(t, model.Message{Role: model.Assistant, Text: "Hi there"}, reply.Message)
			require.Equal(t, "Hi there", streamed)
			require.Positive(t, reply.Usage.InputTokens, "estimated when the server gives none")
		})
	}
}

func TestCallsFromServersThatStray(t *testing.T) {
	const one, two = `"function":{"name":"f","arguments":"{\"n\":1}"}`, `"function":{"name":"f","arguments":"{\"n\":2}"}`
	const head, tail1, tail2 = `"function":{"name":"f","arguments":"{\"n\":"}`, `"function":{"arguments":"1}"}`, `"function":{"arguments":"2}"}`
	m := compat.New(echo(t))
	for name, fragments := range map[string][]string{
		"interleaved":         {`"index":0,"id":"a",` + head, `"index":1,"id":"b",` + head, `"index":0,` + tail1, `"index":1,` + tail2},
		"interleaved by id":   {`"id":"a",` + head, `"id":"b",` + head, `"id":"a",` + tail1, `"id":"b",` + tail2},
		"no index":            {`"id":"a",` + head, tail1, `"id":"b",` + head, tail2},
		"no id":               {`"index":0,` + one, `"index":1,` + two},
		"neither":             {head, tail1, head, tail2},
		"one index":           {`"index":0,"id":"a",` + one, `"index":0,"id":"b",` + two},
		"one id":              {`"index":0,"id":"a",` + one, `"index":1,"id":"a",` + two},
		"one id, one index":   {`"index":0,"id":"a",` + one, `"index":0,"id":"a",` + two},
		"id of an older call": {`"index":0,"id":"old",` + one, `"index":1,"id":7,` + two},
		"index per fragment":  {`"index":0,"id":"a",` + head, `"index":1,` + tail1, `"index":2,"id":"b",` + two},
		"id per fragment":     {`"index":0,"id":"a",` + head, `"index":0,"id":"b",` + tail1, `"index":1,"id":"c",` + two},
		"name repeated":       {`"index":0,"id":"a",` + head, `"index":0,"id":"a","function":{"name":"f","arguments":"1}"}`, `"index":1,` + two},
		"call restated":       {`"index":0,"id":"a",` + head, `"index":0,` + tail1, `"index":0,"id":"a",` + one, `"index":1,` + two, `"index":1,"function":{"name":"f"}`},
		"placeholder first":   {`"index":0,"function":{"name":"f","arguments":"{}"}`, `"index":0,"function":{"arguments":"{\"n\":1}"}`, `"index":1,` + two},
		"object arguments":    {`"index":0,"function":{"name":"f","arguments":{"n":1}}`, `"index":1,` + two},
		"encoded twice":       {`"index":0,"function":{"name":"f","arguments":"\"{\\\"n\\\":1}\""}`, `"index":1,` + two},
	} {
		t.Run(name, func(t *testing.T) {
			var response string
			for _, fragment := range fragments {
				response += calls("{" + fragment + "}")
			}
			earlier := model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "old", Name: "f"}}}
			reply, err := m.Generate(t.Context(), ask(response+finish("stop"), earlier), nil)
			require.NoError(t, err)
			ids := map[string]bool{"": true, "old": true}
			var got []string
			for _, call := range reply.Message.ToolCalls {
				got, ids[call.ID] = append(got, call.Name+call.Arguments), true
			}
			require.Equal(t, []string{`f{"n":1}`, `f{"n":2}`}, got)
			require.Len(t, ids, 4, "each call has an id of its own")
		})
	}
}

func TestACallWithNoArguments(t *testing.T) {
	m := compat.New(echo(t))
	for _, response := range []string{
		calls(`{"function":{"name":"now","arguments":""}}`) + done,
		delta(`"function_call":{"name":"now"}`) + done,
		`{"choices":[{"message":{"content":null,"tool_calls":[{"function":{"name":"now","arguments":null}}]}}]}`,
	} {
		reply, err := m.Generate(t.Context(), ask(response), nil)
		require.NoError(t, err)
		require.Len(t, reply.Message.ToolCalls, 1)
		require.Equal(t, "now{}", reply.Message.ToolCalls[0].Name+reply.Message.ToolCalls[0].Arguments)
	}
}

func TestACutOffReplyStaysCutOff(t *testing.T) {
	response := calls(`{"function":{"name":"rm","arguments":"{}"}}`) + finish("length") + finish("tool_calls") + done
	reply, err := compat.New(echo(t)).Generate(t.Context(), ask(response), nil)
	require.NoError(t, err)
	require.Equal(t, model.StopLength, reply.Stop)
}

func TestFailuresBehindASuccessStatus(t *testing.T) {
	m := compat.New(echo(t))
	for response, kind := range map[string]model.ErrorKind{
		done:                                model.Transient,
		text("Hi") + finish("error") + done: model.Transient,
		text("Hi") + "data: {\"choi\n\n" + text("!") + finish("stop") + done: model.Transient,
		`{"choices":[{"message":{"content":"Hi`:                              model.Transient,
		text("Hi") + `data: {"error":"out of memory"}`:                       model.Transient,
		`error: {"code":400,"message":"exceeds the available context size"}`: model.Overflow,
		`{"object":"error","message":"maximum context length is 4096"}`:      model.Overflow,
		`{"error":{"code":402,"message":"Add credit"}}`:                      model.Rejected,
		`{"status":"ok"}`:      model.Rejected,
		"<html>Sign in</html>": model.Rejected,
	} {
		_, err := m.Generate(t.Context(), ask(response), nil)
		var failure *model.Error
		require.ErrorAs(t, err, &failure, response)
		require.Equal(t, kind, failure.Kind, response)
	}
}

func TestReasoningOnlyInTheTotalIsCounted(t *testing.T) {
	response := text("Hi") + `data: {"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":50,"prompt_cache_hit_tokens":4}}` + "\n" + done
	reply, err := compat.New(echo(t)).Generate(t.Context(), ask(response), nil)
	require.NoError(t, err)
	require.Equal(t, model.Usage{InputTokens: 10, OutputTokens: 40, CacheReadTokens: 4}, reply.Usage)
}

func TestHowTextIsChunkedMakesNoDifference(t *testing.T) {
	m := compat.New(echo(t))
	rapid.Check(t, func(rt *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"<think>", "</think>", "<", "</th", "\n", " ", "a"})).Draw(rt, "pieces")
		whole := strings.Join(pieces, "")
		var chunked string
		for rest := whole; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(rt, "size")
			chunked, rest = chunked+text(rest[:n]), rest[n:]
		}
		read := func(response string) (all model.Delta) {
			_, err := m.Generate(t.Context(), ask(response+finish("stop")), func(d model.Delta) {
				all.Text, all.Reasoning = all.Text+d.Text, all.Reasoning+d.Reasoning
			})
			require.NoError(rt, err)
			return all
		}
		require.Equal(rt, read(text(whole)), read(chunked))
		if !strings.HasPrefix(strings.TrimSpace(whole), "<think>") {
			require.Equal(rt, whole, read(chunked).Text)
		}
	})
}

func TestReasoningFieldsGoBack(t *testing.T) {
	for response, want := range map[string]string{
		delta(`"reasoning_content":""`):                                  `"reasoning_content":""`,
		delta(`"reasoning":"a"`) + delta(`"reasoning":"b"`):              `"reasoning":"ab"`,
		delta(`"extra_content":{"google":{"thought_signature":"S+/="}}`): `"extra_content":{"google":{"thought_signature":"S+/="}}`,
		delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}]`) +
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b","signature":"S"},{"type":"reasoning.encrypted","data":"D"}]`): `"reasoning_details":` +
			`[{"index":0,"signature":"S","text":"ab","type":"reasoning.text"},{"data":"D","type":"reasoning.encrypted"}]`,
	} {
		var sent atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			sent.Store(gjson.GetBytes(body, "messages.0").Raw)
			io.WriteString(w, response+text("Hi")+done)
		}))
		m := compat.New(model.Endpoint{BaseURL: server.URL})
		reply, err := m.Generate(t.Context(), ask("Go"), nil)
		require.NoError(t, err)
		_, err = m.Generate(t.Context(), ask("More", reply.Message), nil)
		require.NoError(t, err)
		require.JSONEq(t, `{"role":"assistant","content":"Hi",`+want+`}`, sent.Load().(string))
		server.Close()
	}
}

func TestRefusedFieldsAreNotSentAgain(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch body, _ := io.ReadAll(r.Body); {
		case gjson.GetBytes(body, "stream_options").Exists():
			http.Error(w, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`, http.StatusUnprocessableEntity)
		case gjson.GetBytes(body, "max_completion_tokens").Int() != 50:
			http.Error(w, `{"error":{"message":"Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
		default:
			io.WriteString(w, text("Hi")+done)
		}
	}))
	defer server.Close()
	m := compat.New(model.Endpoint{BaseURL: server.URL})
	for range 2 {
		_, err := m.Generate(t.Context(), model.Request{MaxTokens: 50}, nil)
		require.NoError(t, err)
	}
	require.EqualValues(t, 4, requests.Load())
}

func TestOllamaDroppingThePromptIsAnOverflow(t *testing.T) {
	m := compat.Ollama(echo(t))
	generate := func(tokensRead int) error {
		req := ask(text("Hi") + fmt.Sprintf(`data: {"usage":{"prompt_tokens":%d}}`, tokensRead) + "\n" + done)
		req.System = strings.Repeat("word ", 8000)
		_, err := m.Generate(t.Context(), req, nil)
		return err
	}
	require.NoError(t, generate(8000))
	var failure *model.Error
	require.ErrorAs(t, generate(4096), &failure)
	require.Equal(t, model.Overflow, failure.Kind)
	require.ErrorContains(t, failure, "OLLAMA_CONTEXT_LENGTH")
}

// BenchmarkGenerate includes the little that a loopback server spends.
func BenchmarkGenerate(b *testing.B) {
	for _, size := range []struct{ messages, chunks int }{{4, 10}, {200, 1000}} {
		b.Run(fmt.Sprintf("%d messages, %d chunks", size.messages, size.chunks), func(b *testing.B) {
			response := strings.Repeat(text("word "), size.chunks) + finish("stop") + done
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				io.WriteString(w, response)
			}))
			defer server.Close()
			m := compat.New(model.Endpoint{BaseURL: server.URL})
			prose := strings.Repeat("A line of ordinary text, in 40 letters.\n", 25)
			req := model.Request{System: strings.Repeat(prose, 4)}
			schema := json.RawMessage(`{"type":"object","properties":{"path":{"type":"string","description":"A file in the workspace."}}}`)
			for range 10 {
				req.Tools = append(req.Tools, model.ToolSpec{Name: "read_file", Description: prose[:200], Schema: schema})
			}
			for range size.messages {
				req.Messages = append(req.Messages, model.Message{Role: model.User, Text: prose})
			}
			for b.Loop() {
				_, err := m.Generate(b.Context(), req, nil)
				require.NoError(b, err)
			}
		})
	}
}
