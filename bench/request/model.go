package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// answer is a model with no latency. It searches the request's bytes and does not parse them, to leave the processors to the harness.
func answer(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := io.Copy(body, r.Body)
	check(err)
	has := func(text string) bool { return bytes.Contains(body.Bytes(), []byte(text)) }
	responses := strings.HasSuffix(r.URL.Path, "/responses") // ADK speaks only this of OpenAI's formats
	id, tool, arguments := "call_load", "load_skill", fmt.Sprintf(`{"name": %q}`, target)
	if has(id) {
		id, tool, arguments = "call_read", "read_file", fmt.Sprintf(`{"skill": %q, "path": "references/tides.md"}`, target)
		if responses {
			tool, arguments = "load_skill_resource", fmt.Sprintf(`{"skill_name": %q, "resource_path": "references/tides.md"}`, target)
		}
	}
	finished := has(fact)
	if responses {
		item := fmt.Sprintf(`{"type": "function_call", "call_id": %q, "name": %q, "arguments": %q}`, id, tool, arguments)
		if finished {
			item = fmt.Sprintf(`{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": %q}]}`, fact)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": "r", "status": "completed", "output": [%s]}`, item)
		return
	}
	choice := fmt.Sprintf(`"delta": {"tool_calls": [{"index": 0, "id": %q, "type": "function", "function": {"name": %q, "arguments": %q}}]}, "finish_reason": "tool_calls"`, id, tool, arguments)
	if finished {
		choice = fmt.Sprintf(`"delta": {"content": %q}, "finish_reason": "stop"`, fact)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\": [{\"index\": 0, %s}]}\n\ndata: [DONE]\n\n", choice)
}
