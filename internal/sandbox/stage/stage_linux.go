package stage

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	controlFD  = 3 // a socket to knack
	exitFailed = 125
	exitSignal = 128 // plus the signal's number, as in a shell
)

func init() {
	if _, isStage := syscall.Getenv(marker); !isStage {
		return
	}
	size := (&decoder{receive(numberSize)}).number()
	plan := decode(&decoder{receive(int(size))})
	started := make(chan int)
	go func() {
		// Landlock and seccomp bind one thread and its children. This one ends with
		// the goroutine, which leaves the stage out of the command's reach.
		runtime.LockOSThread()
		plan.confine()
		started <- plan.start()
	}()
	command := <-started
	reply(Started, plan.Share)
	go func() {
		for {
			if _, err := syscall.Read(controlFD, make([]byte, 1)); err != syscall.EINTR {
				finish(command, exitSignal+int(syscall.SIGKILL))
			}
		}
	}()
	finish(command, await(command))
}

func receive(size int) string {
	data := make([]byte, size)
	for rest := data; len(rest) > 0; {
		n, _ := syscall.Read(controlFD, rest)
		if n <= 0 {
			syscall.Exit(exitFailed)
		}
		rest = rest[n:]
	}
	return unsafe.String(&data[0], size)
}

func reply(text string, share int) {
	var rights []byte
	if share != 0 {
		rights = syscall.UnixRights(share)
		defer syscall.Close(share)
	}
	// If knack has gone, the read of its socket ends the command.
	_ = syscall.Sendmsg(controlFD, []byte(text), rights, nil, syscall.MSG_NOSIGNAL)
}

func fail(purpose string, err error) {
	reply("cannot "+purpose+": "+err.Error(), 0)
	syscall.Exit(exitFailed)
}

func (p *Plan) confine() {
	syscall.CloseOnExec(controlFD)
	for i := range p.Calls {
		if err := p.Calls[i].run(); err != nil && !p.Calls[i].Optional {
			fail(p.Calls[i].Purpose, err)
		}
	}
	const setModeFilter, instructionSize = 1, 8
	program := syscall.SockFprog{Len: uint16(len(p.Filter) / instructionSize), Filter: (*syscall.SockFilter)(unsafe.Pointer(&p.Filter[0]))}
	listener, _, errno := syscall.RawSyscall(p.SeccompTrap, setModeFilter, p.FilterFlags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		fail("install the seccomp filter", errno)
	}
	if listener != 0 {
		p.Share = int(listener)
	}
}

func (c *Call) run() error {
	var args [len(c.Args)]uintptr
	for i, arg := range c.Args {
		if args[i] = arg.Value; arg.Data != "" {
			// The data is on the heap, where it does not move, and the plan keeps it alive.
			args[i] = uintptr(unsafe.Pointer(unsafe.StringData(arg.Data)))
		}
	}
	if c.Into != 0 {
		// After a failure, later calls must not find an earlier result there.
		syscall.Close(c.Into)
	}
	result, _, errno := syscall.RawSyscall6(c.Trap, args[0], args[1], args[2], args[3], args[4], 0)
	if errno != 0 {
		return errno
	}
	if c.Into == 0 {
		return nil
	}
	if int(result) == c.Into {
		syscall.CloseOnExec(c.Into)
		return nil
	}
	defer syscall.Close(int(result))
	return syscall.Dup3(int(result), c.Into, syscall.O_CLOEXEC)
}

func (p *Plan) start() int {
	pid, err := syscall.ForkExec(p.Argv[0], p.Argv, &syscall.ProcAttr{
		Env: p.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		fail("start "+p.Argv[0], err)
	}
	return pid
}

// await reaps orphans until the command ends, and returns its exit code.
func await(command int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		switch {
		case err == syscall.ECHILD:
			return exitSignal + int(syscall.SIGKILL) // finish has reaped it
		case pid == command && status.Signaled():
			return exitSignal + int(status.Signal())
		case pid == command:
			return status.ExitStatus()
		}
	}
}

// finish kills every descendant and exits. For the first process of a PID
// namespace the kernel does that. Otherwise each orphan becomes a child of the
// stage, so it kills children until it has none.
func finish(command, code int) {
	if syscall.Getpid() != 1 {
		_ = syscall.Kill(-command, syscall.SIGKILL)
		for reap() {
			killChildren()
			_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 500_000}, nil)
		}
	}
	syscall.Exit(code)
}

// reap collects the children that have ended, and reports whether any remain.
func reap() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil); pid <= 0 {
			return err == nil
		}
	}
}

func killChildren() {
	var scratch [4096]byte
	n, _ := syscall.Readlink("/proc/self", scratch[:])
	fd, err := syscall.Open("/proc/self/task/"+string(scratch[:max(n, 0)])+"/children", syscall.O_RDONLY, 0)
	if err != nil {
		return
	}
	defer syscall.Close(fd)
	n, _ = syscall.Read(fd, scratch[:])
	pid := 0
	for _, c := range scratch[:max(n, 0)] {
		if c != ' ' {
			pid = 10*pid + int(c-'0')
			continue
		}
		_ = syscall.Kill(-pid, syscall.SIGKILL)
		_ = syscall.Kill(pid, syscall.SIGKILL)
		pid = 0
	}
}
