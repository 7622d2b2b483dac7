package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/knack/knack/model"
	"github.com/knack/knack/tool"
)

// Toolbox is a fixed list of tools. It is safe for concurrent use.
type Toolbox struct {
	tools map[string]*entry
	specs []model.ToolSpec
}

type entry struct {
	tool.Tool
	schema func() (*jsonschema.Resolved, error)
}

var portableName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// NewToolbox checks that every provider will take the tools.
func NewToolbox(tools []tool.Tool) (*Toolbox, error) {
	box := &Toolbox{tools: map[string]*entry{}}
	for _, t := range tools {
		switch {
		case !portableName.MatchString(t.Name):
			return nil, fmt.Errorf("tool %q: a name is 1 to 64 letters, digits, _ or -", t.Name)
		case box.tools[t.Name] != nil:
			return nil, fmt.Errorf("two tools are named %s", t.Name)
		case t.Run == nil:
			return nil, fmt.Errorf("tool %s has no Run function", t.Name)
		case t.Schema == nil:
			t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		case !json.Valid(t.Schema):
			return nil, fmt.Errorf("tool %s: its schema is not JSON", t.Name)
		}
		box.tools[t.Name] = &entry{Tool: t, schema: sync.OnceValues(func() (*jsonschema.Resolved, error) {
			return compile(t.Schema)
		})}
		box.specs = append(box.specs, model.ToolSpec{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	return box, nil
}

func compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

// Offering returns a toolbox that tells the model of only some tools. A call to
// one of the others still reaches the boundary, which says why it is denied.
func (b *Toolbox) Offering(offered func(name string) bool) *Toolbox {
	narrow := &Toolbox{tools: b.tools}
	for _, spec := range b.specs {
		if offered(spec.Name) {
			narrow.specs = append(narrow.specs, spec)
		}
	}
	return narrow
}

// validate returns a call's tool and its arguments in a canonical form, so that
// the boundary and the tool cannot read one text in two ways.
func (b *Toolbox) validate(call model.ToolCall) (tool.Tool, json.RawMessage, error) {
	found := b.tools[call.Name]
	if found == nil {
		return tool.Tool{}, nil, fmt.Errorf("there is no tool named %q; the tools are %s", call.Name, b.names())
	}
	text := []byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return tool.Tool{}, nil, fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	schema, err := found.schema()
	if err != nil {
		return tool.Tool{}, nil, fmt.Errorf("the schema of %s cannot be used: %w", call.Name, err)
	}
	values, kept := map[string]any{}, map[string]json.RawMessage{}
	for name, raw := range fields {
		var value any
		if err := json.Unmarshal(raw, &value); err != nil {
			return tool.Tool{}, nil, fmt.Errorf("argument %s: %w", name, err)
		}
		// Models often write null for an optional argument that they mean to leave out.
		if value != nil || !onlyOmissible(schema.Schema(), name) {
			values[name], kept[name] = value, raw
		}
	}
	if err := schema.Validate(values); err != nil {
		return tool.Tool{}, nil, fmt.Errorf("the arguments do not fit the schema of %s: %w", call.Name, err)
	}
	arguments, err := json.Marshal(kept)
	return found.Tool, arguments, err
}

// onlyOmissible reports whether an argument is optional and cannot be null.
func onlyOmissible(schema *jsonschema.Schema, name string) bool {
	property := schema.Properties[name]
	return property != nil && property.Type != "" && property.Type != "null" && !slices.Contains(schema.Required, name)
}

func (b *Toolbox) names() string {
	names := make([]string, len(b.specs))
	for i, spec := range b.specs {
		names[i] = spec.Name
	}
	return strings.Join(names, ", ")
}
