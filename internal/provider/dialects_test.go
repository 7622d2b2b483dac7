package provider_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
)

// turn is a reply for a server to put into its own format. Each counts 100
// input tokens, 60 of them cached, and 20 output tokens.
type turn struct {
	reasoned bool
	text     []string
	calls    []model.ToolCall
	stop     model.Stop
}

// dialect is one wire format, as a server speaks it.
type dialect struct {
	path       string
	stream     func(turn) []string
	transcript func(request gjson.Result) []string
	reasoning  []string // the transcript of a reasoned turn's own blocks
	callSuffix string   // what follows a reasoned call in the transcript
	system     string   // paths in a request
	toolSchema string
	schema     string
	overflow   string // bodies of errors
	overloaded string
	staleBlock string
}

func event(format string, args ...any) string {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i], _ = json.Marshal(text)
		}
	}
	data := fmt.Sprintf(format, args...)
	if kind := gjson.Get(data, "type").Str; kind != "" {
		return "event: " + kind + "\ndata: " + data + "\n\n"
	}
	return "data: " + data + "\n\n"
}

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

func line(kind string, fields ...gjson.Result) string {
	for _, field := range fields {
		kind += " " + field.String()
	}
	return kind
}

var messagesAPI = dialect{
	path:   "/v1/messages",
	system: "system.0.text", toolSchema: "tools.0.input_schema", schema: "output_config.format.schema",
	reasoning:  []string{`{"signature":"SIG","thinking":"","type":"thinking"}`, `{"data":"SEALED","type":"redacted_thinking"}`},
	overflow:   `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`,
	overloaded: `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
	staleBlock: `{"type":"error","error":{"type":"invalid_request_error","message":"messages.1.content.0: Invalid signature in thinking block"}}`,
	stream: func(t turn) []string {
		events := []string{event(`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","content":[],` +
			`"usage":{"input_tokens":40,"cache_read_input_tokens":60,"output_tokens":1}}}`), event(`{"type":"ping"}`)}
		index := 0
		block := func(start, delta string, pieces ...string) {
			events = append(events, event(`{"type":"content_block_start","index":%d,"content_block":`+start+`}`, index))
			for _, piece := range pieces {
				events = append(events, event(`{"type":"content_block_delta","index":%d,"delta":`+delta+`}`, index, piece))
			}
			events = append(events, event(`{"type":"content_block_stop","index":%d}`, index))
			index++
		}
		if t.reasoned {
			block(`{"type":"thinking","thinking":"","signature":""}`, `{"type":"signature_delta","signature":%s}`, "SIG")
			block(`{"type":"redacted_thinking","data":"SEALED"}`, "")
		}
		if t.text != nil {
			block(`{"type":"text","text":""}`, `{"type":"text_delta","text":%s}`, t.text...)
		}
		for _, call := range t.calls {
			block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.ID, call.Name),
				`{"type":"input_json_delta","partial_json":%s}`, halves(call.Arguments)...)
		}
		reason := map[model.Stop]string{"": "end_turn", model.StopLength: "max_tokens", model.StopRefusal: "refusal"}[t.stop]
		return append(events, event(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":20}}`, reason)+
			event(`{"type":"message_stop"}`))
	},
	transcript: func(request gjson.Result) (lines []string) {
		for _, m := range request.Get("messages").Array() {
			for _, b := range m.Get("content").Array() {
				switch b.Get("type").Str {
				case "text":
					lines = append(lines, line(m.Get("role").Str, b.Get("text")))
				case "tool_use":
					lines = append(lines, line("call", b.Get("id"), b.Get("name"), b.Get("input")))
				case "tool_result":
					lines = append(lines, line("result", b.Get("tool_use_id"), b.Get("content.0.text")))
				default:
					lines = append(lines, sorted(b))
				}
			}
		}
		return lines
	},
}

func sorted(object gjson.Result) string { return object.Get(`@pretty:{"sortKeys":true}|@ugly`).Raw }

