// Package shell holds the built-in bash tool.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/tool"
)

const description = "Run a bash command in the workspace, in a sandbox with no network unless granted. " +
	"Only workspace files outlast the call: not $TMPDIR, variables or background jobs."

type input struct {
	Command string `json:"command"`
}

// Tool returns the bash tool, which runs each command in box, within the scope of its call.
func Tool(box *sandbox.Sandbox) tool.Tool {
	return tool.New("bash", description, func(ctx context.Context, in input) (string, error) {
		s := scope.From(ctx)
		result, err := box.Run(ctx, s, sandbox.Command{Script: in.Command, MergeStderr: true})
		text := redact(describe(result), s.Secrets)
		switch {
		case err == nil && s.ForProgram && (result.ExitCode != 0 || result.Stopped != ""):
			return "", errors.New(text)
		case err == nil && s.ForProgram:
			return text, nil
		case err == nil:
			return cmp.Or(text, "[no output]"), nil
		case result.Stdout != "":
			return "", fmt.Errorf("%w; the output so far:\n%s", err, text)
		}
		return "", err
	})
}

func describe(result sandbox.Result) string {
	var lines []string
	if result.Stdout != "" {
		// Providers and databases refuse NUL and broken UTF-8.
		text := strings.ReplaceAll(strings.ToValidUTF8(result.Stdout, "\uFFFD"), "\x00", "\uFFFD")
		lines = append(lines, strings.TrimSuffix(text, "\n"))
	}
	if len(result.Blocked) > 0 {
		lines = append(lines, fmt.Sprintf("[network denied: %s; a skill must declare network:HOST and be granted it]", strings.Join(result.Blocked, ", ")))
	}
	if result.Stopped != "" {
		lines = append(lines, fmt.Sprintf("[killed: %s]", result.Stopped))
	} else if result.ExitCode != 0 {
		lines = append(lines, fmt.Sprintf("[exit code %d]", result.ExitCode))
	}
	return strings.Join(lines, "\n")
}

// redact replaces the secrets that a command printed, the longest first in case one holds another.
func redact(text string, secrets map[string]string) string {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return len(secrets[b]) - len(secrets[a]) }) {
		if value := strings.TrimSpace(secrets[name]); value != "" {
			pairs = append(pairs, value, "[secret "+name+"]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
