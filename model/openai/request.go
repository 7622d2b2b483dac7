package openai

import (
	"crypto/sha256"
	"fmt"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

// The API refuses a lower limit.
const minOutputTokens = 16

func params(name string, req model.Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: name, Store: param.NewOpt(false)}
	if reasons(name) {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if req.System != "" {
		p.Instructions = param.NewOpt(req.System)
		// Requests that start alike are sent to the same cache.
		p.PromptCacheKey = param.NewOpt(fmt.Sprintf("knack-%.12x", sha256.Sum256([]byte(req.System))))
	}
	if req.MaxTokens > 0 {
		p.MaxOutputTokens = param.NewOpt(int64(max(req.MaxTokens, minOutputTokens)))
	}
	if req.Temperature != nil {
		p.Temperature = param.NewOpt(*req.Temperature)
	}
	// Schemas go as extra fields: the SDK's maps would lose the order of their
	// properties, in which the model writes them.
	for _, spec := range req.Tools {
		tool := &responses.FunctionToolParam{Name: spec.Name, Description: param.NewOpt(spec.Description), Strict: param.NewOpt(false)}
		tool.SetExtraFields(map[string]any{"parameters": spec.Schema})
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: tool})
	}
	if len(req.Schema) > 0 {
		format := &responses.ResponseFormatTextJSONSchemaConfigParam{Name: "reply", Strict: param.NewOpt(wire.Strict(req.Schema))}
		format.SetExtraFields(map[string]any{"schema": req.Schema})
		p.Text.Format.OfJSONSchema = format
	}
	for _, message := range req.Messages {
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, itemsOf(message)...)
	}
	return p
}

func itemsOf(message model.Message) (items []responses.ResponseInputItemUnionParam) {
	switch message.Role {
	case model.Tool:
		item := responses.ResponseInputItemParamOfFunctionCallOutput(message.Text)
		item.OfFunctionCallOutput.CallID = param.NewOpt(wire.Portable(message.CallID))
		items = append(items, item)
	case model.Assistant:
		for _, part := range wire.Split(provider, message) {
			items = append(items, outputItem(part))
		}
	default:
		items = append(items, responses.ResponseInputItemParamOfMessage(message.Text, responses.EasyInputMessageRoleUser))
	}
	return items
}

func outputItem(part wire.Part) responses.ResponseInputItemUnionParam {
	switch id := gjson.GetBytes(part.Data, "id").Str; {
	case part.Opaque():
		return param.Override[responses.ResponseInputItemUnionParam](part.Data)
	case part.Call != nil:
		item := responses.ResponseInputItemParamOfFunctionCall(part.Call.Arguments, wire.Portable(part.Call.ID), wire.Portable(part.Call.Name))
		if id != "" {
			item.OfFunctionCall.ID = param.NewOpt(id)
		}
		return item
	case id != "":
		text := &responses.ResponseOutputTextParam{Text: part.Text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
		content := []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: text}}
		item := responses.ResponseInputItemParamOfOutputMessage(content, id, responses.ResponseOutputMessageStatusCompleted)
		item.OfOutputMessage.Phase = responses.ResponseOutputMessagePhase(gjson.GetBytes(part.Data, "phase").Str)
		return item
	}
	return responses.ResponseInputItemParamOfMessage(part.Text, responses.EasyInputMessageRoleAssistant)
}
