package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/knack/knack/internal/scope"
)

const (
	// waitDelay bounds the wait for a killed process, and for a pipe that something still holds.
	waitDelay     = 2 * time.Second
	watchInterval = 100 * time.Millisecond
	maxScriptSize = 128<<10 - 1 // what Linux allows one argument
)

// job is one command on its way through a backend.
type job struct {
	Command
	scope  scope.Scope
	limits Config
	mounts []mount
	proxy  *proxy // nil if no host can be reached

	stdin      io.Reader
	stdout     io.Writer
	out, errs  *capture
	caller     context.Context
	ctx        context.Context // ends when the job must die; its cause says why
	kill       context.CancelCauseFunc
	cmd        *exec.Cmd
	cleanups   []func()
	errTimeout error
}

func newJob(ctx context.Context, limits Config, sc scope.Scope, c Command) *job {
	c.Timeout = cmp.Or(c.Timeout, limits.Timeout)
	j := &job{Command: c, scope: sc, limits: limits, caller: ctx}
	j.ctx, j.kill = context.WithCancelCause(ctx)
	j.errTimeout = fmt.Errorf("it timed out after %s", c.Timeout)
	timer := time.AfterFunc(c.Timeout, func() { j.kill(j.errTimeout) })
	j.onRelease(func() { timer.Stop(); j.kill(nil) })
	j.out = &capture{limit: limits.OutputKB << 10, flooded: j.kill}
	j.errs = &capture{limit: limits.OutputKB << 10, flooded: j.kill}
	j.stdout = j.out
	return j
}

func (j *job) start(b backend) (err error) {
	defer func() {
		if err != nil {
			j.release()
		}
	}()
	if err := b.checkEnforces(j.scope); err != nil {
		return err
	}
	if len(j.Script) > maxScriptSize {
		return fmt.Errorf("the command has %d bytes and the limit is %d; write it to a file and run that", len(j.Script), maxScriptSize)
	}
	if j.scope.Workspace, err = filepath.EvalSymlinks(j.scope.Workspace); err != nil {
		return fmt.Errorf("the workspace: %w", err)
	}
	if err := j.layOut(); err != nil {
		return err
	}
	if b.canProxy && (len(j.scope.Hosts) > 0 || j.scope.AdmitHost != nil) {
		j.proxy = newProxy(j.ctx, j.scope)
	}
	return b.start(j)
}

// argv is what a backend runs once the confinement is in place.
func (j *job) argv(bash string) []string {
	if len(j.Argv) > 0 {
		// The shell looks the program up from inside, on the command's own PATH.
		return append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, j.Argv...)
	}
	return []string{bash, "-c", "--", j.Script}
}

// prepare sets j.cmd to a process that has the job's streams and dies with its context.
func (j *job) prepare(argv, env []string) {
	j.cmd = exec.CommandContext(j.ctx, argv[0], argv[1:]...)
	j.cmd.Env, j.cmd.Dir, j.cmd.WaitDelay = env, j.scope.Workspace, waitDelay
	j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = j.stdin, j.stdout, j.errs
	if j.MergeStderr {
		j.cmd.Stderr = j.stdout
	}
}

func (j *job) wait() (Result, error) {
	defer j.release()
	go j.watch()
	if err := j.cmd.Wait(); j.cmd.ProcessState == nil {
		return Result{}, err
	}
	result := Result{
		Stdout: j.out.String(), Stderr: j.errs.String(), Truncated: j.out.cut() > 0 || j.errs.cut() > 0,
		ExitCode: j.cmd.ProcessState.ExitCode(),
	}
	if status, ok := j.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.ExitCode = 128 + int(status.Signal())
	}
	if cause := context.Cause(j.ctx); cause != nil && result.ExitCode != 0 {
		result.Stopped, result.TimedOut = cause.Error(), errors.Is(cause, j.errTimeout)
	}
	if j.proxy != nil {
		result.Blocked = j.proxy.refused()
	}
	return result, j.caller.Err()
}

// watch holds the processes to their limits as a whole. The kernel's own
// limits apply to each process alone, and some do not apply to root.
func (j *job) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-j.ctx.Done():
			return
		case <-ticker.C:
		}
		threads, memoryKB := 0, 0
		for _, p := range descendants(j.cmd.Process.Pid) {
			threads, memoryKB = threads+p.threads, memoryKB+p.memoryKB
		}
		switch {
		case threads > j.limits.Processes:
			j.kill(fmt.Errorf("it had more than %d processes and threads", j.limits.Processes))
		case memoryKB>>10 > j.limits.MemoryMB:
			j.kill(fmt.Errorf("it used more than %d MiB of memory", j.limits.MemoryMB))
		}
	}
}

// usage is what one process takes.
type usage struct{ pid, threads, memoryKB int }

// tempDir makes a private folder that lasts as long as the job.
func (j *job) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "knack-")
	if err != nil {
		return "", err
	}
	j.onRelease(func() { removeAll(dir) })
	return filepath.EvalSymlinks(dir)
}

// removeAll also removes read-only folders, such as those of Go's module cache.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

func (j *job) onRelease(cleanup func()) { j.cleanups = append(j.cleanups, cleanup) }

func (j *job) release() {
	for _, cleanup := range slices.Backward(j.cleanups) {
		cleanup()
	}
	j.cleanups = nil
}
