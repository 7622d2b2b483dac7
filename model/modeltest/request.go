package modeltest

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/knack/knack/model"
)

// chatRequest is the part of a chat-completions request that a model can use.
type chatRequest struct {
	Model    string
	Stream   bool
	Messages []chatMessage
	Tools    []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	Temperature         *float64
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	ResponseFormat      struct {
		JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
	} `json:"response_format"`
}

type chatMessage struct {
	Role       string
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// content is a string, or a list of text parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Text content }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*c += part.Text
	}
	return err
}

func (c chatRequest) request() model.Request {
	req := model.Request{
		MaxTokens:   cmp.Or(c.MaxCompletionTokens, c.MaxTokens),
		Temperature: c.Temperature,
		Schema:      c.ResponseFormat.JSONSchema.Schema,
	}
	for _, tool := range c.Tools {
		f := tool.Function
		req.Tools = append(req.Tools, model.ToolSpec{Name: f.Name, Description: f.Description, Schema: f.Parameters})
	}
	var system []string
	for _, m := range c.Messages {
		if m.Role == "system" || m.Role == "developer" {
			system = append(system, string(m.Content))
			continue
		}
		message := model.Message{Role: model.Role(m.Role), Text: string(m.Content), CallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.ToolCalls = append(message.ToolCalls,
				model.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	}
	req.System = strings.Join(system, "\n\n")
	return req
}
