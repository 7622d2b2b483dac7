// Package guard checks a model's work with code. Chat answers and a flow's
// verifier steps go through the same checks.
package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

// The guards that a skill can name.
const (
	FiguresFromTools = "figures-from-tools"
	RequiresTool     = "requires-tool:" // followed by the tool's name
)

// Evidence is what an answer may rest on.
type Evidence struct {
	Sources []string // what the user said, and what tools returned
	Tools   []string // those that ran without an error
}

// Validate reports a name that is no guard.
func Validate(name string) error {
	if tool, ok := strings.CutPrefix(name, RequiresTool); name == FiguresFromTools || ok && strings.TrimSpace(tool) != "" {
		return nil
	}
	return fmt.Errorf("%q is no guard; those are %s and %sNAME", name, FiguresFromTools, RequiresTool)
}

// Problems reports the guards of a skill that do not exist. Such a skill is not run.
func Problems(s *skill.Skill) (problems []skill.Problem) {
	for _, name := range s.Guards {
		if err := Validate(name); err != nil {
			path, line := s.Locate("guards")
			problems = append(problems, skill.Problem{Path: path, Line: line, Severity: skill.Warning, Message: err.Error(), Fix: "the skill cannot run until this is mended"})
		}
	}
	return problems
}

// Check returns what a guard finds wrong with an answer, or "".
func Check(name, answer string, evidence Evidence) string {
	if tool, ok := strings.CutPrefix(name, RequiresTool); ok {
		if tool = strings.TrimSpace(tool); !slices.Contains(evidence.Tools, tool) {
			return fmt.Sprintf("The answer must rest on the tool %s, which has not been used. Call it first.", tool)
		}
	} else if loose := unsourced(answer, evidence.Sources); len(loose) > 0 {
		return fmt.Sprintf("These figures are in no tool result, and the user did not give them: %s. Look them up, work them out with a tool, or leave them out.",
			strings.Join(loose[:min(len(loose), 20)], ", "))
	}
	return ""
}
