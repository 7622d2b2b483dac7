package grade

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
)

const commandTimeout = 2 * time.Minute

// command runs a grader under skillgrade's contract, except that one which
// breaks has given no score: the skill is not blamed for it.
func (g *grading) command(ctx context.Context, grader suite.Grader) (finding, error) {
	input, err := json.Marshal(map[string]any{
		"task": g.of.Name, "trial": g.trial, "expected": g.of.Expected, "metadata": g.of.Metadata,
	})
	if err := cmp.Or(err, Stage(g.dir, g.of.Support)); err != nil {
		return finding{}, err
	}
	place := scope.Scope{Workspace: g.dir}
	if grader.Setup != "" {
		if _, err := Run(ctx, g.Sandbox, place, sandbox.Command{Script: grader.Setup, Timeout: commandTimeout}); err != nil {
			return finding{}, fmt.Errorf("setup: %w", err)
		}
	}
	output, err := Run(ctx, g.Sandbox, place, sandbox.Command{
		Script: grader.Text, Stdin: g.attempt.Answer, Env: []string{"SKILLGRADE_INPUT=" + string(input)}, Timeout: commandTimeout,
	})
	if err != nil {
		return finding{}, err
	}
	return parseScore(output)
}

// Run returns the output of a command that must succeed.
func Run(ctx context.Context, box *sandbox.Sandbox, place scope.Scope, command sandbox.Command) (string, error) {
	result, err := box.Run(ctx, place, command)
	return result.Stdout, cmp.Or(err, Failure(result))
}

// Failure explains a command that did not succeed, and is nil for one that did.
func Failure(result sandbox.Result) error {
	if result.ExitCode == 0 && result.Stopped == "" {
		return nil
	}
	cause := cmp.Or(result.Stopped, fmt.Sprint("it exited with code ", result.ExitCode))
	if len(result.Blocked) > 0 {
		cause += fmt.Sprintf(" (the sandbox blocked %s)", strings.Join(result.Blocked, ", "))
	}
	if said := strings.TrimSpace(cmp.Or(result.Stderr, result.Stdout)); said != "" {
		cause += ": " + clip.Middle(said, maxDetails/2)
	}
	return errors.New(cause)
}

// Stage puts the graders' files in a workspace, in place of anything that the
// agent left under their names.
func Stage(workspace string, files []suite.File) error {
	if len(files) == 0 {
		return nil
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		for name := file.Path; name != "." && name != "/"; name = path.Dir(name) {
			info, err := root.Lstat(name)
			if err == nil && (name == file.Path || !info.IsDir()) {
				if err := root.RemoveAll(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
	}
	return suite.Write(workspace, files)
}

// parseScore reads the last JSON object with a score. What comes before it may
// be logging, or the agent's own text.
func parseScore(output string) (finding, error) {
	type scored struct {
		Score   json.Number
		Details any
		Checks  []struct {
			Name, Message string
			Passed        bool
		}
	}
	var last scored
	for rest := output; strings.Contains(rest, "{"); {
		rest = rest[strings.Index(rest, "{"):]
		var object scored
		decoder := json.NewDecoder(strings.NewReader(rest))
		err := decoder.Decode(&object)
		skip := decoder.InputOffset()
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			skip = syntax.Offset - 1
		} else if skip == 0 {
			skip = int64(len(rest))
		}
		if err != nil || object.Score != "" {
			last = object // a broken object after a good one leaves no score
		}
		rest = rest[max(skip, 1):]
	}
	score, err := last.Score.Float64()
	if err != nil {
		return finding{}, fmt.Errorf(`it must print JSON such as {"score": 1}, and printed %q`, clip.Middle(output, 500))
	}
	var lines []string
	if last.Details != nil {
		lines = append(lines, fmt.Sprint(last.Details))
	}
	for _, check := range last.Checks {
		lines = append(lines, fmt.Sprintf("%s %s: %s", check.Name, OutcomeOf(check.Passed), check.Message))
	}
	return finding{score: min(max(score, 0), 1), details: strings.Join(lines, "\n")}, nil
}
