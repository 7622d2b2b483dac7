package policy

import (
	"fmt"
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

// Effective returns the permissions of some skills together, with the default
// tools for any that declares none.
func Effective(skills ...*skill.Skill) []string {
	all := []string{}
	for _, s := range skills {
		if all = append(all, s.Permissions...); s.Permissions == nil {
			all = append(all, defaultTools...)
		}
	}
	return all
}

// Conflicts says which of a skill's declared permissions the host denies, or has not granted.
func (p *Policy) Conflicts(s *skill.Skill) (conflicts []string) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	given := slices.Concat(p.defaults, p.grants[s.Name], p.exceptions[s.Name])
	declared, _ := parseAll(s.Permissions, s.Name)
	for _, rule := range declared {
		switch covers := func(other Rule) bool { return other.covers(rule) }; {
		case slices.ContainsFunc(p.deny, covers):
			conflicts = append(conflicts, fmt.Sprintf("it declares %s, which policy.deny refuses", rule))
		case rule.Privileged() && !slices.ContainsFunc(given, func(other Rule) bool { return covers(other) || rule.covers(other) }):
			conflicts = append(conflicts, fmt.Sprintf("it declares %s, which is not granted: add it to policy.grants.%s, or remove it", rule, s.Name))
		}
	}
	return conflicts
}

// Unused returns the built-in tools that a skill declares and that are not among those called.
func Unused(s *skill.Skill, called []string) (unused []string) {
	declared, _ := parseAll(s.Permissions, s.Name)
	for _, rule := range declared {
		if slices.Contains(defaultTools, rule.Tool) && !slices.ContainsFunc(called, rule.about) {
			unused = append(unused, rule.String())
		}
	}
	return unused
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
	report := func(key, message string) {
		path, line := s.Locate(key)
		if key == "permissions" && line == 1 && path == s.Path {
			path, line = s.Locate("allowed-tools")
		}
		problems = append(problems, skill.Problem{Path: path, Line: line, Severity: skill.Warning, Message: message})
	}
	for i, entry := range slices.Concat(s.Permissions, s.Disallowed) {
		key := "permissions"
		if i >= len(s.Permissions) {
			key = "disallowed-tools"
		}
		rules, err := Parse(entry)
		if err != nil {
			report(key, err.Error())
		}
		for _, rule := range rules {
			if complaint := rule.noCounterpart(hostTools); complaint != "" {
				report(key, complaint)
			} else if key == "disallowed-tools" && slices.Contains(alwaysAllowed, rule.Tool) {
				report(key, fmt.Sprintf("disallowing %q has no effect: %s is always allowed", entry, rule.Tool))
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
