package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/guard"
	"github.com/knack/knack/internal/policy"
)

func checkPermissions(c *checker) {
	for _, p := range policy.Problems(c.skill, c.options.HostTools...) {
		p.Fix = "correct the entry, or remove it if no client that you use has such a tool"
		c.add(p)
	}
}

var (
	// toolName matches the names that are not also everyday words, and the others where "tool" follows.
	toolName = regexp.MustCompile("\\b(mcp__[\\w-]+__[\\w-]*[a-zA-Z0-9]|web_fetch|web_search|write_file|edit_file|render_report|WebFetch|WebSearch)\\b|" +
		"\\b(Bash|bash|Write|Edit)[`*]* tool\\b|(?:[Uu]se|[Cc]all|with) `(Bash|bash|Write|Edit)`")
	runsCommand = regexp.MustCompile("(^|[.*] )Run `[a-z.][^`]*[ /][^`]*`")
	negation    = regexp.MustCompile(`(?i)\b(not|never|no|without|instead|avoid|unavailable|cannot|users?|sub-?agents?)\b|n't`)
	saysRun     = regexp.MustCompile(`(?i)\b(run|execute)\b`)
	// simpleCommand matches one program with plain arguments, which a rule surely does or does not match.
	simpleCommand = regexp.MustCompile(`^[a-z][\w.-]*( [\w.=:@-]+)+$`)
)

// checkUndeclaredTools reports each tool that the instructions call for and the
// skill's boundary leaves out.
func checkUndeclaredTools(c *checker) {
	seen := map[string]bool{}
	for _, u := range append(c.namedTools(), c.commands()...) {
		if !seen[u.entry] && !c.declares(u.entry) && (u.entry != "bash" || !c.hasShell()) {
			seen[u.entry] = true
			c.report(c.skill.Path, u.line, "add "+u.entry+" to permissions in skill.yaml or to allowed-tools, or drop the step",
				"the instructions need %s, which the skill does not declare", u.entry)
		}
	}
}

// use is a line that needs a permission.
type use struct {
	line  int
	entry string
}

func (c *checker) namedTools() []use {
	var uses []use
	for _, l := range c.body.prose {
		// A skill that declares nothing has every built-in tool.
		if c.skill.Permissions == nil && !strings.Contains(l.text, "mcp__") ||
			!containsAny(l.text, "mcp__", "web_", "_file", "render_", "Web", " tool", "`Bash`", "`bash`", "`Write`", "`Edit`", "Run `") || negation.MatchString(l.text) {
			continue
		}
		for _, match := range toolName.FindAllStringSubmatch(l.text, -1) {
			uses = append(uses, use{l.number, strings.Replace(strings.Join(match[1:], ""), "Bash", "bash", 1)})
		}
		if runsCommand.MatchString(l.text) {
			uses = append(uses, use{l.number, "bash"})
		}
	}
	return uses
}

// commands returns what the shell blocks need: some shell at all, and a rule for
// each command that the text says to run.
func (c *checker) commands() []use {
	if c.skill.Permissions == nil {
		return nil
	}
	var uses []use
	shell := c.hasShell()
	for _, b := range c.body.blocks {
		if !b.isShell() || negation.MatchString(b.intro) || forPeople.MatchString(b.intro) {
			continue
		}
		uses = append(uses, use{b.number, "bash"})
		for _, l := range b.lines {
			if shell && saysRun.MatchString(b.intro) && simpleCommand.MatchString(l.text) && !c.declares("bash("+l.text+")") {
				uses = append(uses, use{l.number, "bash(" + strings.Fields(l.text)[0] + " *)"})
			}
		}
	}
	return uses
}

// boundary returns the permissions of the skill and of each that it composes.
func (c *checker) boundary() [][]string {
	all := [][]string{c.skill.Permissions}
	for _, entry := range c.skill.Composes {
		if s := c.find(entry); s != nil {
			all = append(all, s.Permissions)
		}
	}
	return all
}

func (c *checker) declares(entry string) bool {
	return slices.ContainsFunc(c.boundary(), func(permissions []string) bool {
		return len(policy.Widened(permissions, []string{entry})) == 0
	})
}

// hasShell reports whether the skill may run any command at all.
func (c *checker) hasShell() bool {
	return c.declares("scripts") || slices.ContainsFunc(slices.Concat(c.boundary()...), func(entry string) bool {
		rules, _ := policy.Parse(entry)
		return slices.ContainsFunc(rules, func(r policy.Rule) bool { return r.Tool == "bash" })
	})
}

func checkGuards(c *checker) {
	for _, p := range guard.Problems(c.skill) {
		p.Severity = c.rule.Severity
		c.add(p)
	}
}
