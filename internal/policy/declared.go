package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knack/knack/internal/yamlfile"
	"github.com/knack/knack/skill"
)

// Widened returns the rules by which the permissions after go beyond those before.
// As in a skill, nil declares nothing and so stands for the default tools.
func Widened(before, after []string) []Rule {
	had := declaredRules(before)
	return declaredRules(after).where(func(rule Rule) bool {
		return !slices.Contains(alwaysAllowed, rule.Tool) &&
			!slices.ContainsFunc(had, func(old Rule) bool { return old.covers(rule) })
	})
}

func declaredRules(permissions []string) ruleSet {
	if permissions == nil {
		permissions = defaultTools
	}
	rules, _ := parseAll(permissions, "") // an entry that does not parse allows nothing
	return rules
}

// Privileged reports whether the rule counts only if the host grants it.
func (r Rule) Privileged() bool { return r.Tool != scripts && !slices.Contains(builtIn, r.Tool) }

// Problems reports the entries of a skill's permissions that are malformed, or
// that name neither a built-in tool, an MCP tool nor one of hostTools.
func Problems(s *skill.Skill, hostTools ...string) []skill.Problem {
	var problems []skill.Problem
	report := func(entry, message string) {
		path, line := locate(s, entry)
		problems = append(problems, skill.Problem{Path: path, Line: line, Severity: skill.Warning, Message: message})
	}
	for i, entry := range slices.Concat(s.Permissions, s.Disallowed) {
		rules, err := Parse(entry)
		if err != nil {
			report(entry, err.Error())
		}
		for _, rule := range rules {
			if complaint := rule.noCounterpart(hostTools); complaint != "" {
				report(entry, complaint)
			} else if i >= len(s.Permissions) && slices.Contains(alwaysAllowed, rule.Tool) {
				report(entry, fmt.Sprintf("disallowing %q has no effect: reading the workspace is always allowed", entry))
			}
		}
	}
	return problems
}

// noCounterpart complains of a rule that names no tool. MCP tools are known only
// while their server is up, so they pass.
func (r Rule) noCounterpart(hostTools []string) string {
	tools := slices.Concat(builtIn, hostTools)
	if isReach(r.Tool) || strings.HasPrefix(r.Tool, "mcp__") || slices.ContainsFunc(tools, r.about) {
		return ""
	}
	complaint := fmt.Sprintf("the tool %q has no counterpart here, so it is ignored unless the host adds a tool of that name", r.Tool)
	if near := yamlfile.Nearest(r.Tool, tools); near != "" {
		complaint += fmt.Sprintf("; did you mean %q?", near)
	}
	return complaint
}

// locate finds the line of a skill's files on which an entry is declared.
func locate(s *skill.Skill, entry string) (path string, line int) {
	for _, source := range [][2]string{{"skill.yaml", "permissions"}, {filepath.Base(s.Path), "allowed-tools"}} {
		i := slices.IndexFunc(s.Files, func(f skill.File) bool { return f.Path == source[0] })
		if i < 0 {
			continue
		}
		head, rest, _ := strings.Cut(s.Files[i].Data, source[1])
		if between, _, found := strings.Cut(rest, entry); found {
			return filepath.Join(filepath.Dir(s.Path), source[0]), 1 + strings.Count(head+between, "\n")
		}
	}
	return s.Path, 1
}
