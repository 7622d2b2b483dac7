package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

// params leaves out the temperature, which the API no longer has.
func params(name string, req model.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{
		Model:     name,
		MaxTokens: int64(cmp.Or(req.MaxTokens, defaultMaxTokens)),
		Messages:  turns(req.Messages),
	}
	// One cache mark covers the tools and the system prompt, which conversations
	// share. Another follows the conversation, if it is likely to go on: writing
	// to the cache costs more than plain input.
	if strings.TrimSpace(req.System) != "" {
		p.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	if len(req.Tools) > 0 || len(req.Messages) > 1 {
		p.CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	for _, spec := range req.Tools {
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        spec.Name,
			Description: sdk.String(spec.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](spec.Schema),
		}})
	}
	if len(req.Schema) > 0 {
		// A map would lose the order of the properties, in which the model writes them.
		p.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](map[string]any{"type": "json_schema", "schema": req.Schema})
	}
	return p
}

// turns joins neighbouring messages of one side: the results of parallel calls
// must come in a single turn.
func turns(messages []model.Message) []sdk.MessageParam {
	var turns []sdk.MessageParam
	var blocks []sdk.ContentBlockParamUnion
	for i, message := range messages {
		blocks = append(blocks, blocksOf(message)...)
		assistant := message.Role == model.Assistant
		if len(blocks) == 0 || (i+1 < len(messages) && (messages[i+1].Role == model.Assistant) == assistant) {
			continue
		}
		if assistant {
			turns = append(turns, sdk.NewAssistantMessage(blocks...))
		} else {
			turns = append(turns, sdk.NewUserMessage(blocks...))
		}
		blocks = nil
	}
	return turns
}

// blocksOf leaves out blank text, which the API refuses.
func blocksOf(message model.Message) (blocks []sdk.ContentBlockParamUnion) {
	if message.Role == model.Tool {
		result := sdk.NewToolResultBlock(wire.Portable(message.CallID), message.Text, message.IsError)
		if strings.TrimSpace(message.Text) == "" {
			result.OfToolResult.Content[0].OfText.Text = "(no output)"
		}
		return append(blocks, result)
	}
	for _, part := range wire.Split(provider, message) {
		switch call := part.Call; {
		case call != nil:
			blocks = append(blocks, sdk.NewToolUseBlock(wire.Portable(call.ID), json.RawMessage(call.Arguments), wire.Portable(call.Name)))
		case part.Opaque():
			blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](part.Data))
		case strings.TrimSpace(part.Text) != "":
			blocks = append(blocks, sdk.NewTextBlock(part.Text))
		}
	}
	return blocks
}
