package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// ToJSON encodes a value, with its text as it is.
func ToJSON(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// JSON writes a value for a message or a prompt.
func JSON(value any) string {
	text, err := ToJSON(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

// Text returns a string as it is, nothing for null, and any other value as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return JSON(value)
}

// FromJSON decodes a value. Whole numbers become integers, so that ids stay exact.
func FromJSON(data []byte) (value any, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return withNumbers(value), err
}

func withNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole
		}
		if number, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return number
		}
		return string(v) // no number here can hold it
	case map[string]any:
		for key, field := range v {
			v[key] = withNumbers(field)
		}
	case []any:
		for i, item := range v {
			v[i] = withNumbers(item)
		}
	}
	return value
}
