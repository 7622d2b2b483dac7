package skill

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// field is one key of a YAML mapping. The zero field is an absent key.
type field struct {
	key   string
	line  int // in the file
	value *yaml.Node
}

// fields is a YAML mapping. Values stay nodes, so that 1.10 stays "1.10".
type fields []field

// get returns the last field with this key. It ignores letter case, hyphens and
// underscores: a limit spelled allowed_tools must still limit.
func (fs fields) get(key string) field {
	for i := len(fs) - 1; i >= 0; i-- {
		if sameKey(fs[i].key, key) {
			return fs[i]
		}
	}
	return field{}
}

// sameKey compares a key as written with one in lower case.
func sameKey(written, key string) bool {
	for {
		written, key = strings.TrimLeft(written, "-_"), strings.TrimLeft(key, "-_")
		if written == "" || key == "" {
			return written == key
		}
		if unicode.ToLower(rune(written[0])) != rune(key[0]) {
			return false
		}
		written, key = written[1:], key[1:]
	}
}

// fieldsOf returns the fields of a mapping whose lines are offset from the file's.
func fieldsOf(node *yaml.Node, offset int) fields {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	fs := make(fields, 0, len(node.Content)/2)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		fs = append(fs, field{key: key.Value, line: key.Line + offset, value: resolve(node.Content[i+1])})
	}
	return fs
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f field) is(kind yaml.Kind) bool { return f.value != nil && f.value.Kind == kind }

// empty reports whether the key is absent or has no value.
func (f field) empty() bool { return f.value == nil || f.value.Tag == "!!null" }

// get returns a field of a nested mapping, placed on the line of its parent.
func (f field) get(key string) field {
	child := fieldsOf(f.value, 0).get(key)
	child.line = f.line
	return child
}

// text returns a scalar as written, or a list's items joined.
func (f field) text() string {
	if f.is(yaml.ScalarNode) && !f.empty() {
		return strings.TrimSpace(f.value.Value)
	}
	return strings.Join(f.items(), ", ")
}

// items returns a list's items. A scalar is a list of one, and an item that
// YAML took for a mapping because it holds ": " is put together again.
func (f field) items() []string {
	if f.empty() || f.is(yaml.MappingNode) {
		return nil
	}
	nodes := []*yaml.Node{f.value}
	if f.is(yaml.SequenceNode) {
		nodes = f.value.Content
	}
	var items []string
	size := 0
	for _, node := range nodes {
		node = resolve(node)
		item := node.Value
		if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
			item = node.Content[0].Value + ": " + node.Content[1].Value
		}
		if size += len(item); size > maxYAMLBytes {
			break // only aliases can make a list longer than its file
		}
		if item = strings.TrimSpace(item); item != "" && node.Tag != "!!null" {
			items = append(items, item)
		}
	}
	return items
}

// list is items, with a scalar split at its commas.
func (f field) list() []string {
	if !f.is(yaml.ScalarNode) {
		return f.items()
	}
	var items []string
	for item := range strings.SplitSeq(f.text(), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// entries returns the tool rules or names in a string or a list. It is never nil.
func (f field) entries() []string {
	items := f.items()
	if f.is(yaml.SequenceNode) && f.value.Style&yaml.FlowStyle != 0 {
		items = []string{f.text()} // YAML cut [Bash(a, b)] at the comma
	}
	entries := []string{}
	for _, item := range items {
		entries = append(entries, splitEntries(item)...)
	}
	return entries
}

// splitEntries splits at spaces and commas outside parentheses.
func splitEntries(text string) []string {
	depth := 0
	var entries []string
	var entry strings.Builder
	for _, r := range text + "," {
		switch {
		case r == '(':
			if last := len(entries) - 1; entry.Len() == 0 && last >= 0 && !strings.HasSuffix(entries[last], ")") {
				entry.WriteString(entries[last]) // "Bash (git *)" must not grant all of Bash
				entries = entries[:last]
			}
			depth++
		case r == ')':
			depth = max(depth-1, 0)
		case depth > 0:
		case unicode.IsSpace(r) && strings.HasSuffix(entry.String(), ":"):
			continue // "network: example.com"
		case unicode.IsSpace(r) || r == ',':
			if entry.Len() > 0 {
				entries = append(entries, entry.String())
			}
			entry.Reset()
			continue
		}
		entry.WriteRune(r)
	}
	if entry.Len() > 0 { // a parenthesis was left open
		entries = append(entries, strings.TrimSuffix(entry.String(), ","))
	}
	return entries
}
