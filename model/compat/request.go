package compat

import (
	"encoding/json"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

type request struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	Tools               []tool          `json:"tools,omitempty"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ResponseFormat      map[string]any  `json:"response_format,omitempty"`
}

type message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCalls  []tool `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`
	reasoning
}

// reasoning is the fields that servers add to a reply and expect back.
type reasoning struct {
	Content *string          `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Text    *string          `json:"reasoning,omitempty"`         // Ollama, vLLM
	Details []map[string]any `json:"reasoning_details,omitempty"` // OpenRouter
	Extra   json.RawMessage  `json:"extra_content,omitempty"`     // Gemini
}

// tool is an offer of a function, or a call of one.
type tool struct {
	ID       string          `json:"id,omitempty"`
	Type     string          `json:"type"`
	Function function        `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

// Gemini refuses a turn whose first call is unsigned, unless it carries this.
var foreignSignature = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

func (s *server) request(req model.Request) request {
	body := request{Model: s.endpoint.Model, Stream: true, MaxTokens: req.MaxTokens, Temperature: req.Temperature}
	if !s.noStreamOptions.Load() {
		body.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if s.noMaxTokens.Load() {
		body.MaxTokens, body.MaxCompletionTokens = 0, req.MaxTokens
	}
	if len(req.Schema) > 0 {
		body.ResponseFormat = map[string]any{
			"type":        "json_schema",
			"json_schema": map[string]any{"name": "reply", "schema": req.Schema, "strict": wire.Strict(req.Schema)},
		}
	}
	for _, spec := range req.Tools {
		offer := function{Name: spec.Name, Description: spec.Description, Parameters: spec.Schema}
		body.Tools = append(body.Tools, tool{Type: "function", Function: offer})
	}
	if req.System != "" {
		body.Messages = append(body.Messages, message{Role: "system", Content: req.System})
	}
	for _, m := range req.Messages {
		body.Messages = append(body.Messages, s.message(m))
	}
	return body
}

func (s *server) message(m model.Message) message {
	out := message{Role: string(m.Role), Content: m.Text, ToolCallID: m.CallID}
	for _, part := range wire.Split(s.provider, m) {
		if call := part.Call; call != nil {
			called := function{Name: call.Name, Arguments: call.Arguments}
			out.ToolCalls = append(out.ToolCalls, tool{ID: call.ID, Type: "function", Function: called, Extra: part.Data})
		} else if part.Opaque() && json.Unmarshal(part.Data, &out.reasoning) != nil {
			out.reasoning = reasoning{}
		}
	}
	if s.provider == gemini && len(out.ToolCalls) > 0 && out.ToolCalls[0].Extra == nil {
		out.ToolCalls[0].Extra = foreignSignature
	}
	return out
}
