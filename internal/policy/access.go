package policy

import (
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

// Caller is whoever makes a request. The zero value is the local user, whom no
// role limits.
type Caller struct {
	Name   string
	Role   string
	Groups []string
}

func (c Caller) local() bool { return c.Name == "" && c.Role == "" && len(c.Groups) == 0 }

// Access lists what a role or a group may use. A caller has what their role and
// their groups list. A role without a list has everything that no group lists.
type Access struct {
	// Skills holds names, in which * stands for any text, category:PATH and tag:NAME.
	Skills []string `json:"skills,omitzero" yaml:"skills"`
	Tools  List     `json:"tools,omitzero"  yaml:"tools"`
}

type access struct {
	Access
	rules ruleSet
}

func (r *configReader) access(key string, lists map[string]Access) map[string]access {
	all := map[string]access{}
	for name, list := range lists {
		rules := r.rules(key+"."+name+".tools", list.Tools, "")
		if slices.Contains(list.Tools, "*") { // a role only limits, so here it can mean everything
			rules = append(rules, Rule{Tool: network}, Rule{Tool: secret}, Rule{Tool: cli})
		}
		all[name] = access{list, rules}
	}
	return all
}

// MayUse reports whether a caller may see and use a skill.
func (p *Policy) MayUse(caller Caller, s *skill.Skill) bool {
	role := p.roles[caller.Role]
	if caller.local() || role.lists(s) {
		return true
	}
	reserved := false
	for name, group := range p.groups {
		if group.lists(s) {
			if slices.Contains(caller.Groups, name) {
				return true
			}
			reserved = true
		}
	}
	return role.Skills == nil && !reserved
}

func (a access) lists(s *skill.Skill) bool {
	return slices.ContainsFunc(a.Skills, func(pattern string) bool {
		if category, ok := strings.CutPrefix(pattern, "category:"); ok {
			return strings.HasPrefix(s.Category+"/", category+"/")
		}
		if tag, ok := strings.CutPrefix(pattern, "tag:"); ok {
			return slices.Contains(s.Tags, tag)
		}
		return wildcard(pattern, s.Name)
	})
}

// limits are the tools that one caller may use.
type limits struct {
	listed   ruleSet // by the caller's role and groups
	open     bool    // the role has no list
	reserved ruleSet // listed by other groups
}

func (p *Policy) limitsOf(caller Caller) limits {
	if caller.local() {
		return limits{open: true}
	}
	role := p.roles[caller.Role]
	l := limits{listed: slices.Clone(role.rules), open: role.Tools == nil}
	for name, group := range p.groups {
		if slices.Contains(caller.Groups, name) {
			l.listed = append(l.listed, group.rules...)
		} else {
			l.reserved = append(l.reserved, group.rules...)
		}
	}
	return l
}

// lacks returns the needs of a call that are closed to the caller.
func (l limits) lacks(c call) []need {
	return slices.DeleteFunc(l.listed.lacks(c), func(n need) bool { return l.open && !l.reserved.forbids(n) })
}

func (l limits) offers(tool string) bool {
	return l.listed.mentions(tool) || l.open && !l.reserved.allows(need{tool: tool, arg: unknown})
}
