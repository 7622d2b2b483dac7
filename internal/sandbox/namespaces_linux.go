package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/knack/knack/internal/scope"
)

// privateFolders are empty and writable for each command.
func privateFolders() []string { return existing("/", "tmp dev/shm") }

// mapUser gives the user the same IDs inside as outside.
func (p *plan) mapUser() {
	p.writeFile("/proc/self/setgroups", "deny")
	p.writeFile("/proc/self/uid_map", "%d %[1]d 1", os.Geteuid())
	p.writeFile("/proc/self/gid_map", "%d %[1]d 1", os.Getegid())
}

// mountAll makes all but the writable mounts read-only. Landlock alone would
// not stop chmod, nor keep a command from a path inside one that it grants.
func (p *plan) mountAll(j *job, mounts []mount) {
	private := privateFolders()
	mounts = slices.DeleteFunc(slices.Clone(mounts), func(m mount) bool {
		return !scope.Within(j.scope.Workspace, m.path) && !covered(private, m.path)
	})
	// Each source is taken first, while nothing covers it.
	for i, m := range mounts {
		p.detach(m, j.scope.Workspace, firstTreeFD+i)
	}
	p.setAttr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, unix.MOUNT_ATTR_RDONLY)
	p.call("mount /proc", unix.SYS_MOUNT, "proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
	for _, dir := range private {
		p.mountEmpty(dir, fmt.Sprintf("mode=700,size=%dm", j.limits.MemoryMB))
	}
	var emptied []string
	for i, m := range mounts {
		if covered(emptied, m.path) || !scope.Within(j.scope.Workspace, filepath.Dir(m.path)) {
			p.makeMountPoint(m.path, m.kind.IsDir())
		}
		if m.isHiddenFolder() {
			p.mountEmpty(m.path, "mode=111")
			emptied = append(emptied, m.path)
		} else {
			p.call("mount "+m.path, unix.SYS_MOVE_MOUNT, firstTreeFD+i, "", unix.AT_FDCWD, m.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
		}
	}
	for _, dir := range emptied {
		p.setAttr(unix.AT_FDCWD, dir, 0, unix.MOUNT_ATTR_RDONLY)
	}
	p.call("enter the workspace", unix.SYS_CHDIR, j.scope.Workspace)
}

func (m mount) isHiddenFolder() bool { return m.access == hidden && m.kind.IsDir() }

// detach puts a copy of the mount's source in fd.
func (p *plan) detach(m mount, workspace string, fd int) {
	if m.isHiddenFolder() {
		return
	}
	source, flags, attr := m.path, unix.OPEN_TREE_CLONE|unix.AT_RECURSIVE, unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_NOSUID
	if m.access == hidden {
		source = os.DevNull // which NODEV keeps from being opened
	}
	if m.access != writable {
		attr |= unix.MOUNT_ATTR_RDONLY
	}
	// Another command may have put a link in the workspace since the layout was made.
	if scope.Within(workspace, source) {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	p.call("copy the mount of "+source, unix.SYS_OPEN_TREE, unix.AT_FDCWD, source, flags).Into = fd
	p.setAttr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr)
}

func (p *plan) setAttr(fd int, path string, flags, attr int) {
	value := unix.MountAttr{Attr_set: uint64(attr), Propagation: unix.MS_PRIVATE}
	p.call("restrict the mount "+path, unix.SYS_MOUNT_SETATTR, fd, path, flags, value, unix.MOUNT_ATTR_SIZE_VER0)
}

func (p *plan) mountEmpty(dir, options string) {
	p.call("mount "+dir, unix.SYS_MOUNT, "tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// makeMountPoint builds a path again where an empty folder has covered it. The
// folders are not writable, so that writing beside the workspace fails plainly.
func (p *plan) makeMountPoint(path string, isDir bool) {
	if parent := filepath.Dir(path); parent != "/" {
		p.makeMountPoint(parent, true)
	}
	if isDir {
		p.call("make "+path, unix.SYS_MKDIRAT, unix.AT_FDCWD, path, 0o555).Optional = true
	} else {
		p.call("make "+path, unix.SYS_MKNODAT, unix.AT_FDCWD, path, unix.S_IFREG).Optional = true
	}
}

// raiseLoopback lets a command talk to servers that it starts itself.
func (p *plan) raiseLoopback() {
	request := struct {
		Name  [unix.IFNAMSIZ]byte
		Flags uint16
		_     [22]byte
	}{Name: [unix.IFNAMSIZ]byte{'l', 'o'}, Flags: unix.IFF_UP}
	p.call("open a socket", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM).Into = listenerFD
	p.call("raise the loopback interface", unix.SYS_IOCTL, listenerFD, unix.SIOCSIFFLAGS, request)
}

func (p *proxy) grantsLoopback() bool {
	return slices.ContainsFunc(p.hosts, func(host string) bool {
		return strings.HasPrefix(host, "localhost") || strings.HasPrefix(host, "127.")
	})
}

// listenForProxy listens inside the namespace, on a socket that knack serves from outside.
func (p *plan) listenForProxy() {
	address := struct {
		Family uint16
		Port   [2]byte
		IP     [4]byte
		_      [8]byte
	}{Family: unix.AF_INET, Port: [2]byte{innerProxyPort >> 8, innerProxyPort & 0xff}, IP: [4]byte{127, 0, 0, 1}}
	p.call("bind the proxy", unix.SYS_BIND, listenerFD, address, unix.SizeofSockaddrInet4)
	p.call("listen for the proxy", unix.SYS_LISTEN, listenerFD, unix.SOMAXCONN)
	p.Share = listenerFD
}

// limitTasks stops a fork bomb between two looks of the watcher.
func (p *plan) limitTasks(limit int) {
	limit += stageThreads
	p.limit(unix.RLIMIT_NPROC, limit)
	// Root is exempt from that limit. Since Linux 6.14 each namespace has its own
	// pid_max; before, this would set the machine's.
	const reservedPIDs, mostPIDs = 300, 1 << 22
	if os.Geteuid() == 0 && kernelAtLeast(6, 14) {
		p.writeFile("/proc/sys/kernel/pid_max", "%d", min(reservedPIDs+limit, mostPIDs))
	}
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	version := make([]int, 2)
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &version[0], &version[1])
	return slices.Compare(version, []int{major, minor}) >= 0
}
