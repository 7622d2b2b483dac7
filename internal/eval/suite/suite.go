// Package suite reads a skill's evals, in any of the formats that people have,
// into one model.
package suite

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/knack/knack/skill"
)

// The limits of a suite.
const (
	MaxTrials = 1000 // of one case in one arm
	maxCases  = 5000 // trigger queries included
)

// Suite is everything that an evaluation runs. It needs nothing from the folder
// that it was read from, and survives a round trip through JSON.
type Suite struct {
	Cases     []Case    `json:"cases"`
	Triggers  []Trigger `json:"triggers"`
	Threshold float64   `json:"threshold,omitempty"` // 0 means the default
	// Command and ACP start the outside agents that the suite names.
	Command string   `json:"command,omitempty"`
	ACP     string   `json:"acp,omitempty"`
	Notes   []string `json:"-"` // settings that were read and have no effect
}

// Case is one job for the agent, and how to tell whether it was done.
type Case struct {
	Name    string   `json:"name"`
	Turns   []string `json:"turns"`
	Inputs  []File   `json:"inputs,omitempty"` // in the workspace from the start
	Graders []Grader `json:"graders"`
	// Support holds what the graders and the solution run. It enters the
	// workspace only after the agent has ended.
	Support  []File          `json:"support,omitempty"`
	Solution string          `json:"solution,omitempty"` // a shell command
	Expected json.RawMessage `json:"expected,omitempty"` // for the graders alone
	Metadata json.RawMessage `json:"metadata,omitempty"`

	// Zero means the default.
	PassScore float64       `json:"pass_score,omitempty"`
	Trials    int           `json:"trials,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
}

// Trigger is a request that should, or should not, load the skill.
type Trigger struct {
	Query  string `json:"query"`
	Should bool   `json:"should_trigger"`
}

// File is a file for a workspace. Unlike a [skill.File], its bytes survive JSON.
type File struct {
	Path       string `json:"path"`
	Data       []byte `json:"data"`
	Executable bool   `json:"executable,omitempty"`
}

// Write puts new files in a folder.
func Write(dir string, files []File) error {
	converted := make([]skill.File, len(files))
	for i, f := range files {
		converted[i] = skill.File{Path: f.Path, Data: string(f.Data), Executable: f.Executable}
	}
	return skill.WriteFiles(dir, converted)
}

// Empty reports whether there is nothing to run.
func (s *Suite) Empty() bool { return len(s.Cases)+len(s.Triggers) == 0 }

// Digest identifies everything in the suite that can change a result.
func (s *Suite) Digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(s) // its raw messages were themselves made by encoding/json
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Only returns the suite with the named cases alone, and no triggers.
func (s *Suite) Only(names []string) (*Suite, error) {
	var known []string
	only := *s
	only.Cases, only.Triggers = nil, nil
	for _, c := range s.Cases {
		known = append(known, c.Name)
		if slices.Contains(names, c.Name) {
			only.Cases = append(only.Cases, c)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("the suite has no case %q; it has: %s", name, strings.Join(known, ", "))
		}
	}
	return &only, nil
}
