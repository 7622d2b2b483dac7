package wire

import (
	"encoding/json"

	"github.com/knack/knack/model"
)

// Part is one block of an assistant's message: text, a call, or neither.
type Part struct {
	Text string
	Call *model.ToolCall
	// Data is what the provider wants back: the whole of a block that is neither
	// text nor a call, such as signed reasoning, or else the block's other fields.
	Data json.RawMessage
}

// Opaque reports whether the part is neither text nor a call.
func (p Part) Opaque() bool { return p.Text == "" && p.Call == nil }

// slot records a part in [model.Native]. Text and calls are not copied there,
// so a change to the message, such as a masked secret, reaches the provider.
type slot struct {
	TextBytes int             `json:"text_bytes,omitempty"`
	Call      bool            `json:"call,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
}

// Join makes a message of the parts of a provider's reply.
func Join(provider string, parts []Part) (model.Message, error) {
	var message model.Message
	slots, hasData := make([]slot, len(parts)), false
	for i, part := range parts {
		message.Text += part.Text
		if part.Call != nil {
			message.ToolCalls = append(message.ToolCalls, *part.Call)
		}
		slots[i] = slot{TextBytes: len(part.Text), Call: part.Call != nil, Data: part.Data}
		hasData = hasData || len(part.Data) > 0
	}
	if !hasData {
		return message, nil
	}
	data, err := json.Marshal(slots)
	message.Native = &model.Native{Format: provider, Data: data}
	return message, err
}

// Split undoes [Join]. Another provider's message gives its text, then its calls.
func Split(provider string, message model.Message) []Part {
	var parts []Part
	text, calls := message.Text, message.ToolCalls
	for _, s := range slotsOf(provider, message) {
		part := Part{Data: s.Data}
		if s.Call && len(calls) > 0 {
			part.Call, calls = &calls[0], calls[1:]
		}
		size := min(s.TextBytes, len(text))
		part.Text, text = text[:size], text[size:]
		if !part.Opaque() || (!s.Call && s.TextBytes == 0 && len(s.Data) > 0) {
			parts = append(parts, part)
		}
	}
	if text != "" {
		parts = append(parts, Part{Text: text})
	}
	for i := range calls {
		parts = append(parts, Part{Call: &calls[i]})
	}
	// Providers refuse reasoning that leads to nothing.
	for len(parts) > 0 && parts[len(parts)-1].Opaque() {
		parts = parts[:len(parts)-1]
	}
	return parts
}

func slotsOf(provider string, message model.Message) []slot {
	var slots []slot
	if message.Native == nil || message.Native.Format != provider || json.Unmarshal(message.Native.Data, &slots) != nil {
		return nil
	}
	recorded := 0
	for _, s := range slots {
		recorded += s.TextBytes
	}
	for i, s := range slots {
		if s.TextBytes != 0 && (recorded != len(message.Text) || s.TextBytes < 0) {
			slots[i].TextBytes = len(message.Text) + 1 // the text has changed: its first block takes it all
		}
	}
	return slots
}
