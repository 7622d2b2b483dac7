package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

const nullTag = "!!null"

// explain words a decoding fault in the file's terms instead of Go's.
func explain(top *yaml.Node, t reflect.Type, fault *yaml.LoadError) string {
	unknownKey := strings.HasPrefix(fault.Message, "field ") && strings.Contains(fault.Message, " not found in type ")
	wrongType := strings.HasPrefix(fault.Message, "cannot construct ")
	at, found := place{node: top, goType: t}.find(fault.Mark, unknownKey)
	switch {
	case found && unknownKey:
		return at.unknownKey()
	case found && wrongType:
		return fmt.Sprintf("%s must be %s, not %s", cmp.Or(at.key, "the file"), describeType(at.goType), describeNode(at.node))
	case found && at.key != "":
		return at.key + ": " + fault.Message
	}
	return fault.Message
}

// A place is a node with its dotted key and the type that it decodes into. For
// an unknown key, the last two are those of the mapping that holds it.
type place struct {
	node   *yaml.Node
	key    string
	goType reflect.Type
}

// find returns the unknown key, or else the value, at a mark.
func (p place) find(mark yaml.Mark, unknownKey bool) (place, bool) {
	for p.goType.Kind() == reflect.Pointer {
		p.goType = p.goType.Elem()
	}
	here := func(n *yaml.Node) bool { return n.Line == mark.Line && n.Column == mark.Column }
	switch kind := p.goType.Kind(); {
	case p.node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range p.node.Content {
			if at, ok := (place{item, fmt.Sprintf("%s[%d]", p.key, i), p.goType.Elem()}).find(mark, unknownKey); ok {
				return at, true
			}
		}
	case p.node.Kind == yaml.MappingNode && (kind == reflect.Map || kind == reflect.Struct):
		for pair := range slices.Chunk(p.node.Content, 2) {
			child, known := p.child(pair[0].Value, pair[1])
			if !known && unknownKey && here(pair[0]) {
				return place{pair[0], p.key, p.goType}, true
			} else if !known {
				continue
			}
			if at, ok := child.find(mark, unknownKey); ok {
				return at, true
			}
		}
	}
	return p, !unknownKey && here(p.node)
}

func (p place) child(name string, value *yaml.Node) (place, bool) {
	key := strings.TrimPrefix(p.key+"."+name, ".")
	if p.goType.Kind() == reflect.Map {
		return place{value, key, p.goType.Elem()}, true
	}
	t, known := fields(p.goType)[name]
	return place{value, key, t}, known
}

// fields returns the types of a struct's fields by key.
func fields(t reflect.Type) map[string]reflect.Type {
	all := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch inline := strings.Contains(options, "inline"); {
		case inline && field.Type.Kind() == reflect.Struct:
			maps.Copy(all, fields(field.Type))
		case !inline && field.IsExported() && name != "-":
			all[cmp.Or(name, strings.ToLower(field.Name))] = field.Type
		}
	}
	return all
}

func (p place) unknownKey() string {
	message := fmt.Sprintf("unknown key %q", p.node.Value)
	if p.key != "" {
		message += " in " + p.key
	}
	known := slices.Sorted(maps.Keys(fields(p.goType)))
	if near := Nearest(p.node.Value, known); near != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, near)
	}
	return fmt.Sprintf("%s; the keys are %s", message, strings.Join(known, ", "))
}

// Nearest returns the known name that word is most likely a slip for, or "".
func Nearest(word string, known []string) string {
	nearest, least := "", min(len(word)/3+1, 3)+1
	for _, name := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)); d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration such as 30s or 5m"
	case zero.CanInt() || zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	}
	return "keys with values"
}

func describeNode(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "keys with values"
	}
	return fmt.Sprintf("%.40q", n.Value)
}
