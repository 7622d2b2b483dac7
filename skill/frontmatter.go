package skill

import (
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// document is a Markdown file cut at its front matter.
type document struct {
	opened, closed bool // whether the first and the second --- were found
	front          string
	frontLine      int
	body           string
	bodyLine       int
}

// splitDocument finds the front matter between two lines of ---. Blank lines
// and a comment, such as a licence header, may come before it.
func splitDocument(text string) document {
	doc := document{body: text, bodyLine: 1}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // lines that end in CR alone; offsets stay the same
	}
	start, end, number, comment := 0, 0, 0, false
	for line := range strings.Lines(text) {
		number++
		end += len(line)
		fence := strings.TrimRight(line, " \t\r\n") == "---"
		switch {
		case comment || !doc.opened && strings.HasPrefix(line, "<!--"):
			comment = !strings.Contains(line, "-->")
		case fence && doc.opened:
			doc.closed = true
			doc.front = strings.ToValidUTF8(text[start:end-len(line)], "\uFFFD")
			doc.body, doc.bodyLine = doc.body[end:], number+1
			return doc
		case fence:
			doc.opened, doc.frontLine, start = true, number+1, end
		case !doc.opened && strings.TrimSpace(line) != "":
			return doc
		}
	}
	return doc
}

var notProse = regexp.MustCompile(`^(#+(\s|$)|[-=*_]{3,}$|\||<.*>$|\[?!\[)`)

// firstParagraph returns a body's first run of prose, else its first heading.
func firstParagraph(body string) string {
	var words []string
	heading, fenced, comment := "", false, false
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		fence := isFence(line)
		fenced = fenced != fence
		comment = comment || strings.HasPrefix(line, "<!--")
		if !fence && !fenced && !comment && line != "" && !notProse.MatchString(line) {
			words = append(words, strings.Fields(strings.TrimPrefix(line, ">"))...)
			continue
		}
		if len(words) > 0 {
			break
		}
		if heading == "" && !fenced && strings.HasPrefix(line, "#") {
			heading = strings.TrimLeft(line, "# ")
		}
		comment = comment && !strings.Contains(line, "-->")
	}
	if len(words) > 0 {
		heading = strings.TrimPrefix(strings.Join(words, " "), "description: ")
	}
	runes := []rune(heading)
	return string(runes[:min(len(runes), maxDescriptionLength)])
}

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "~~~") || strings.HasPrefix(line, "```") && strings.Count(strings.TrimLeft(line, "`"), "`") == 0
}

// FrontMatter returns the keys of the main file's front matter as written, with
// values that encoding/json can marshal. It is never nil.
func (s *Skill) FrontMatter() map[string]any {
	budget := 2 * maxYAMLBytes
	return plainFields(s.frontFields(), &budget)
}

// Locate returns the path and line that set a key: in skill.yaml, else in the
// front matter. For a key that neither has, it is the main file's first line.
func (s *Skill) Locate(key string) (path string, line int) {
	if file, ok := s.manifest(); ok && key != "name" && key != "description" {
		fs, _ := new(report).readYAML("", file.Text(), 1)
		if f := fs.get(key); f.value != nil {
			return s.PathOf(file.Path), f.line
		}
	}
	return s.Path, max(s.frontFields().get(key).line, 1)
}

// frontFields parses the front matter again: few callers need it, and keeping
// it would double the memory of a large library's metadata.
func (s *Skill) frontFields() fields {
	doc := s.document()
	fs, _ := new(report).readYAML("", doc.front, doc.frontLine)
	return fs
}

func (s *Skill) document() document {
	main, _ := s.File(MainFile)
	return splitDocument(main.Text())
}

func plainFields(fs fields, budget *int) map[string]any {
	values := make(map[string]any, len(fs))
	for _, f := range fs {
		values[f.key] = plainValue(f.value, budget)
	}
	return values
}

// plainValue converts a node. The budget bounds what aliases can expand to.
func plainValue(node *yaml.Node, budget *int) any {
	node = resolve(node)
	if *budget -= 1 + len(node.Value) + len(node.Content); *budget < 0 {
		return nil
	}
	switch {
	case node.Kind == yaml.MappingNode:
		return plainFields(fieldsOf(node, 0), budget)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = plainValue(item, budget)
		}
		return items
	case node.Tag == "!!null":
		return nil
	case node.Tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case (node.Tag == "!!int" || node.Tag == "!!float") && json.Valid([]byte(node.Value)) && strings.Trim(node.Value, "0123456789.eE+-") == "":
		return json.Number(node.Value) // keeps 1.10 as written
	}
	return node.Value
}
