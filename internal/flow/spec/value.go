package spec

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/knack/knack/internal/yamlfile"
)

// Value is data from a flow's file, whose strings may hold {{expressions}}. They
// are found once, when the file is read, so what they give is never expanded again.
type Value struct {
	constant any
	fields   map[string]*Value
	items    []*Value
	parts    []part // of a string
}

// part is some fixed text, or an expression.
type part struct {
	text       string
	expression *expression
	escape     func(string) string // for the place in which its value lands
}

// maxValues bounds one value of the file, whose aliases could otherwise multiply it.
const maxValues = 100_000

// value returns nil for a key that the file leaves out.
func (p *parser) value(node *yaml.Node) *Value {
	if node.IsZero() {
		return nil
	}
	left := maxValues
	return p.readValue(node, &left)
}

func (p *parser) readValue(node *yaml.Node, left *int) *Value {
	v := &Value{}
	if *left--; *left == 0 {
		p.fail(node.Line, "a value has over %d parts", maxValues)
	}
	switch {
	case *left <= 0:
	case node.Kind == yaml.AliasNode:
		return p.readValue(node.Alias, left)
	case node.Kind == yaml.MappingNode:
		v.fields = map[string]*Value{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if key := node.Content[i]; key.Kind != yaml.ScalarNode {
				p.fail(key.Line, `put quotes around a value that starts with {{, as in "{{inputs.topic}}"`)
			}
			v.fields[node.Content[i].Value] = p.readValue(node.Content[i+1], left)
		}
	case node.Kind == yaml.SequenceNode:
		v.items = []*Value{}
		for _, item := range node.Content {
			v.items = append(v.items, p.readValue(item, left))
		}
	case strings.Contains(node.Value, "{{"):
		v.parts = p.template(node.Value, node.Line)
	case node.ShortTag() == "!!timestamp":
		v.constant = node.Value
	default:
		if err := node.Decode(&v.constant); err != nil {
			p.fail(node.Line, "%v", err)
		}
	}
	return v
}

// expression reads a value that is one expression, with its braces or without.
func (p *parser) expression(node *yaml.Node) *Value {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" && !strings.HasPrefix(strings.TrimSpace(node.Value), "{{") {
		return &Value{parts: []part{{expression: p.compile(node.Value, node.Line)}}}
	}
	return p.value(node)
}

func (p *parser) template(text string, line int) (parts []part) {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{{") && closing(trimmed[2:]) == len(trimmed)-4 {
		text = trimmed // a block's final line break does not make a string of it
	}
	for text != "" {
		before, rest, found := strings.Cut(text, "{{")
		if before != "" {
			parts = append(parts, part{text: before})
		}
		if !found {
			break
		}
		end := closing(rest)
		if end < 0 {
			p.fail(line, "a {{ is never closed; for the characters themselves, write {{'{{'}}")
			break
		}
		parts, text = append(parts, part{expression: p.compile(rest[:end], line)}), rest[end+2:]
	}
	return parts
}

// closing returns where the }} that ends an expression is, or -1.
func closing(text string) int {
	bare, depth := stringLiteral.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat(" ", len(s)) }), 0
	for i := range len(bare) {
		switch {
		case depth == 0 && strings.HasPrefix(bare[i:], "}}"):
			return i
		case bare[i] == '{':
			depth++
		case bare[i] == '}':
			depth--
		}
	}
	return -1
}

// Eval returns the value as plain data. A string that is one expression has that expression's type.
func (v *Value) Eval(ctx context.Context, variables map[string]any) (result any, err error) {
	switch {
	case v == nil:
		return nil, nil
	case v.fields != nil:
		fields := make(map[string]any, len(v.fields))
		for key, field := range v.fields {
			if fields[key], err = field.Eval(ctx, variables); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case v.items != nil:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			if items[i], err = item.Eval(ctx, variables); err != nil {
				return nil, err
			}
		}
		return items, nil
	case v.parts == nil:
		return v.constant, nil
	}
	var text strings.Builder
	for _, piece := range v.parts {
		if piece.expression == nil {
			text.WriteString(piece.text)
			continue
		}
		value, err := piece.expression.eval(ctx, variables)
		switch {
		case err != nil:
			return nil, &yamlfile.Error{Path: piece.expression.path, Line: piece.expression.line, Message: err.Error()}
		case piece.escape != nil:
			text.WriteString(piece.escape(Text(value)))
		case len(v.parts) == 1:
			return value, nil
		default:
			text.WriteString(Text(value))
		}
	}
	return text.String(), nil
}

// Holds evaluates a condition. One that is left out holds.
func (v *Value) Holds(ctx context.Context, variables map[string]any) (bool, error) {
	value, err := v.Eval(ctx, variables)
	holds, isBool := value.(bool)
	if v != nil && !isBool {
		return false, cmp.Or(err, fmt.Errorf("a condition must be true or false, and this is %.80s", JSON(value)))
	}
	return v == nil || holds, nil
}

// References returns what some values read.
func References(values ...*Value) (refs []Reference) {
	for _, v := range values {
		if v == nil {
			continue
		}
		for _, piece := range v.parts {
			if piece.expression != nil {
				refs = append(refs, piece.expression.refs...)
			}
		}
		for _, field := range v.fields {
			refs = append(refs, References(field)...)
		}
		refs = append(refs, References(v.items...)...)
	}
	return refs
}
