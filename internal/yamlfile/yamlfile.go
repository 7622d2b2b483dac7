// Package yamlfile strictly decodes the YAML and JSON files that people write,
// with errors that name the file, the line and the cause.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/knack/knack/internal/textfile"
)

const (
	maxBytes    = 16 << 20
	maxReported = 10
)

// Error is a fault at one line of a file.
type Error struct {
	Path    string
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message) }

// Decode stores the document in data into the value that into points to. Keys
// that the document leaves out keep their values, and unknown keys are refused.
// The error is an [*Error], or several joined. Path only names the file.
func Decode(path string, data []byte, into any) error {
	node, err := Parse(path, data)
	if err != nil {
		return err
	}
	return DecodeNode(path, node, into)
}

// Parse returns the top node of a file's one document, for callers that need
// line numbers. An empty file gives a null node.
func Parse(path string, data []byte) (*yaml.Node, error) {
	if len(data) > maxBytes {
		return nil, &Error{path, 1, fmt.Sprintf("the file is larger than %d MiB", maxBytes>>20)}
	}
	text := joinSurrogates(textfile.Decode(data))
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	top := &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, syntaxError(path, text, err)
		case document.Content[0].ShortTag() == nullTag:
		case top.ShortTag() != nullTag:
			return nil, &Error{path, document.Line, "a second document starts here; the file must hold one"}
		default:
			top = document.Content[0]
		}
	}
}

// DecodeNode is [Decode] for a node from [Parse].
func DecodeNode(path string, node *yaml.Node, into any) error {
	err := node.Load(into, yaml.WithKnownFields())
	if err == nil {
		return nil
	}
	faults, ok := errors.AsType[*yaml.LoadErrors](err)
	if !ok {
		return syntaxError(path, nil, err)
	}
	var all []error
	for _, fault := range faults.Errors[:min(len(faults.Errors), maxReported)] {
		all = append(all, &Error{path, max(fault.Mark.Line, 1), explain(node, reflect.TypeOf(into), fault)})
	}
	return errors.Join(all...)
}

func syntaxError(path string, text []byte, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{path, 1, err.Error()}
	}
	if fault.Stage == yaml.ReaderStage { // it knows an offset, but no line
		line := 1 + bytes.Count(text[:min(fault.Mark.Index, len(text))], []byte("\n"))
		return &Error{path, line, fault.Message + "; save the file as UTF-8 text"}
	}
	message := fault.Message
	if start := fault.ContextMark.Line; fault.ContextMsg != "" && start != fault.Mark.Line {
		message += fmt.Sprintf(" (%s that starts on line %d)", fault.ContextMsg, start)
	}
	line := max(fault.Mark.Line, 1)
	if lines := bytes.SplitN(text, []byte("\n"), line+1); line <= len(lines) {
		message += likelyCause(lines[line-1], lines[max(line-2, 0)])
	}
	return &Error{path, line, message}
}

// likelyCause names the slips that cannot be seen, or that the parser's words do not point to.
func likelyCause(line, before []byte) string {
	const noBreakSpace = '\u00a0'
	switch indented := bytes.TrimLeft(line, " "); {
	case bytes.HasPrefix(indented, []byte("\t")):
		return "; indent with spaces, not tabs"
	case bytes.HasPrefix(indented, []byte("```")):
		return "; remove the ``` lines around the file"
	case bytes.ContainsRune(line, noBreakSpace) || bytes.ContainsRune(before, noBreakSpace):
		return "; replace the no-break space, on this line or the one before, with a plain one"
	}
	return ""
}

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// joinSurrogates rewrites the one JSON form that YAML lacks: an emoji or the
// like, escaped as two halves.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var joined string
		if len(escape) == 2 || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &joined) != nil {
			return escape
		}
		return []byte(joined)
	})
}
