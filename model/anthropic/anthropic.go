// Package anthropic reaches Claude through Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

const (
	provider = "anthropic"
	// Every current model allows at least these.
	defaultContextWindow = 200_000
	defaultMaxTokens     = 32_000
)

// New returns one of Anthropic's models.
func New(endpoint model.Endpoint) model.Model {
	endpoint.ContextWindow = cmp.Or(endpoint.ContextWindow, defaultContextWindow)
	base := strings.TrimRight(cmp.Or(endpoint.BaseURL, "https://api.anthropic.com"), "/")
	// Unlike the SDK's client, its service takes nothing from the environment.
	c := client{model: endpoint.Model, messages: sdk.NewMessageService(
		option.WithBaseURL(strings.TrimSuffix(base, "/v1")),
		option.WithAPIKey(endpoint.Key),
		option.WithHTTPClient(wire.Client{StallTimeout: endpoint.StallTimeout}),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	)}
	return wire.New(provider, endpoint, c.send)
}

type client struct {
	model    string
	messages sdk.MessageService
}

func (c client) send(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	stream := c.messages.NewStreaming(ctx, params(c.model, req))
	defer stream.Close()
	var message sdk.Message
	// The SDK turns arguments that are not JSON into {}, which might then run.
	arguments := map[int64][]byte{}
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return model.Reply{}, err
		}
		switch event.Type {
		case "content_block_start":
			onDelta(model.Delta{Text: event.ContentBlock.Text, Reasoning: event.ContentBlock.Thinking})
		case "content_block_delta":
			arguments[event.Index] = append(arguments[event.Index], event.Delta.PartialJSON...)
			onDelta(model.Delta{Text: event.Delta.Text, Reasoning: event.Delta.Thinking})
		case "message_stop":
			return replyOf(message, arguments)
		}
	}
	if failure, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.Reply{}, wire.Failure(0, failure.RawJSON())
	}
	return model.Reply{}, cmp.Or(stream.Err(), wire.ErrUnfinished)
}

func replyOf(message sdk.Message, arguments map[int64][]byte) (reply model.Reply, err error) {
	var parts []wire.Part
	for i, block := range message.Content {
		switch block.Type {
		case "text":
			parts = append(parts, wire.Part{Text: block.Text})
		case "tool_use":
			input := cmp.Or(string(arguments[int64(i)]), string(block.Input))
			parts = append(parts, wire.Part{Call: &model.ToolCall{ID: block.ID, Name: block.Name, Arguments: input}})
		case "thinking", "redacted_thinking":
			parts = append(parts, wire.Part{Data: json.RawMessage(block.RawJSON())})
		}
	}
	switch message.StopReason {
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		reply.Stop = model.StopLength
	case sdk.StopReasonRefusal:
		reply.Stop = model.StopRefusal
	}
	usage := message.Usage
	reply.Usage = model.Usage{
		InputTokens:      int(usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens),
		OutputTokens:     int(usage.OutputTokens),
		CacheReadTokens:  int(usage.CacheReadInputTokens),
		CacheWriteTokens: int(usage.CacheCreationInputTokens),
	}
	reply.Message, err = wire.Join(provider, parts)
	return reply, err
}
