//go:build unix

package sandbox

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// startInSession starts j.cmd away from the terminal, and kills what it leaves behind.
func (j *job) startInSession() error {
	killGroup := func() error { return unix.Kill(-j.cmd.Process.Pid, unix.SIGKILL) }
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	j.cmd.Cancel = func() error {
		for _, p := range descendants(j.cmd.Process.Pid) {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
		return killGroup()
	}
	if err := j.cmd.Start(); err != nil {
		return err
	}
	j.onRelease(func() { _ = killGroup() })
	return nil
}

// shareLock takes a shared lock on a folder. Whoever releases it last runs last, alone.
func shareLock(path string, last func()) (unlock func(), err error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_SH); err != nil {
		dir.Close()
		return nil, err
	}
	return func() {
		defer dir.Close()
		_ = unix.Flock(int(dir.Fd()), unix.LOCK_UN)
		if unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			last()
		}
	}, nil
}
