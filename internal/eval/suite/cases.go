package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// labels are keys that describe a file or an entry and change no result.
type labels struct {
	Schema        any `yaml:"$schema"`
	SchemaVersion any `yaml:"schema_version"`
	Version       any `yaml:"version"`
	Skill         any `yaml:"skill"`
	SkillName     any `yaml:"skill_name"`
	Description   any `yaml:"description"`
	Category      any `yaml:"category"`
	Tags          any `yaml:"tags"`
	Note          any `yaml:"note"`
	Notes         any `yaml:"notes"`
	Reason        any `yaml:"reason"`
	Metadata      any `yaml:"metadata"`
}

// request holds the spellings of what the user says.
type request struct {
	Prompt  string `yaml:"prompt"`
	Query   string `yaml:"query"`
	Request string `yaml:"request"`
	Input   any    `yaml:"input"` // text, or an object for a skill with an input schema
}

func (q request) text() (string, error) {
	input, err := asText(q.Input)
	return cmp.Or(q.Prompt, q.Query, q.Request, input), err
}

func asText(value any) (string, error) {
	if text, ok := value.(string); ok || value == nil {
		return text, nil
	}
	data, err := json.Marshal(value)
	return string(data), err
}

// caseSpec is an entry of evals.json or golden-cases.json.
type caseSpec struct {
	ID             string   `yaml:"id"`
	Name           string   `yaml:"name"`
	Request        request  `yaml:",inline"`
	Turns          []string `yaml:"turns"`
	Files          []string `yaml:"files"`
	ExpectedOutput any      `yaml:"expected_output"`
	Expected       any      `yaml:"expected"`
	Assertions     []string `yaml:"assertions"`
	Expectations   []string `yaml:"expectations"`
	MustContain    []string `yaml:"must_contain"`
	MustNotContain []string `yaml:"must_not_contain"`
	Labels         labels   `yaml:",inline"`
}

func (r *reader) readCases(top *yaml.Node) error {
	var file struct {
		Evals  []yaml.Node `yaml:"evals"`
		Cases  []yaml.Node `yaml:"cases"`
		Labels labels      `yaml:",inline"`
	}
	if err := r.decodeList(top, &file.Cases, &file); err != nil {
		return err
	}
	return each(r, append(file.Evals, file.Cases...), r.addCaseSpec)
}

// decodeList reads a file that is a bare list, or an object that holds lists.
func (r *reader) decodeList(top *yaml.Node, list *[]yaml.Node, object any) error {
	if top.Kind == yaml.SequenceNode {
		return r.decode(top, list)
	}
	return r.decode(top, object)
}

func (r *reader) addCaseSpec(spec caseSpec) error {
	c := Case{Name: r.nameOf(spec), Turns: spec.Turns}
	first, err := spec.Request.text()
	if first != "" {
		c.Turns = append([]string{first}, c.Turns...)
	}
	if spec.Expected == nil && spec.ExpectedOutput != "" {
		spec.Expected = spec.ExpectedOutput
	}
	if err := cmp.Or(err, toJSON(&c.Expected, spec.Expected), r.addFiles(&c, spec.Files)); err != nil {
		return err
	}
	add := func(check Type, texts ...string) {
		for _, text := range texts {
			c.Graders = append(c.Graders, Grader{Type: check, Text: text})
		}
	}
	add(Contains, spec.MustContain...)
	add(NotContains, spec.MustNotContain...)
	add(Assertion, slices.Concat(spec.Assertions, spec.Expectations)...)
	if slices.ContainsFunc(c.Graders, func(g Grader) bool { return blank(g.Text) }) {
		return errors.New("an assertion is empty")
	}
	if len(c.Graders) == 0 && c.Expected != nil {
		add(Assertion, "The result agrees in substance with the expected output.")
	}
	return r.addCase(c)
}

// nameOf names a case. Ids that are numbers are unique only within their file.
func (r *reader) nameOf(spec caseSpec) string {
	name := cmp.Or(spec.Name, spec.ID, fmt.Sprint(len(r.suite.Cases)+1))
	switch {
	case strings.Trim(name, "0123456789.") != "":
		return name
	case strings.Contains(strings.ToLower(r.file), "golden"):
		return "golden-" + name
	}
	return "eval-" + name
}

// addFiles puts each file where the request looks for it, or else tells the agent where it is.
func (r *reader) addFiles(c *Case, files []string) error {
	request := strings.Join(c.Turns, "\n")
	var unnamed []string
	for _, file := range files {
		dest := clean(file)
		for strings.Contains(dest, "/") && !strings.Contains(request, dest) && !has(c.Inputs, path.Base(dest)) {
			_, dest, _ = strings.Cut(dest, "/")
		}
		if err := r.addInput(c, file, dest, false); err != nil {
			return err
		}
		if !strings.Contains(request, dest) {
			unnamed = append(unnamed, dest)
		}
	}
	if len(unnamed) > 0 && len(c.Turns) > 0 {
		c.Turns[0] += "\n\nFiles in the workspace: " + strings.Join(unnamed, ", ")
	}
	return nil
}
