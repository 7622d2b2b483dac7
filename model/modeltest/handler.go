package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/knack/knack/model"
)

type object = map[string]any

// Handler serves m as a chat-completions endpoint, streaming or not, under any
// path. Point knack at it with --model compat/NAME --base-url URL.
//
// A transient [*model.Error] is answered with 503, or with 429 if it has a
// RetryAfter; any other error with 400.
func Handler(m model.Model) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body chatRequest
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			writeError(w, fmt.Errorf("reading the request: %w", err))
			return
		}
		var deltas []model.Delta
		reply, err := m.Generate(r.Context(), body.request(), func(d model.Delta) { deltas = append(deltas, d) })
		switch {
		case err != nil:
			writeError(w, err)
		case body.Stream:
			writeStream(w, body.Model, deltas, reply)
		default:
			writeCompletion(w, body.Model, reply)
		}
	})
}

func writeCompletion(w http.ResponseWriter, name string, reply model.Reply) {
	message := callsOf(reply)
	message["content"] = reply.Message.Text
	body := envelope("chat.completion", name, object{"message": message, "finish_reason": finishReason(reply)})
	body["usage"] = usageOf(reply)
	writeJSON(w, http.StatusOK, body)
}

func writeStream(w http.ResponseWriter, name string, deltas []model.Delta, reply model.Reply) {
	const kind = "chat.completion.chunk"
	if len(deltas) == 0 {
		deltas = []model.Delta{{Text: reply.Message.Text}}
	}
	var chunks []object
	for _, d := range deltas {
		delta := object{"content": d.Text}
		if d.Reasoning != "" {
			delta["reasoning_content"] = d.Reasoning
		}
		chunks = append(chunks, envelope(kind, name, object{"delta": delta}))
	}
	last := envelope(kind, name, object{"delta": callsOf(reply), "finish_reason": finishReason(reply)})
	last["usage"] = usageOf(reply)

	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range append(chunks, last) {
		data, _ := json.Marshal(chunk) // strings and numbers always encode
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func envelope(kind, name string, choice object) object {
	choice["index"] = 0
	return object{"id": "chatcmpl-modeltest", "object": kind, "created": 0, "model": name, "choices": []object{choice}}
}

func callsOf(reply model.Reply) object {
	message := object{"role": "assistant"}
	var calls []object
	for i, call := range reply.Message.ToolCalls {
		calls = append(calls, object{
			"index": i, "id": call.ID, "type": "function",
			"function": object{"name": call.Name, "arguments": call.Arguments},
		})
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

func finishReason(reply model.Reply) string {
	switch {
	case reply.Stop == model.StopLength:
		return "length"
	case reply.Stop == model.StopRefusal:
		return "content_filter"
	case len(reply.Message.ToolCalls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func usageOf(reply model.Reply) object {
	return object{
		"prompt_tokens":         reply.Usage.InputTokens,
		"completion_tokens":     reply.Usage.OutputTokens,
		"total_tokens":          reply.Usage.Tokens(),
		"prompt_tokens_details": object{"cached_tokens": reply.Usage.CacheReadTokens},
	}
}

func writeError(w http.ResponseWriter, err error) {
	status, detail := http.StatusBadRequest, object{"message": err.Error()}
	failure, _ := errors.AsType[*model.Error](err)
	switch failure := cmp.Or(failure, &model.Error{}); {
	case failure.Kind == model.Overflow:
		detail["code"] = "context_length_exceeded"
	case failure.Kind == model.Transient && failure.RetryAfter > 0:
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(failure.RetryAfter.Milliseconds(), 10))
	case failure.Kind == model.Transient:
		status = http.StatusServiceUnavailable
	}
	writeJSON(w, status, object{"error": detail})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
