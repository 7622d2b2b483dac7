package compat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

// builder puts a reply together from its chunks. It reads them with gjson, which
// takes a number for an id or an object for arguments where a struct would fail.
type builder struct {
	onDelta func(model.Delta)

	text      strings.Builder
	think     thinkSplitter
	thoughts  strings.Builder
	reasoning reasoning
	calls     calls
	usage     model.Usage
	stop      model.Stop

	started bool   // a choice has arrived
	finish  string // the finish reason
	done    bool   // the server has marked the end of its response
}

func (b *builder) add(data string) error {
	chunk := gjson.Parse(data)
	if failure := chunk.Get("error"); failure.IsObject() || failure.Str != "" || chunk.Get("object").Str == "error" {
		return wire.Failure(0, data)
	}
	b.addUsage(chunk.Get("usage"))
	choice := chunk.Get("choices.0")
	if !choice.Exists() {
		return nil
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		b.addDelta(delta, false)
	} else if !b.started { // later, it would repeat the deltas
		b.addDelta(choice.Get("message"), true)
	}
	b.started = true
	return b.addFinish(strings.ToLower(choice.Get("finish_reason").Str))
}

func (b *builder) addDelta(delta gjson.Result, whole bool) {
	var thought string
	delta.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.Null {
			return true
		}
		switch key.Str {
		case "reasoning_content":
			thought, b.reasoning.Content = cmp.Or(thought, value.Str), new(string)
		case "reasoning":
			thought, b.reasoning.Text = cmp.Or(thought, value.Str), new(string)
		case "reasoning_details":
			b.addDetails(value)
		case "extra_content":
			b.reasoning.Extra = json.RawMessage(value.Raw)
		case "tool_calls":
			for _, call := range value.Array() {
				b.calls.add(call, call.Get("function"), whole)
			}
		case "function_call":
			if value.Get("name").Str+value.Get("arguments").String() != "" && len(delta.Get("tool_calls").Array()) == 0 {
				b.calls.add(value, value, whole)
			}
		}
		return true
	})
	b.thoughts.WriteString(thought)
	b.onDelta(model.Delta{Reasoning: thought})
	b.emit(b.think.split(textOf(delta.Get("content"))))
	if refusal := delta.Get("refusal").Str; refusal != "" {
		b.stop = model.StopRefusal
		b.emit(model.Delta{Text: refusal})
	}
}

func (b *builder) emit(delta model.Delta) {
	b.text.WriteString(delta.Text)
	b.onDelta(delta)
}

// textOf reads content that is a string or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}

// addDetails joins the fragments of each reasoning block, since its signature
// covers the whole.
func (b *builder) addDetails(details gjson.Result) {
	for _, detail := range details.Array() {
		next, ok := detail.Value().(map[string]any)
		if !ok {
			continue
		}
		kind, all := detail.Get("type").Str, b.reasoning.Details
		if len(all) == 0 || kind == "reasoning.encrypted" || all[len(all)-1]["type"] != kind ||
			fmt.Sprint(all[len(all)-1]["index"]) != fmt.Sprint(next["index"]) {
			b.reasoning.Details = append(all, next)
			continue
		}
		last := all[len(all)-1]
		for key, value := range next {
			if key == "text" || key == "summary" {
				before, _ := last[key].(string)
				last[key] = before + detail.Get(key).Str
			} else if value != nil && value != "" {
				last[key] = value
			}
		}
	}
}

func (b *builder) addUsage(usage gjson.Result) {
	count := func(path string) int { return int(max(usage.Get(path).Int(), 0)) }
	input := count("prompt_tokens")
	// Gemini counts reasoning only in the total.
	output := max(count("completion_tokens"), count("total_tokens")-input)
	if input+output == 0 {
		return
	}
	b.usage = model.Usage{
		InputTokens:      input,
		OutputTokens:     output,
		CacheReadTokens:  cmp.Or(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens")),
		CacheWriteTokens: count("prompt_tokens_details.cache_write_tokens"),
	}
}

func (b *builder) addFinish(reason string) error {
	b.finish = cmp.Or(reason, b.finish)
	switch reason, _, _ := strings.Cut(reason, ":"); reason {
	case "length", "max_tokens", "model_length":
		b.stop = model.StopLength
	case "content_filter", "safety", "recitation", "refusal":
		b.stop = model.StopRefusal
	case "error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call", "function_call_filter":
		return fmt.Errorf("the server gave up (%s)", b.finish)
	}
	return nil
}

func (b *builder) build(provider string) (model.Reply, error) {
	if !b.started || (b.finish == "" && !b.done) {
		return model.Reply{}, wire.ErrUnfinished
	}
	b.emit(b.think.flush())
	for _, field := range []*string{b.reasoning.Content, b.reasoning.Text} {
		if field != nil {
			*field = b.thoughts.String()
		}
	}
	fields, err := json.Marshal(b.reasoning)
	if err != nil {
		return model.Reply{}, err
	}
	var parts []wire.Part
	if string(fields) != "{}" {
		parts = append(parts, wire.Part{Data: fields})
	}
	parts = append(parts, wire.Part{Text: b.text.String()})
	message, err := wire.Join(provider, append(parts, b.calls.parts()...))
	return model.Reply{Message: message, Stop: b.stop, Usage: b.usage}, err
}
