// Package outside runs a case on an agent other than knack's own: any command,
// or one that speaks the Agent Client Protocol.
package outside

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/skill"
)

// skillFolders are where coding agents look for a project's skills.
var skillFolders = []string{".agents/skills", ".claude/skills"}

// Agent is a program that runs in the sandbox, with an empty home folder.
type Agent struct {
	Command  string // run by bash
	ACP      bool
	Hosts    []string          // that it may reach
	Env      map[string]string `json:"-"`
	Readable []string          // further paths that it may read
}

var word = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s;|&<>()'"]+`)

// New returns the agent that a command starts. The command runs in a workspace,
// so each file that it names here is given its full path, and made readable.
func New(command string, acp bool) (*Agent, error) {
	if strings.TrimSpace(command) == "" {
		return nil, errors.New("the agent has no command")
	}
	a := &Agent{ACP: acp, Env: map[string]string{}}
	a.Command = word.ReplaceAllStringFunc(command, func(text string) string {
		name := strings.Trim(text, `'"`)
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() || !strings.ContainsAny(name, "./") {
			return text
		}
		if name, err = a.AllowReading(name); err != nil {
			return text
		}
		return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	})
	return a, nil
}

// AllowReading grants a file or folder, and returns its real path.
func (a *Agent) AllowReading(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		a.Readable = append(a.Readable, path)
	}
	return path, err
}

// Identity returns what decides the agent's behaviour, as far as that can be
// seen: its settings, and the size and time of each file that it was given.
func (a *Agent) Identity() any {
	parts := []any{a, a.Env}
	for _, path := range a.Readable {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			parts = append(parts, info.Size(), info.ModTime())
		}
	}
	return parts
}

// Job is one trial for an agent.
type Job struct {
	Sandbox   *sandbox.Sandbox
	Workspace string
	Skills    []*skill.Skill // installed in the workspace, without their evals
	Turns     []string
	Timeout   time.Duration
}

// Run plays a job's turns. The attempt holds what happened before any error.
func (a *Agent) Run(ctx context.Context, job Job) (grade.Attempt, error) {
	for _, s := range job.Skills {
		for _, folder := range skillFolders {
			if err := skill.WriteFiles(filepath.Join(job.Workspace, folder, s.Name), s.AgentFiles()); err != nil {
				return grade.Attempt{}, err
			}
		}
	}
	place := scope.Scope{Workspace: job.Workspace, Hosts: a.Hosts, Secrets: a.Env, Readable: a.Readable}
	play := a.pipe
	if a.ACP {
		play = a.converse
	}
	attempt, err := play(ctx, job, place)
	if err != nil {
		err = fmt.Errorf("the agent failed: %w", err)
	}
	return attempt, err
}

// pipe starts the command once for each turn. It reads the request on its
// standard input, after the conversation so far, and prints its answer.
func (a *Agent) pipe(ctx context.Context, job Job, place scope.Scope) (grade.Attempt, error) {
	attempt := grade.Attempt{Opaque: true}
	var earlier string
	for _, turn := range job.Turns {
		input := turn
		if earlier != "" {
			input = earlier + "User: " + turn
		}
		attempt.Steps = append(attempt.Steps, grade.Step{Kind: grade.User, Text: turn})
		output, err := grade.Run(ctx, job.Sandbox, place, sandbox.Command{Script: a.Command, Stdin: input, Timeout: job.Timeout})
		attempt.Answer = strings.TrimSpace(output)
		attempt.Steps = append(attempt.Steps, grade.Step{Kind: grade.Assistant, Text: attempt.Answer})
		if err != nil {
			return attempt, err
		}
		earlier += fmt.Sprintf("User: %s\n\nAssistant: %s\n\n", turn, attempt.Answer)
	}
	return attempt, nil
}
