package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/knack/knack/internal/scope"
)

// Command is what to run, in the scope's workspace.
type Command struct {
	Script      string        // run by bash, unless Argv is set
	Argv        []string      // a program and its arguments
	Env         []string      // NAME=VALUE, added to the sandbox's few variables
	Stdin       string        // for Run
	MergeStderr bool          // write errors to Stdout, in order with the output
	Timeout     time.Duration // replaces the configured one
}

// Result is how a command ended. Output past the cap is cut from the middle,
// where a note states the cap.
type Result struct {
	Stdout, Stderr string
	ExitCode       int // 128 plus the number of a fatal signal
	TimedOut       bool
	Truncated      bool
	Stopped        string   // the limit that it was killed for, in words
	Blocked        []string // addresses that the proxy refused
}

// Run runs a command to its end, and leaves none of its processes behind. A
// command that fails or meets a limit is no error. One that cannot be started
// is, and so is the end of ctx, which comes with the output so far.
func (s *Sandbox) Run(ctx context.Context, sc scope.Scope, c Command) (Result, error) {
	if _, err := s.Check(ctx); err != nil {
		return Result{}, err
	}
	return s.backend.run(ctx, s.config, sc, c)
}

func (b backend) run(ctx context.Context, limits Config, sc scope.Scope, c Command) (Result, error) {
	j := newJob(ctx, limits, sc, c)
	if c.Stdin != "" {
		j.stdin = strings.NewReader(c.Stdin)
	}
	if err := j.start(b); err != nil {
		return Result{}, err
	}
	return j.wait()
}

// Process is a running command that the caller talks to. It must be closed.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser // not capped

	kill context.CancelCauseFunc
	wait func() (Result, error)
}

var errClosed = errors.New("it was closed")

// Start starts a command with pipes. Every limit but that on Stdout holds as in Run.
func (s *Sandbox) Start(ctx context.Context, sc scope.Scope, c Command) (*Process, error) {
	if _, err := s.Check(ctx); err != nil {
		return nil, err
	}
	stdin, toStdin, inErr := os.Pipe()
	fromStdout, stdout, outErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	j := newJob(ctx, s.config, sc, c)
	j.stdin, j.stdout = stdin, stdout
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = j.start(s.backend)
	}
	if err != nil {
		j.release()
		return nil, errors.Join(err, toStdin.Close(), fromStdout.Close())
	}
	p := &Process{Stdin: toStdin, Stdout: fromStdout, kill: j.kill, wait: sync.OnceValues(j.wait)}
	go p.wait() //nolint:errcheck // Wait returns it; this frees the job as soon as it ends
	return p, nil
}

// Wait waits for the process to end.
func (p *Process) Wait() (Result, error) { return p.wait() }

// Close kills the process and its descendants, waits for them and closes the pipes.
func (p *Process) Close() error {
	p.kill(errClosed)
	_, _ = p.wait()
	_ = p.Stdin.Close()
	_ = p.Stdout.Close()
	return nil
}
