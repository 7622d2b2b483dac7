// Package skill reads Agent Skills folders. It is the one parser that the
// runtime and every check share.
package skill

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Skill is one version of a skill, with all of its bytes. It never changes
// after it is read, so it can be shared freely.
type Skill struct {
	Name        string
	Title       string // a display name; may be empty
	Description string
	WhenToUse   string
	Version     string // as the author wrote it; may be empty
	Digest      string // the hash of Files
	Path        string // where the main file was read from
	Body        string // the instructions, without front matter
	BodyLine    int    // the line of the main file on which Body starts
	Files       []File // sorted by path, the main file included

	Owners   []string
	Category string // a path such as research/evidence
	Tags     []string

	// Permissions holds skill.yaml's permissions, else the entries of
	// allowed-tools, as written. It is nil when the skill declares neither, and
	// empty when it declares that it needs nothing.
	Permissions []string
	Disallowed  []string // the entries of disallowed-tools
	Composes    []string // skills that this one may hand over to

	Examples    []string // requests that should reach this skill
	NotExamples []string // requests that should not

	ExplicitOnly bool // only a person may invoke it: it is in no catalog
	ModelOnly    bool // only the model may invoke it
	Fork         bool // context: fork

	Guards       []string
	InputSchema  string // a path among Files
	OutputSchema string
	Checks       []string // named checks, run on every eval case

	Warnings []Problem // what was odd in its files, without keeping it from loading

	arguments      []string // the names of positional arguments
	takesArguments bool     // it has arguments or argument-hint
}

// File returns the file at a path relative to the skill's folder, eval files
// included. Letter case counts only where two files differ by nothing else.
func (s *Skill) File(name string) (File, bool) {
	return findFile(s.Files, path.Clean(strings.ReplaceAll(name, `\`, "/")))
}

func findFile(files []File, name string) (File, bool) {
	i := slices.IndexFunc(files, func(f File) bool { return f.Path == name })
	if i < 0 {
		i = slices.IndexFunc(files, func(f File) bool { return strings.EqualFold(f.Path, name) })
	}
	if i < 0 {
		return File{}, false
	}
	return files[i], true
}

// File is one file of a skill.
type File struct {
	Path       string // relative to the skill's folder, with forward slashes
	Data       string
	Executable bool
}

// Severity says whether a problem kept a skill from loading.
type Severity string

// The severities of a problem.
const (
	Error   Severity = "error" // the file could not be read as a skill
	Warning Severity = "warning"
)

// Problem is something wrong with a file.
type Problem struct {
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
}

// String returns the problem as "path:line: severity: message; fix".
func (p Problem) String() string {
	text := fmt.Sprintf("%s:%d: %s: %s", p.Path, p.Line, p.Severity, p.Message)
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return text
}

// report collects problems. One that concerns a whole file is put on line 1.
type report []Problem

func (r *report) warn(path string, line int, message, fix string) {
	*r = append(*r, Problem{Path: path, Line: max(line, 1), Severity: Warning, Message: message, Fix: fix})
}

func (r *report) fail(path string, line int, message, fix string) {
	*r = append(*r, Problem{Path: path, Line: max(line, 1), Severity: Error, Message: message, Fix: fix})
}

func (r report) failed() bool {
	return slices.ContainsFunc(r, func(p Problem) bool { return p.Severity == Error })
}

// Library is the skills of one or more folders at one moment.
type Library struct {
	Skills   []*Skill // sorted by name; no two share one
	Shadowed []*Skill // those that lost a clash of names
	Problems []Problem
	Examples map[string][]string // from routing.json, by skill name
	None     []string            // from routing.json: requests that need no skill
}

// Find returns the skill with exactly this name, or nil.
func (l *Library) Find(name string) *Skill {
	i, found := slices.BinarySearchFunc(l.Skills, name, func(s *Skill, name string) int {
		return cmp.Compare(s.Name, name)
	})
	if !found {
		return nil
	}
	return l.Skills[i]
}
