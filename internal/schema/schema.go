// Package schema holds answers and inputs to a JSON Schema.
package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/knack/knack/internal/yamlfile"
	"github.com/knack/knack/skill"
)

const location = "skill:///schema.json"

var codeFence = regexp.MustCompile("(?s)```(?:json)?\\s*(.*?)```")

// Schema is a compiled JSON Schema. A nil one accepts anything.
type Schema struct {
	Text     string // as compact JSON
	compiled *jsonschema.Schema
}

// New compiles a decoded schema. A $ref in it reads no file and no page.
func New(document any) (*Schema, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	if document, err = jsonschema.UnmarshalJSON(strings.NewReader(string(text))); err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	return &Schema{string(text), compiled}, err
}

// Parse compiles the text of a schema file, which is JSON or YAML.
func Parse(path, text string) (*Schema, error) {
	var document any
	if err := yamlfile.Decode(path, []byte(text), &document); err != nil {
		return nil, err
	}
	s, err := New(document)
	if err != nil {
		return nil, fmt.Errorf("%s is no JSON Schema: %w", path, err)
	}
	return s, nil
}

// Of returns the schema in one of a skill's files, or nil for no path.
func Of(s *skill.Skill, path string) (*Schema, error) {
	if path == "" {
		return nil, nil
	}
	file, ok := s.File(path)
	if !ok {
		return nil, fmt.Errorf("%s has no file %s", s.Name, path)
	}
	return Parse(s.PathOf(path), file.Data)
}

// Check says how a decoded JSON value breaks the schema.
func (s *Schema) Check(value any) error {
	if s == nil {
		return nil
	}
	if err := s.compiled.Validate(value); err != nil {
		_, faults, _ := strings.Cut(err.Error(), "\n") // the first line only names the schema
		return fmt.Errorf("it does not fit the schema:\n%s", faults)
	}
	return nil
}

// Read returns the JSON that an answer is, or that its one code block holds, if it fits the schema.
func (s *Schema) Read(answer string) (json.RawMessage, error) {
	if blocks := codeFence.FindAllStringSubmatch(answer, 2); len(blocks) == 1 && !json.Valid([]byte(answer)) {
		answer = blocks[0][1]
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(answer))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return json.RawMessage(answer), s.Check(value)
}
