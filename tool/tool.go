// Package tool turns Go functions into tools that a model can call.
package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// Tool is something that a model can call.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments. Calls are checked against it
	// before Run sees them.
	Schema json.RawMessage
	// Parallel lets calls run at the same time as other parallel calls of the
	// same reply. Set it on tools that change nothing.
	Parallel bool
	// Run returns the text that the model reads. So does an error: it fails the
	// call and not the run.
	Run func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// New makes a tool from a function. The schema comes from the struct In: fields
// are named by `json` tags, described by `jsonschema` tags, and required unless
// tagged omitempty. A string result is shown as it is, any other as JSON.
//
// New panics if In has no JSON Schema, which is a mistake in the program.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	schema, err := schemaFor[In]()
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	run := func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return "", fmt.Errorf("bad arguments: %w", err)
		}
		out, err := fn(ctx, in)
		if text, ok := any(out).(string); ok || err != nil {
			return text, err
		}
		encoded, err := json.Marshal(out)
		return string(encoded), err
	}
	return Tool{Name: name, Description: description, Schema: schema, Run: run}
}

// InParallel returns the tool with Parallel set.
func (t Tool) InParallel() Tool {
	t.Parallel = true
	return t
}

func schemaFor[In any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("its input is a %T; providers take only objects, so use a struct", *new(In))
	}
	return json.Marshal(schema)
}
