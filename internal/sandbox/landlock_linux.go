package sandbox

import (
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"
)

// The Landlock versions that brought each feature.
const (
	abiRefer       = 2
	abiTruncate    = 3
	abiIoctl       = 5
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileRights are those that a rule on something other than a folder may have.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
)

// kernelFiles are the devices, and the facts that runtimes size themselves by.
var kernelFiles = []mount{
	{path: "/dev/null"}, {path: "/dev/zero"}, {path: "/dev/full"},
	{"/dev/random", readOnly, 0}, {"/dev/urandom", readOnly, 0},
	{"/proc/cpuinfo", readOnly, 0}, {"/proc/meminfo", readOnly, 0}, {"/proc/stat", readOnly, 0},
	{"/sys/devices/system/cpu", readOnly, fs.ModeDir}, {"/sys/fs/cgroup", readOnly, fs.ModeDir},
}

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

func handledRights(abi int) uint64 {
	rights := uint64(unix.LANDLOCK_ACCESS_FS_REFER - 1)
	for since, right := range map[int]uint64{
		abiRefer:       unix.LANDLOCK_ACCESS_FS_REFER,
		abiTruncate:    unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiIoctl:       unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		abiUnixSockets: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

// confine gives up every file but those of the mounts and the temporary folders, and every capability.
func (p *plan) confine(abi int, mounts []mount, temps []string) {
	ruleset := struct{ Files, Network, Scoped uint64 }{Files: handledRights(abi)}
	if abi >= abiScopes {
		ruleset.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	p.call("create the Landlock rules", unix.SYS_LANDLOCK_CREATE_RULESET, ruleset, len(pack(ruleset))).Into = rulesetFD
	for _, dir := range temps {
		p.grant(mount{dir, writable, fs.ModeDir}, ruleset.Files)
	}
	var open []string
	for _, m := range slices.Concat(mounts, kernelFiles) {
		// Rules only add, so one inside a writable folder could only do harm, through a link.
		if covered(open, m.path) {
			continue
		}
		if p.grant(m, ruleset.Files); m.access == writable {
			open = append(open, m.path)
		}
	}
	p.call("forbid new privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	p.call("forbid tracing the stage", unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	p.call("apply the Landlock rules", unix.SYS_LANDLOCK_RESTRICT_SELF, rulesetFD)
	p.call("drop capabilities", unix.SYS_CAPSET, unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{})
}

// grant adds one rule. If that fails, because the path is gone, the command merely has less.
func (p *plan) grant(m mount, handled uint64) {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: readRights, Parent_fd: scratchFD}
	if m.access == writable {
		rule.Allowed_access = handled & writeRights
	}
	if !m.kind.IsDir() {
		rule.Allowed_access &= fileRights
	}
	open := p.call("open", unix.SYS_OPENAT, unix.AT_FDCWD, m.path, unix.O_PATH)
	open.Into, open.Optional = scratchFD, true
	p.call("grant", unix.SYS_LANDLOCK_ADD_RULE, rulesetFD, unix.LANDLOCK_RULE_PATH_BENEATH, rule).Optional = true
}
