package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// broker answers the calls that the seccomp backend cannot judge by their
// numbers alone. It makes each change itself, to a file that it has opened and
// checked, so the caller gains nothing by altering a path in the meantime.
type broker struct {
	listener     *os.File
	stage        int
	writable     []string
	proxyAddress string
}

// request, response and newFile are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	request struct {
		id      uint64
		pid, _  uint32
		trap, _ uint32
		_       uint64
		args    [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	newFile struct {
		id                  uint64
		_, source, _, flags uint32
	}
)

// serve returns when the last confined process has ended.
func (b broker) serve() {
	defer b.listener.Close()
	for {
		events := []unix.PollFd{{Fd: int32(b.listener.Fd()), Events: unix.POLLIN}}
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		if events[0].Revents&unix.POLLIN == 0 {
			return
		}
		var r request
		// Either call fails if the caller has died since.
		if _, err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)); err == nil {
			answer := b.answer(r)
			_, _ = b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
		}
	}
}

func (b broker) answer(r request) response {
	answer := response{id: r.id}
	chmod := func(mode uint64) func(string) error {
		return func(file string) error { return unix.Chmod(file, uint32(mode)&0o1777) }
	}
	var err error
	switch r.trap {
	case unix.SYS_SOCKET:
		answer.value, err = b.connectToProxy(r)
	case amd64Chmod:
		err = b.change(r, unix.AT_FDCWD, r.args[0], 0, chmod(r.args[1]))
	case unix.SYS_FCHMOD:
		err = b.change(r, int32(r.args[0]), 0, 0, chmod(r.args[1]))
	case unix.SYS_FCHMODAT:
		err = b.change(r, int32(r.args[0]), r.args[1], 0, chmod(r.args[2]))
	case unix.SYS_UTIMENSAT:
		err = b.change(r, int32(r.args[0]), r.args[1], r.args[3], r.setTimes)
	default:
		// A signal's target is a number, which cannot change, so the call may go on as it is.
		if target := int(int32(r.args[0])); target == 0 || isDescendant(max(target, -target), b.stage) {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		} else {
			err = unix.ESRCH
		}
	}
	if err != nil {
		errno := unix.EPERM
		errors.As(err, &errno)
		answer.errno = -int32(errno)
	}
	return answer
}

// change applies a change to the file that a call names, if that is writable.
func (b broker) change(r request, dirFD int32, pathAddress, flags uint64, apply func(file string) error) error {
	path, err := r.path(dirFD, pathAddress)
	if err != nil {
		return err
	}
	openFlags := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		openFlags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Open(path, openFlags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	file := fmt.Sprintf("/proc/self/fd/%d", fd)
	if resolved, err := os.Readlink(file); err != nil || !covered(b.writable, resolved) {
		return unix.EPERM
	}
	return apply(file)
}

// path returns a path of knack's for the file that the caller means.
func (r request) path(dirFD int32, address uint64) (string, error) {
	self := fmt.Sprintf("/proc/%d/", r.pid)
	base := fmt.Sprintf("%sfd/%d", self, dirFD)
	if dirFD == unix.AT_FDCWD {
		base = self + "cwd"
	}
	if address == 0 {
		return base, nil
	}
	text := make([]byte, unix.PathMax)
	if err := r.read(address, text); err != nil {
		return "", err
	}
	path := unix.ByteSliceToString(text)
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		return self + rest, nil
	} else if strings.HasPrefix(path, "/") {
		return path, nil
	}
	return base + "/" + path, nil
}

func (r request) setTimes(file string) error {
	if r.args[2] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, 0)
	}
	var times [2]unix.Timespec
	if err := r.read(r.args[2], unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))); err != nil {
		return err
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}

// read fills data from the caller's memory, as far as that is mapped.
func (r request) read(address uint64, data []byte) error {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", r.pid))
	if err != nil {
		return err
	}
	defer memory.Close()
	if n, _ := memory.ReadAt(data, int64(address)); n == 0 {
		return unix.EFAULT
	}
	return nil
}

// connectToProxy gives the caller a socket that is connected to the proxy, and returns its number there.
func (b broker) connectToProxy(r request) (int64, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	proxy := netip.MustParseAddrPort(b.proxyAddress)
	if err := unix.Connect(fd, &unix.SockaddrInet4{Addr: proxy.Addr().As4(), Port: int(proxy.Port())}); err != nil {
		return 0, err
	}
	if err := unix.SetNonblock(fd, r.args[1]&unix.SOCK_NONBLOCK != 0); err != nil {
		return 0, err
	}
	file := newFile{id: r.id, source: uint32(fd), flags: uint32(r.args[1] & unix.SOCK_CLOEXEC)}
	return b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&file))
}

func (b broker) ioctl(operation uintptr, arg unsafe.Pointer) (int64, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, b.listener.Fd(), operation, uintptr(arg))
		if errno == 0 {
			return int64(result), nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}
