package skill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// essentialKeys are those without which a skill would be another skill, or less
// confined than its author meant. If one cannot be read, the skill does not load.
var essentialKeys = []string{
	"id", "name", "description", "permissions", "allowed-tools", "disallowed-tools",
	"guards", "input_schema", "output_schema", "disable-model-invocation", "policy",
}

// readYAML reads the mapping that starts on firstLine of the file at path. If
// it is not valid YAML, each key is read on its own, and intact is false.
func (r *report) readYAML(path, text string, firstLine int) (fs fields, intact bool) {
	if len(text) > maxYAMLBytes {
		r.fail(path, firstLine, fmt.Sprintf("the YAML is larger than %d KiB", maxYAMLBytes>>10), "move long text to a reference file")
		return nil, false
	}
	fs, err := parseMapping(text, firstLine)
	if err != nil {
		before := len(*r)
		for _, b := range splitBlocks(text, firstLine) {
			fs = append(fs, r.repair(path, b)...)
		}
		if len(*r) == before {
			line, cause := explain(err, firstLine)
			r.warn(path, line, "invalid YAML: "+cause, "correct it: other clients may skip the skill")
		}
	}
	seen := make(map[string]int, len(fs))
	for _, f := range fs {
		if line, twice := seen[f.key]; twice {
			r.warn(path, f.line, fmt.Sprintf("%q is also set on line %d; the last value counts", f.key, line), "remove one")
		}
		seen[f.key] = f.line
	}
	return fs, err == nil
}

// warnOfComment reports a description that YAML cut short at " #", as in
// "Use for issue #12".
func (r *report) warnOfComment(path string, f field) {
	if f.is(yaml.ScalarNode) && f.value.Style == 0 && f.value.LineComment != "" && !strings.HasPrefix(f.value.LineComment, "# ") {
		r.warn(path, f.line, fmt.Sprintf("YAML takes the end of the description, %.40q, for a comment", f.value.LineComment), "put the value in quotes")
	}
}

var errNotMapping = errors.New(`expected lines of the form "key: value"`)

func parseMapping(text string, firstLine int) (fields, error) {
	if fs, ok := parseSimple(text, firstLine); ok {
		return fs, nil
	}
	return parseGeneral(text, firstLine)
}

func parseGeneral(text string, firstLine int) (fields, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil, nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return nil, errNotMapping
	}
	return fieldsOf(document.Content[0], firstLine-1), nil
}

// explain returns the line in the file, and the cause, of a YAML error.
func explain(err error, firstLine int) (line int, cause string) {
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		return firstLine + max(load.Mark.Line, 1) - 1, load.Message
	}
	return firstLine, err.Error()
}

// block is a top-level key with the lines below it. Text before the first key
// is a block with no key.
type block struct {
	key   string
	line  int
	lines []string
}

var keyLine = regexp.MustCompile(`^["']?(\w[\w.-]*)["']?[ \t]*:`)

func splitBlocks(text string, firstLine int) []block {
	blocks := []block{{line: firstLine}}
	line := firstLine
	for text := range strings.Lines(text) {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
		if strings.HasPrefix(text, "```") { // pasted from a chat
			text = ""
		}
		if match := keyLine.FindStringSubmatch(text); match != nil && !strings.HasPrefix(text[len(match[0]):], "//") {
			blocks = append(blocks, block{key: match[1], line: line})
		}
		last := &blocks[len(blocks)-1]
		last.lines = append(last.lines, text)
		line++
	}
	return blocks
}

// repair reads one block, as YAML if it can, else as the text that its author
// evidently meant.
func (r *report) repair(path string, b block) fields {
	text := strings.Join(b.lines, "\n")
	fs, err := parseMapping(text, b.line)
	if err == nil {
		return fs
	}
	line, cause := explain(err, b.line)
	line = min(line, b.line+len(b.lines)-1)
	if strings.Contains(text, "\n\t") {
		if fs, err := parseMapping(strings.ReplaceAll(text, "\t", "  "), b.line); err == nil {
			r.warn(path, line, b.key+" is indented with tabs, which YAML forbids", "indent with spaces")
			return fs
		}
	}
	if value, ok := b.plainText(); ok {
		r.warn(path, b.line, fmt.Sprintf("%s is not valid YAML (%s), and was read as plain text", b.key, cause),
			"put the value in quotes: other clients may skip the skill")
		return fields{textField(b.key, value, b.line)}
	}
	switch {
	case slices.ContainsFunc(essentialKeys, func(key string) bool { return sameKey(b.key, key) }), swallowedLimit.MatchString("\n" + text):
		r.fail(path, line, fmt.Sprintf("%s is not valid YAML: %s", cmp.Or(b.key, "this"), cause), "check its quotes, brackets and indentation")
	case b.key == "":
		r.warn(path, line, "text that is not valid YAML was ignored: "+cause, "correct or remove it")
	default:
		r.warn(path, line, fmt.Sprintf("%s is not valid YAML (%s), and was ignored", b.key, cause), "check its quotes, brackets and indentation")
	}
	return nil
}

var (
	blockIndicator = regexp.MustCompile(`^[|>][+-]?\s`)
	// swallowedLimit matches a limit that a slip of indentation put inside another value.
	swallowedLimit = regexp.MustCompile(`(?i)\n\s*(permissions|(dis)?allowed.?tools|guards|disable.model.invocation)\s*:`)
)

// plainText returns the block's value as one line of text, unless it is a list,
// a mapping or something left unclosed.
func (b block) plainText() (string, bool) {
	if b.key == "" {
		return "", false
	}
	_, value, _ := strings.Cut(strings.Join(b.lines, "\n"), ":")
	prose := sameKey(b.key, "description") || sameKey(b.key, "when_to_use") || sameKey(b.key, "argument-hint")
	if !prose && strings.Contains(strings.TrimRight(value, "\n"), "\n") || swallowedLimit.MatchString(value) {
		return "", false
	}
	value = blockIndicator.ReplaceAllString(strings.Join(strings.Fields(value), " "), "")
	if value == "" {
		return "", false
	}
	switch first := value[:1]; first {
	case "[", "{":
		opened := strings.Count(value, "[") + strings.Count(value, "{")
		return value, prose && opened == strings.Count(value, "]")+strings.Count(value, "}")
	case `"`, "'":
		if len(value) > 1 && strings.HasSuffix(value, first) {
			return value[1 : len(value)-1], prose
		}
		return value, prose && strings.Count(value, first) > 1
	}
	return value, true
}
