//go:build unix

package tether

import (
	"os"
	"os/exec"
	"syscall"
)

// The shell becomes the program, leaving behind a watcher that kills their
// process group once the pipe on descriptor 3 closes. Only this process holds
// the other end, so that happens however it dies, on macOS as on Linux.
const tetherScript = `(read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-`

// Command prepares a program for [Start].
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", tetherScript, "sh", program}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// Start starts a command that ends with this process, or at kill.
func Start(cmd *exec.Cmd) (kill func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return func() {
		ours.Close()
		_ = cmd.Process.Kill() // it may be gone already
	}, nil
}
