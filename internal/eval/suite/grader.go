package suite

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Type names a kind of grader.
type Type string

// The types of grader. The first two give a score; each of the rest is a check
// that must hold.
const (
	Command Type = "deterministic"
	Rubric  Type = "llm_rubric"

	Assertion   Type = "assertion"
	Contains    Type = "contains"
	NotContains Type = "not_contains"
	Regex       Type = "regex"
	NotRegex    Type = "not_regex"
	FileExists  Type = "file_exists"
	FileAbsent  Type = "file_absent"
	ToolUsed    Type = "tool_used"
	ToolNotUsed Type = "tool_not_used"
	ToolOrder   Type = "tool_order"

	OutputSchema    Type = "output-schema"
	CitationQuality Type = "citation-quality"
	ArtifactFormat  Type = "artifact-format"
)

// Grader is one test of a trial.
type Grader struct {
	Type   Type    `json:"type"`
	Weight float64 `json:"weight,omitempty"`
	// Text is the command, rubric, assertion, text to look for, or schema.
	Text    string   `json:"text,omitempty"`
	Setup   string   `json:"setup,omitempty"`
	Model   string   `json:"model,omitempty"`   // PROVIDER/NAME of the judge
	Pattern string   `json:"pattern,omitempty"` // a regular expression
	Path    string   `json:"path,omitempty"`    // a glob of files, to check in place of the answer
	Tools   []string `json:"tools,omitempty"`
	Max     int      `json:"max,omitempty"` // calls of the tool
}

// Scored reports whether the grader's score enters the weighted mean.
func (g Grader) Scored() bool { return g.Type == Command || g.Type == Rubric }

// graderSpec is a grader as eval.yaml has it.
type graderSpec struct {
	Type     Type     `yaml:"type"`
	Weight   *float64 `yaml:"weight"`
	Setup    string   `yaml:"setup"`
	Run      string   `yaml:"run"`
	Rubric   string   `yaml:"rubric"`
	Model    string   `yaml:"model"`
	Provider string   `yaml:"provider"`
	Text     string   `yaml:"text"`
	Pattern  string   `yaml:"pattern"`
	Path     string   `yaml:"path"`
	Tool     string   `yaml:"tool"`
	Tools    []string `yaml:"tools"`
	Max      int      `yaml:"max"`
}

// graderKeys lists the key that each type needs, and then the others that it takes.
var graderKeys = map[Type][]string{
	Command:     {"run", "weight", "setup"},
	Rubric:      {"rubric", "weight", "setup", "model", "provider"},
	Assertion:   {"text", "model", "provider"},
	Contains:    {"text", "path"},
	NotContains: {"text", "path"},
	Regex:       {"pattern", "path"},
	NotRegex:    {"pattern", "path"},
	FileExists:  {"path"},
	FileAbsent:  {"path"},
	ToolUsed:    {"tool", "pattern", "max"},
	ToolNotUsed: {"tool", "pattern"},
	ToolOrder:   {"tools"},

	OutputSchema:    {"type"},
	CitationQuality: {"type"},
	ArtifactFormat:  {"type"},
}

func (g graderSpec) check() error {
	keys, known := graderKeys[g.Type]
	if !known {
		return fmt.Errorf("unknown grader type %q; the types are %s", g.Type, slices.Sorted(maps.Keys(graderKeys)))
	}
	given := map[string]bool{
		"weight": g.Weight != nil, "setup": g.Setup != "", "run": !blank(g.Run), "rubric": !blank(g.Rubric),
		"model": g.Model != "", "provider": g.Provider != "", "text": g.Text != "", "pattern": g.Pattern != "",
		"path": g.Path != "", "tool": g.Tool != "", "tools": len(g.Tools) > 0, "max": g.Max != 0,
	}
	if needed := keys[0]; needed != "type" && !given[needed] {
		return fmt.Errorf("a %s grader needs %q", g.Type, needed)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] && !slices.Contains(keys, key) {
			return fmt.Errorf("a %s grader takes no %q", g.Type, key)
		}
	}
	if g.Max < 0 || g.Weight != nil && (!(*g.Weight >= 0) || math.IsInf(*g.Weight, 0)) {
		return fmt.Errorf("weight and max must be numbers from 0 up")
	}
	if _, err := path.Match(g.Path, ""); err != nil || g.Path != "" && !isLocal(g.Path) {
		return fmt.Errorf("%q is not a path or a glob inside the workspace", g.Path)
	}
	_, err := regexp.Compile(g.Pattern)
	return err
}

func (r *reader) grader(spec graderSpec, inherited taskSettings) (Grader, error) {
	if err := spec.check(); err != nil {
		return Grader{}, err
	}
	g := Grader{Type: spec.Type, Text: spec.Text, Pattern: spec.Pattern, Tools: spec.Tools, Max: spec.Max}
	if spec.Path != "" {
		g.Path = clean(spec.Path)
	}
	if g.Scored() {
		g.Weight = *cmp.Or(spec.Weight, new(1.0))
	}
	var err error
	switch g.Type {
	case Command:
		g.Text, g.Setup = r.command(spec.Run), spec.Setup
	case Rubric, Assertion:
		g.Model = r.judge(cmp.Or(spec.Provider, inherited.GraderProvider), cmp.Or(spec.Model, inherited.GraderModel))
		g.Text, err = r.textOrFile(cmp.Or(spec.Rubric, spec.Text))
	case ToolUsed, ToolNotUsed:
		g.Tools = []string{spec.Tool}
	case OutputSchema, CitationQuality, ArtifactFormat:
		return r.namedCheck(string(g.Type))
	}
	return g, err
}

// judge returns the full name of the model that a suite asks for, if it has one.
func (r *reader) judge(provider, name string) string {
	switch {
	case name != "" && provider != "":
		return provider + "/" + name
	case name == "" || strings.Contains(name, "/"):
		return name
	}
	r.ignore("the judge "+name, "write it as PROVIDER/NAME")
	return ""
}

func (r *reader) namedCheck(name string) (Grader, error) {
	switch check := Type(name); check {
	case CitationQuality, ArtifactFormat:
		return Grader{Type: check}, nil
	case OutputSchema:
		schema, found := r.subject.File(r.subject.OutputSchema)
		if !found {
			return Grader{}, fmt.Errorf("the check %s needs an output_schema in skill.yaml", name)
		}
		return Grader{Type: check, Text: schema.Text()}, nil
	}
	return Grader{}, fmt.Errorf("unknown check %q; the checks are %s, %s and %s", name, OutputSchema, CitationQuality, ArtifactFormat)
}
