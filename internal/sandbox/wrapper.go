package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/knack/knack/internal/scope"
)

// preludeVar carries the command's environment and limits past the wrapper as
// shell code. So no secret is in an argument, and no variable of the command's,
// such as LD_PRELOAD, acts on the wrapper, which is not confined.
const preludeVar = "KNACK_PRELUDE"

func wrapperBackend(command []string) backend {
	programs := sync.OnceValue(programMounts)
	switch {
	case isContainer(command):
		return backend{name: wrapper, canProtect: true, start: func(j *job) error { return j.startContainer(command) }}
	case filepath.Base(command[0]) == "bwrap":
		return backend{name: wrapper, canProtect: true, start: func(j *job) error { return j.startBubblewrap(command, programs()) }}
	}
	return backend{name: wrapper, start: func(j *job) error { return j.startCustom(command) }}
}

func isContainer(command []string) bool {
	return slices.Contains([]string{"docker", "podman"}, filepath.Base(command[0]))
}

func (j *job) startBubblewrap(command []string, programs []mount) error {
	if err := j.checkNoLinks(); err != nil {
		return err
	}
	args := append(slices.Clone(command), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL",
		"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp")
	// Root could otherwise write to /proc/sys, even without capabilities.
	sealed := []string{"--remount-ro", "/proc", "--remount-ro", "/"}
	for _, m := range j.withPrograms(programs) {
		switch {
		case m.access == writable:
			args = append(args, "--bind", m.path, m.path)
		case m.access == readOnly:
			args = append(args, "--ro-bind-try", m.path, m.path)
		case m.kind.IsDir():
			args, sealed = append(args, "--tmpfs", m.path), append(sealed, "--remount-ro", m.path)
		default:
			args = append(args, "--ro-bind", os.DevNull, m.path)
		}
	}
	args = slices.Concat(args, sealed, []string{"--chdir", j.scope.Workspace, "--"})
	return j.startWrapped(args, nil, j.env(hostEnv(), "/tmp", ""), bashPath())
}

func (j *job) startContainer(command []string) error {
	if err := j.checkNoLinks(); err != nil {
		return err
	}
	name := "knack-" + strings.ToLower(rand.Text())
	args := []string{
		command[0], "run", "--rm", "--interactive", "--init", "--name", name, "--network=none", "--read-only",
		"--cap-drop=ALL", "--security-opt=no-new-privileges", "--tmpfs=/tmp:exec", "--env=" + preludeVar,
		fmt.Sprintf("--user=%d:%d", os.Getuid(), os.Getgid()), "--workdir=" + j.scope.Workspace,
		fmt.Sprintf("--memory=%dm", j.limits.MemoryMB), fmt.Sprintf("--pids-limit=%d", j.limits.Processes),
	}
	if filepath.Base(command[0]) == "podman" && os.Getuid() != 0 {
		args = append(args, "--userns=keep-id")
	}
	for _, m := range j.mounts {
		args = append(args, "--mount="+containerMount(m))
	}
	// Killing the client leaves the container running.
	j.onRelease(func() {
		if j.ctx.Err() != nil {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			_ = exec.CommandContext(ctx, command[0], "rm", "--force", name).Run()
		}
	})
	return j.startWrapped(append(args, command[2:]...), os.Environ(), j.env(nil, "/tmp", ""), "bash")
}

// containerMount returns the value of a --mount flag, which is a CSV record.
func containerMount(m mount) string {
	field := func(key, value string) string { return `,"` + key + "=" + strings.ReplaceAll(value, `"`, `""`) + `"` }
	switch {
	case m.access == writable:
		return "type=bind" + field("source", m.path) + field("target", m.path)
	case m.access == readOnly:
		return "type=bind,readonly" + field("source", m.path) + field("target", m.path)
	case m.kind.IsDir():
		return "type=tmpfs,tmpfs-mode=0111" + field("target", m.path)
	}
	return "type=bind,readonly" + field("source", os.DevNull) + field("target", m.path)
}

// startCustom runs a wrapper that knack does not know, which must do all the confining.
func (j *job) startCustom(command []string) error {
	temp, err := j.tempDir()
	if err != nil {
		return err
	}
	fill := strings.NewReplacer("{workspace}", j.scope.Workspace, "{temp}", temp)
	var args []string
	for _, arg := range command {
		if !strings.Contains(arg, "{readable}") {
			args = append(args, fill.Replace(arg))
			continue
		}
		for _, path := range j.scope.ReadOnly() {
			args = append(args, strings.ReplaceAll(arg, "{readable}", path))
		}
	}
	return j.startWrapped(args, hostEnv(), j.env(hostEnv(), temp, ""), "bash")
}

// checkNoLinks refuses to protect a link: a wrapper would mount its target instead.
func (j *job) checkNoLinks() error {
	if i := slices.IndexFunc(j.mounts, func(m mount) bool { return m.kind == fs.ModeSymlink }); i >= 0 {
		return fmt.Errorf("%w: the wrapper sandbox cannot protect the link %s", scope.ErrDenied, j.mounts[i].path)
	}
	return nil
}

// startWrapped starts the command behind the words of a wrapper.
func (j *job) startWrapped(words, wrapperEnv, env []string, bash string) error {
	prelude := fmt.Sprintf("unset %s; ulimit -c 0; ulimit -f %d", preludeVar, j.limits.FileSizeMB<<10)
	if runtime.GOOS == "linux" {
		prelude += fmt.Sprintf("; ulimit -d %d", j.limits.MemoryMB<<10)
	}
	for _, entry := range env {
		prelude += "; export '" + strings.ReplaceAll(entry, "'", `'\''`) + "'"
	}
	launcher := []string{bash, "-c", `eval "$` + preludeVar + `"; exec "$@"`, "bash"}
	j.prepare(slices.Concat(words, launcher, j.argv(bash)), append(wrapperEnv, preludeVar+"="+prelude))
	return j.startInSession()
}
