package sandbox

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// rule gives an action to the calls that meet all its conditions. The first rule that matches wins.
type rule struct {
	trap   uint32
	action uint32
	when   []condition
}

// condition holds when the masked low half of an argument has the value.
type condition struct{ arg, mask, value uint32 }

func argIs(arg, value uint32) condition { return condition{arg, ^uint32(0), value} }

const (
	allow = unix.SECCOMP_RET_ALLOW
	ask   = unix.SECCOMP_RET_USER_NOTIF // the broker answers
	// pretend reports success and does nothing.
	pretend     = unix.SECCOMP_RET_ERRNO
	deny        = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	absent      = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)

	socketTypeMask = 0xf
	// firstUnknownTrap and later calls, the x32 ones among them, were not reviewed for these rules.
	firstUnknownTrap = unix.SYS_SETXATTRAT
)

// Calls that amd64 has and arm64 lacks.
const (
	amd64Chmod     = 90
	amd64Chown     = 92
	amd64Lchown    = 94
	amd64Utime     = 132
	amd64Utimes    = 235
	amd64Futimesat = 261
)

func each(action uint32, traps ...uint32) []rule {
	rules := make([]rule, len(traps))
	for i, trap := range traps {
		rules[i] = rule{trap: trap, action: action}
	}
	return rules
}

func when(trap, action uint32, conditions ...condition) []rule {
	return []rule{{trap, action, conditions}}
}

// commonRules close what neither Landlock nor a namespace does: the user's
// keyrings, and io_uring, which would make calls that no filter sees.
func commonRules() []rule {
	return slices.Concat(
		each(absent, unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		// A datagram pair could still send to any socket by its path.
		when(unix.SYS_SOCKETPAIR, allow, argIs(0, unix.AF_UNIX), condition{1, socketTypeMask, unix.SOCK_STREAM}),
		when(unix.SYS_SOCKETPAIR, allow, argIs(0, unix.AF_UNIX), condition{1, socketTypeMask, unix.SOCK_SEQPACKET}),
		each(deny, unix.SYS_SOCKETPAIR),
	)
}

// namespaceRules allow only the sockets that cannot lead out of the sandbox.
func namespaceRules(abi int) (rules []rule) {
	families := []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	if abi >= abiUnixSockets {
		families = append(families, unix.AF_UNIX)
	}
	for _, family := range families {
		rules = append(rules, when(unix.SYS_SOCKET, allow, argIs(0, family))...)
	}
	return append(rules, each(deny, unix.SYS_SOCKET)...)
}

// hostRules stand in for the namespaces.
func hostRules(abi int, proxied bool) (rules []rule) {
	if proxied {
		// The broker hands out sockets that are connected to the proxy, and stay so.
		rules = slices.Concat(
			when(unix.SYS_SOCKET, ask, argIs(0, unix.AF_INET), condition{1, socketTypeMask, unix.SOCK_STREAM}),
			each(pretend, unix.SYS_CONNECT),
			when(unix.SYS_SENDTO, deny, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}),
			when(unix.SYS_SENDMSG, deny, condition{2, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}),
			when(unix.SYS_SENDMMSG, deny, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN}),
		)
	}
	if abi < abiScopes {
		rules = slices.Concat(rules, signalRules())
	}
	return slices.Concat(rules, metadataRules(),
		each(deny, unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_BIND, unix.SYS_LISTEN),
		each(deny, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMCTL, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
			unix.SYS_MSGGET, unix.SYS_MSGCTL, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		when(unix.SYS_PRLIMIT64, allow, argIs(0, 0)), each(deny, unix.SYS_PRLIMIT64),
	)
}

// metadataRules cover the changes to a file that Landlock does not see.
func metadataRules() []rule {
	rules := slices.Concat(
		each(ask, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT),
		each(absent, unix.SYS_FCHMODAT2),
		each(pretend, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT), // tar and cp -p stop if these fail
		each(unsupported, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR),
		when(unix.SYS_IOCTL, deny, argIs(1, unix.FS_IOC_SETFLAGS)),
	)
	if runtime.GOARCH != "amd64" {
		return rules
	}
	return slices.Concat(rules, each(ask, amd64Chmod), each(pretend, amd64Chown, amd64Lchown), each(deny, amd64Utime, amd64Utimes, amd64Futimesat))
}

// signalRules keep signals inside the sandbox where Landlock is too old to.
func signalRules() []rule {
	const fioSetOwn = 0x8901
	return slices.Concat(
		each(ask, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO),
		each(absent, unix.SYS_PIDFD_SEND_SIGNAL),
		when(unix.SYS_FCNTL, deny, argIs(1, unix.F_SETOWN)), when(unix.SYS_FCNTL, deny, argIs(1, unix.F_SETOWN_EX)),
		when(unix.SYS_IOCTL, deny, argIs(1, fioSetOwn)), when(unix.SYS_IOCTL, deny, argIs(1, unix.SIOCSPGRP)),
	)
}

// compile returns the rules as a BPF program, or nil on a processor that they were not written for.
func compile(rules []rule) []byte {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return nil
	}
	const trapOffset, archOffset, argsOffset = 0, 4, 16 // in struct seccomp_data
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unless := func(value uint32, skip int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(skip)}
	}
	answer := func(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

	program := []unix.SockFilter{
		load(archOffset), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: arch, Jt: 1}, answer(absent),
		load(trapOffset), {Code: unix.BPF_JMP | unix.BPF_JGE, K: firstUnknownTrap, Jf: 1}, answer(absent),
	}
	for _, r := range rules {
		body := []unix.SockFilter{answer(r.action)}
		for _, c := range r.when {
			mask := unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: c.mask}
			body = append([]unix.SockFilter{load(argsOffset + 8*c.arg), mask, unless(c.value, len(body))}, body...)
		}
		if len(r.when) > 0 {
			body = append(body, load(trapOffset))
		}
		program = append(append(program, unless(r.trap, len(body))), body...)
	}
	return []byte(pack(append(program, answer(allow))))
}