var responsesAPI = dialect{
	path:   "/v1/responses",
	system: "instructions", toolSchema: "tools.0.parameters", schema: "text.format.schema",
	reasoning:  []string{`{"encrypted_content":"SEALED","id":"rs_1","summary":[],"type":"reasoning"}`},
	overflow:   `{"error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"Your input exceeds the limit."}}`,
	overloaded: `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Overloaded"}}}`,
	staleBlock: `{"error":{"code":"invalid_encrypted_content","message":"The encrypted content could not be verified."}}`,
	stream: func(t turn) []string {
		events := []string{event(`{"type":"response.created","response":{"id":"resp_1","status":"in_progress","error":null,"output":[]}}`)}
		const done = `{"type":"response.output_item.done","item":`
		if t.reasoned {
			events = append(events, event(done+`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SEALED"}}`))
		}
		for _, piece := range t.text {
			events = append(events, event(`{"type":"response.output_text.delta","item_id":"msg_1","delta":%s}`, piece))
		}
		if t.text != nil {
			events = append(events, event(done+`{"type":"message","id":"msg_1","role":"assistant","phase":"commentary",`+
				`"content":[{"type":"output_text","text":%s,"annotations":[]}]}}`, strings.Join(t.text, "")))
		}
		for _, call := range t.calls {
			events = append(events, event(done+`{"type":"function_call","id":%s,"call_id":%s,"name":%s,"arguments":%s}}`,
				"fc_"+call.ID, call.ID, call.Name, call.Arguments))
		}
		const usage = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":20}}}`
		if reason, ok := map[model.Stop]string{model.StopLength: "max_output_tokens", model.StopRefusal: "content_filter"}[t.stop]; ok {
			return append(events, event(`{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":%s},`+usage, reason))
		}
		return append(events, event(`{"type":"response.completed","response":{"status":"completed",`+usage))
	},
	transcript: func(request gjson.Result) (lines []string) {
		for _, item := range request.Get("input").Array() {
			switch item.Get("type").Str {
			case "":
				lines = append(lines, line(item.Get("role").Str, item.Get("content")))
			case "message":
				lines = append(lines, line(item.Get("role").Str, item.Get("content.0.text")))
			case "function_call":
				lines = append(lines, line("call", item.Get("call_id"), item.Get("name"), item.Get("arguments")))
			case "function_call_output":
				lines = append(lines, line("result", item.Get("call_id"), item.Get("output")))
			default:
				lines = append(lines, sorted(item))
			}
		}
		return lines
	},
}

var chatAPI = dialect{
	path:   "/v1/chat/completions",
	system: `messages.#(role=="system").content`, toolSchema: "tools.0.function.parameters", schema: "response_format.json_schema.schema",
	reasoning: []string{"reasoning Let me see."}, callSuffix: " SIG",
	overflow:   `{"error":{"code":400,"type":"exceed_context_size_error","message":"the request exceeds the available context size"}}`,
	overloaded: `{"error":{"code":503,"message":"Overloaded"}}`,
	staleBlock: `[{"error":{"code":400,"message":"Corrupted thought signature.","status":"INVALID_ARGUMENT"}}]`,
	stream: func(t turn) []string {
		const open, end = `{"object":"chat.completion.chunk","choices":[{"index":0,"delta":`, `,"finish_reason":null}]}`
		events, extra := []string{event(open + `{"role":"assistant","content":null}` + end)}, ""
		if t.reasoned {
			extra = `,"extra_content":{"google":{"thought_signature":"SIG"}}`
			for _, piece := range halves("Let me see.") {
				events = append(events, event(open+`{"reasoning_content":%s}`+end, piece))
			}
		}
		for _, piece := range t.text {
			events = append(events, event(open+`{"content":%s}`+end, piece))
		}
		for i, call := range t.calls {
			events = append(events, event(open+`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s}`+extra+`}]}`+end, i, call.ID, call.Name))
			for _, piece := range halves(call.Arguments) {
				events = append(events, event(open+`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`+end, i, piece))
			}
		}
		reason := map[model.Stop]string{"": "stop", model.StopLength: "length", model.StopRefusal: "content_filter"}[t.stop]
		return append(events, event(open+`{},"finish_reason":%s}]}`, reason)+
			event(`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":60}}}`)+event(`[DONE]`))
	},
	transcript: func(request gjson.Result) (lines []string) {
		for _, m := range request.Get(`messages.#(role!="system")#`).Array() {
			if thought := m.Get("reasoning_content"); thought.Exists() {
				lines = append(lines, line("reasoning", thought))
			}
			if m.Get("role").Str == "tool" {
				lines = append(lines, line("result", m.Get("tool_call_id"), m.Get("content")))
			} else if m.Get("content").Str != "" || !m.Get("tool_calls").Exists() {
				lines = append(lines, line(m.Get("role").Str, m.Get("content")))
			}
			for _, call := range m.Get("tool_calls").Array() {
				text := line("call", call.Get("id"), call.Get("function.name"), call.Get("function.arguments"))
				if signature := call.Get("extra_content.google.thought_signature").Str; signature != "" && !strings.HasPrefix(signature, "skip_") {
					text += " " + signature
				}
				lines = append(lines, text)
			}
		}
		return lines
	},
}
