// Package skill reads Agent Skills folders. It is the one parser that the
// runtime and every check share.
package skill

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
}

// Library is the skills of one or more folders at one moment.
type Library struct {
	Skills   []*Skill // sorted by name; no two share one
	Problems []Problem
	Examples map[string][]string // from routing.json, by skill name
	None     []string            // from routing.json: requests that need no skill
}
