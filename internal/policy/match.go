package policy

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A need is one thing that a call does: a command that it runs, a path that it
// writes, a host that it reaches, or just the use of a tool.
type need struct {
	tool string
	arg  string
	// skillDirs says where the active skills' files are, for commands.
	skillDirs map[string]string
}

// Marks in a need's arg. Commands that contain them are never judged.
const (
	unknown    = "\x01" // text that is not known until the call runs
	innerSpace = "\x02" // a space within one word of a command
)

type ruleSet []Rule

// allows reports whether a rule is sure to match the need.
func (s ruleSet) allows(n need) bool {
	return slices.ContainsFunc(s, func(r Rule) bool { return r.allows(n) })
}

// forbids reports whether a rule, read as a denial, might match the need.
func (s ruleSet) forbids(n need) bool {
	return slices.ContainsFunc(s, func(r Rule) bool { return r.forbids(n) })
}

// mentions reports whether a rule is about at least some uses of a tool.
func (s ruleSet) mentions(tool string) bool {
	return slices.ContainsFunc(s, func(r Rule) bool { return r.about(tool) })
}

func (s ruleSet) where(keep func(Rule) bool) ruleSet {
	return slices.DeleteFunc(slices.Clone(s), func(r Rule) bool { return !keep(r) })
}

func (r Rule) about(tool string) bool {
	switch {
	case isReach(tool) || isReach(r.Tool):
		return r.Tool == tool
	case r.Tool == scripts:
		return tool == bash
	case r.Tool == writeFile && tool == editFile:
		return true
	}
	return wildcard(r.Tool, tool)
}

// whole reports whether the rule covers every use of its tool.
func (r Rule) whole() bool { return r.Pattern == "" && r.Tool != scripts }

func (r Rule) allows(n need) bool {
	switch {
	case !r.about(n.tool):
		return false
	case r.whole():
		return true
	case n.arg == unknown:
		return false
	case n.tool == bash:
		return r.allowsCommand(n)
	case n.tool == writeFile || n.tool == editFile:
		return doublestar.MatchUnvalidated(r.Pattern, n.arg)
	}
	return wildcard(r.Pattern, n.arg)
}

func (r Rule) forbids(n need) bool {
	switch {
	case !r.about(n.tool):
		return false
	case n.arg == unknown || r.allows(n):
		return true
	case n.tool == bash:
		return r.Tool == bash && mightRun(commandPattern(r.Pattern), n.arg)
	case n.tool == writeFile || n.tool == editFile:
		// Some file systems ignore case, and a bare name is denied in every folder.
		return doublestar.MatchUnvalidated("**/"+strings.ToLower(r.Pattern), strings.ToLower(n.arg))
	}
	return wildcard(n.arg, r.Pattern) // a granted *.example.com holds a denied host
}

var (
	skillDirNames = regexp.MustCompile(`\$\{?(CLAUDE_)?SKILL_DIR\}?|\{baseDir\}`)
	quoted        = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	interpreters  = []string{"", "python ", "python3 ", "node ", "bash ", "sh ", "ruby ", "perl ", "uv run "}
)

func (r Rule) allowsCommand(n need) bool {
	dir := strings.ReplaceAll(filepath.ToSlash(n.skillDirs[r.skill]), " ", innerSpace)
	if r.Tool == scripts {
		return dir != "" && slices.ContainsFunc(interpreters, func(program string) bool {
			return strings.HasPrefix(n.arg, program+dir+"/")
		})
	}
	pattern := commandPattern(r.Pattern)
	if dir == "" {
		return matchCommand(pattern, n.arg)
	}
	// Authors name their files from the skill's folder, with a placeholder or without.
	return matchCommand(skillDirNames.ReplaceAllLiteralString(pattern, dir), n.arg) ||
		matchCommand(pattern, strings.ReplaceAll(n.arg, dir+"/", "")) ||
		matchCommand(pattern, strings.ReplaceAll(n.arg, dir+"/", "./"))
}

// commandPattern writes a pattern's words as those of a need are written.
func commandPattern(pattern string) string {
	unquoted := quoted.ReplaceAllStringFunc(pattern, func(word string) string {
		return strings.ReplaceAll(word[1:len(word)-1], " ", innerSpace)
	})
	return strings.Join(strings.Fields(unquoted), " ")
}

// matchCommand lets "git diff *" match "git diff" too.
func matchCommand(pattern, command string) bool {
	return wildcard(pattern, command) || wildcard(strings.TrimSuffix(pattern, " *"), command)
}

// launchers run the command that is in their arguments.
var launchers = []string{
	"bash", "sh", "zsh", "eval", "exec", "command", "builtin", "env", "sudo", "xargs", "find", "nohup", "nice", "timeout",
}

// mightRun reports whether a command could turn out to match a denied pattern.
func mightRun(pattern, command string) bool {
	words := strings.Fields(strings.ReplaceAll(command, innerSpace, " "))
	fixed, _, _ := strings.Cut(pattern, "*")
	for i, word := range words {
		rest := strings.Join(append([]string{path.Base(word)}, words[i+1:]...), " ")
		known, _, open := strings.Cut(rest, unknown)
		if matchCommand(pattern, rest) || open && (strings.HasPrefix(fixed, known) || strings.HasPrefix(known, fixed)) {
			return true
		}
		if !slices.Contains(launchers, path.Base(words[0])) {
			break
		}
	}
	return false
}

// wildcard matches text against a pattern in which * stands for any text.
func wildcard(pattern, text string) bool {
	head, rest, open := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !open {
		return ok && text == ""
	}
	for {
		if head, rest, open = strings.Cut(rest, "*"); !open {
			return strings.HasSuffix(text, head)
		}
		if _, text, ok = strings.Cut(text, head); !ok {
			return false
		}
	}
}

// covers reports whether the rule is sure to allow all that another allows.
func (r Rule) covers(other Rule) bool {
	switch {
	case other.Tool == scripts:
		return r.Tool == scripts || r.about(bash) && r.whole()
	case !r.about(other.Tool):
		return false
	case r.whole() || other.whole():
		return r.whole()
	case other.Tool == writeFile || other.Tool == editFile:
		folder, recursive := strings.CutSuffix(r.Pattern, "/**")
		return r.Pattern == other.Pattern || recursive && strings.HasPrefix(other.Pattern, folder+"/") ||
			!strings.ContainsAny(other.Pattern, `*?[{\`) && r.allows(need{tool: other.Tool, arg: other.Pattern})
	}
	// The other rule's stars are matched as text, and only a star matches them.
	return r.allows(need{tool: other.Tool, arg: commandPattern(other.Pattern)})
}
