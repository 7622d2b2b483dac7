// Package model defines the vendor-neutral messages that knack exchanges with a
// language model. Each provider lives in a package below this one.
package model

import (
	"cmp"
	"context"
	"encoding/json"
)

// Model is a language model behind some provider.
type Model interface {
	// Info describes the model. It does no I/O.
	Info() Info
	// Generate makes one attempt at one reply, passing its pieces to onDelta
	// (which may be nil) as they arrive. It never retries: see [Call].
	// Failures that a caller can act on are of type [*Error].
	Generate(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error)
}

// Info describes a model.
type Info struct {
	Name          string // PROVIDER/NAME
	ContextWindow int    // in tokens; 0 when unknown
}

// Request is everything that a model sees for one reply.
type Request struct {
	System      string
	Messages    []Message
	Tools       []ToolSpec
	MaxTokens   int             // 0 takes the provider's default
	Temperature *float64        // nil takes the provider's default
	Schema      json.RawMessage // when set, the reply's text is JSON of this schema
}

// ToolSpec offers a tool to the model.
type ToolSpec struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. It survives a round trip through JSON.
type Message struct {
	Role      Role       `json:"role"`
	Text      string     `json:"text,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"` // Assistant only
	CallID    string     `json:"call_id,omitempty"`    // Tool only: the call that this answers
	IsError   bool       `json:"is_error,omitempty"`   // Tool only
	Native    *Native    `json:"native,omitempty"`     // Assistant only
}

// Native holds what a provider needs back unchanged on later turns, such as
// signed reasoning. Other providers ignore it.
type Native struct {
	Format string          `json:"format"`
	Data   json.RawMessage `json:"data"`
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's text as sent. It need not be valid JSON.
	Arguments string `json:"arguments"`
}

// Delta is a piece of a reply in progress.
type Delta struct {
	Text      string
	Reasoning string
}

// Stop says why a reply ended.
type Stop string

// The ways in which a reply ends.
const (
	StopEnd     Stop = "end"     // complete, with or without tool calls
	StopLength  Stop = "length"  // cut off: its tool calls must not run
	StopRefusal Stop = "refusal" // declined or filtered: its tool calls must not run
)

// Reply is a model's whole answer to a request.
type Reply struct {
	Message Message
	Stop    Stop
	Usage   Usage
}

// Usage counts tokens. InputTokens includes the cached ones, and OutputTokens
// includes reasoning.
type Usage struct {
	InputTokens      int     `json:"input_tokens"`
	OutputTokens     int     `json:"output_tokens"`
	CacheReadTokens  int     `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int     `json:"cache_write_tokens,omitempty"`
	Cost             float64 `json:"cost,omitempty"` // in the currency of the configured price
}

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + v.InputTokens,
		OutputTokens:     u.OutputTokens + v.OutputTokens,
		CacheReadTokens:  u.CacheReadTokens + v.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens + v.CacheWriteTokens,
		Cost:             u.Cost + v.Cost,
	}
}

// Tokens returns input and output tokens together.
func (u Usage) Tokens() int { return u.InputTokens + u.OutputTokens }

// Price is what a million tokens cost. A cache rate of 0 means the input rate.
type Price struct {
	Input      float64 `json:"input"       yaml:"input"`
	Output     float64 `json:"output"      yaml:"output"`
	CacheRead  float64 `json:"cache_read"  yaml:"cache_read"`
	CacheWrite float64 `json:"cache_write" yaml:"cache_write"`
}

// Cost returns the price of a usage.
func (p Price) Cost(u Usage) float64 {
	fresh := u.InputTokens - u.CacheReadTokens - u.CacheWriteTokens
	return (float64(fresh)*p.Input +
		float64(u.CacheReadTokens)*cmp.Or(p.CacheRead, p.Input) +
		float64(u.CacheWriteTokens)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.OutputTokens)*p.Output) / 1e6
}
