package skill

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// parseSimple reads a mapping in which every line is "key: text", as most front
// matter is. It gives up on anything else. The YAML library would give the same
// fields, at a cost above that of reading and hashing the whole file.
func parseSimple(text string, firstLine int) (fields, bool) {
	fs := make(fields, 0, 4)
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		key, written, _ := strings.Cut(line, ": ")
		value, ok := simpleText(written)
		if !ok || key == "" || len(key) > maxNameLength || key[0] == '-' || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-_") != "" {
			return nil, false
		}
		fs = append(fs, textField(key, value, firstLine+len(fs)))
	}
	return fs, true
}

func textField(key, value string, line int) field {
	return field{key: key, line: line, value: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}}
}

// simpleText reads a JSON string, or words that YAML can only take as a string.
func simpleText(written string) (string, bool) {
	for _, r := range written {
		if r < ' ' || r >= 0x7F && (r < 0xA0 || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r >= utf8.RuneError && r <= 0xFFFF) {
			return "", false
		}
	}
	if len(written) < len("false")+1 { // true, null and their like are no strings
		return "", false
	}
	first, last := written[0], written[len(written)-1]
	if first != '"' {
		letter := 'a' <= first|0x20 && first|0x20 <= 'z'
		return written, letter && last != ':' && last != ' ' && !strings.Contains(written, ": ") && !strings.Contains(written, " #")
	}
	if inner := written[1 : len(written)-1]; last == '"' && !strings.Contains(inner, `"`) && !strings.Contains(inner, `\`) {
		return inner, true
	}
	var value string
	err := json.Unmarshal([]byte(written), &value)
	return value, err == nil
}
