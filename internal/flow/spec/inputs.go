package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/knack/knack/internal/schema"
)

var inputTypes = []string{"string", "integer", "number", "boolean", "array", "object"}

// Input is one value that a run is given.
type Input struct {
	ID          string `yaml:"id"          json:"id"`
	Type        string `yaml:"type"        json:"type"`
	Description string `yaml:"description" json:"description,omitempty"`
	Required    bool   `yaml:"required"    json:"required,omitempty"`
	Default     any    `yaml:"default"     json:"default,omitempty"`
	Enum        []any  `yaml:"enum"        json:"enum,omitempty"`
}

func (in Input) check(value any) error {
	rules := map[string]any{"type": in.Type}
	wanted := "of the type " + in.Type
	if in.Enum != nil {
		rules["enum"], wanted = in.Enum, fmt.Sprint("one of ", in.Enum)
	}
	s, err := schema.New(rules)
	if err == nil && s.Check(value) != nil {
		err = fmt.Errorf("the input %s must be %s, and is %.80s", in.ID, wanted, JSON(value))
	}
	return err
}

func (f *Flow) input(id string) (Input, error) {
	var ids []string
	for _, in := range f.Inputs {
		if ids = append(ids, in.ID); in.ID == id {
			return in, nil
		}
	}
	return Input{}, fmt.Errorf("there is no input %q; the flow has %s", id, ids)
}

func (p *parser) checkInputs(top *yaml.Node) {
	_, list := keyIn(top, "inputs")
	for i, in := range p.Inputs {
		line := list.Line
		if i < len(list.Content) {
			line = list.Content[i].Line
		}
		switch {
		case !identifier.MatchString(in.ID) || slices.ContainsFunc(p.Inputs[:i], func(other Input) bool { return other.ID == in.ID }):
			p.fail(line, "each input needs an id of its own, of letters, digits, - and _")
		case !slices.Contains(inputTypes, in.Type):
			p.fail(line, "the type of %s must be one of %s", in.ID, strings.Join(inputTypes, ", "))
		case in.Default != nil && in.check(in.Default) != nil:
			p.fail(line, "its default: %v", in.check(in.Default))
		}
	}
	_, presets := keyIn(top, "presets")
	for _, name := range slices.Sorted(maps.Keys(p.Presets)) {
		if err := p.set(map[string]any{}, p.Presets[name]); err != nil {
			p.fail(lineOf(presets, name), "%v", err)
		}
	}
}

func (f *Flow) set(values, more map[string]any) error {
	for _, id := range slices.Sorted(maps.Keys(more)) {
		in, err := f.input(id)
		if err == nil {
			err = in.check(more[id])
		}
		if err != nil {
			return err
		}
		values[id] = more[id]
	}
	return nil
}

// ReadInput turns text from a command line into a value of an input's type.
func (f *Flow) ReadInput(id, text string) (any, error) {
	in, err := f.input(id)
	if err != nil || in.Type == "string" || !json.Valid([]byte(text)) {
		return text, err
	}
	return FromJSON([]byte(text))
}

// Bind returns a value for each input: the given one, else the preset's, else its default, else null.
func (f *Flow) Bind(preset string, given map[string]any) (map[string]any, error) {
	chosen, known := f.Presets[preset]
	if preset != "" && !known {
		return nil, fmt.Errorf("there is no preset %q; the flow has %s", preset, slices.Sorted(maps.Keys(f.Presets)))
	}
	values := map[string]any{}
	for _, in := range f.Inputs {
		values[in.ID] = in.Default
	}
	maps.Copy(values, chosen)
	if err := f.set(values, given); err != nil {
		return nil, err
	}
	for _, in := range f.Inputs {
		if in.Required && values[in.ID] == nil {
			return nil, fmt.Errorf("the input %s is required: pass --input %[1]s=VALUE", in.ID)
		}
	}
	return values, nil
}
