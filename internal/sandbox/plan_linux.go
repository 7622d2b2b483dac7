package sandbox

import (
	"encoding/binary"
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"github.com/knack/knack/internal/sandbox/stage"
)

// The descriptors that a plan's calls keep their results in.
const (
	scratchFD = 16 + iota
	rulesetFD
	listenerFD
	firstTreeFD
)

// stageThreads is room for the stage's own threads under a limit on tasks.
const stageThreads = 16

// plan builds the system calls that the stage makes.
type plan struct{ stage.Plan }

func newPlan(j *job, env []string) *plan {
	p := &plan{stage.Plan{Argv: j.argv(bashPath()), Env: env, SeccompTrap: unix.SYS_SECCOMP}}
	p.call("close inherited files", unix.SYS_CLOSE_RANGE, 3, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC).Optional = true
	p.limit(unix.RLIMIT_CORE, 0)
	p.limit(unix.RLIMIT_FSIZE, j.limits.FileSizeMB<<20)
	// A limit on address space would keep Node, Go and Java from starting: they
	// reserve far more than they use.
	p.limit(unix.RLIMIT_DATA, j.limits.MemoryMB<<20)
	return p
}

// call adds a system call. An int is passed as it is; a string or a struct, by pointer.
func (p *plan) call(purpose string, trap uintptr, args ...any) *stage.Call {
	c := stage.Call{Purpose: purpose, Trap: trap}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			c.Args[i].Value = uintptr(arg)
		case string:
			c.Args[i].Data = arg + "\x00"
		default:
			c.Args[i].Data = pack(arg)
		}
	}
	p.Calls = append(p.Calls, c)
	return &p.Calls[len(p.Calls)-1]
}

func pack(value any) string {
	data, err := binary.Append(nil, binary.NativeEndian, value)
	if err != nil {
		panic(err) // the value has no fixed size, which is a mistake in the program
	}
	return string(data)
}

// limit lowers a resource limit, unless it is lower already.
func (p *plan) limit(resource, value int) {
	var current unix.Rlimit
	if unix.Getrlimit(resource, &current) == nil && current.Max < uint64(value) {
		return
	}
	p.call("set a limit", unix.SYS_PRLIMIT64, 0, resource, unix.Rlimit{Cur: uint64(value), Max: uint64(value)})
}

func (p *plan) writeFile(path, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.call("open "+path, unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_WRONLY).Into = scratchFD
	p.call("write "+path, unix.SYS_WRITE, scratchFD, text, len(text))
	p.call("close "+path, unix.SYS_CLOSE, scratchFD)
}
