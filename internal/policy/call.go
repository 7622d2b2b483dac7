package policy

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/scope"
)

// A call is a tool call, taken apart into what rules speak of.
type call struct {
	tool     string
	needs    []need
	unjudged string // the shell syntax that kept a command line from being taken apart
}

func readCall(tool string, arguments json.RawMessage, where scope.Scope) call {
	// Decoded as the tools decode them, so that both see the same values.
	var args struct{ Command, Path, URL string }
	arg := unknown
	switch readable := json.Unmarshal(arguments, &args) == nil; {
	case readable && tool == bash:
		return readCommandLine(args.Command, where)
	case readable && (tool == writeFile || tool == editFile):
		arg = workspacePath(where.Workspace, args.Path)
	case readable && tool == webFetch:
		if address, err := url.Parse(strings.TrimSpace(args.URL)); err == nil {
			arg = hostName(address.Hostname())
		}
	}
	return call{tool: tool, needs: []need{{tool: tool, arg: arg}}}
}

func hostName(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if strings.Contains(host, "*") || !hostForm.MatchString(host) {
		return unknown
	}
	return host
}

// workspacePath returns a path from the top of the workspace, or unknown if the
// file that it leads to may have another.
func workspacePath(workspace, name string) string {
	if slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "..") || strings.Contains(name, unknown) {
		return unknown
	}
	if relative, err := filepath.Rel(workspace, name); err == nil && filepath.IsAbs(name) {
		name = relative
	}
	if !filepath.IsLocal(name) {
		return unknown
	}
	name = filepath.Clean(name)
	for part := name; part != "."; part = filepath.Dir(part) {
		if info, err := os.Lstat(filepath.Join(workspace, part)); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return unknown
		}
	}
	return filepath.ToSlash(name)
}

// lacks returns the needs of a call that the rules do not allow. An unrestricted
// shell can write files in many ways, so its redirects need no rule of their own.
func (s ruleSet) lacks(c call) []need {
	if s.allows(need{tool: c.tool, arg: unknown}) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.needs), s.allows)
}

// programs returns the program of each command of the call.
func (c call) programs() []string {
	var programs []string
	for _, n := range c.needs {
		if n.tool == bash {
			program, _, _ := strings.Cut(n.arg, " ")
			programs = append(programs, program)
		}
	}
	return programs
}

var subcommand = regexp.MustCompile(`^[a-z][a-z-]*$`)

// rule proposes a rule that allows the need and its like.
func (n need) rule() Rule {
	switch {
	case n.tool == network && n.arg == unknown:
		return Rule{Tool: network, Pattern: "*"}
	case n.arg == unknown || n.tool == writeFile || n.tool == editFile:
		return Rule{Tool: n.tool}
	case n.tool != bash:
		return Rule{Tool: n.tool, Pattern: n.arg}
	}
	words := strings.Split(n.arg, " ")
	if len(words) > 1 && subcommand.MatchString(words[1]) {
		return Rule{Tool: bash, Pattern: words[0] + " " + words[1] + " *"}
	}
	return Rule{Tool: bash, Pattern: words[0] + " *"}
}

var plainText = strings.NewReplacer(unknown, "…", innerSpace, " ")

// String names the need for a model or a person.
func (n need) String() string {
	arg := n.arg
	if arg == unknown {
		arg = ""
	} else if runes := []rune(arg); len(runes) > 80 {
		arg = string(runes[:80]) + unknown
	}
	return Rule{Tool: n.tool, Pattern: plainText.Replace(arg)}.String()
}
