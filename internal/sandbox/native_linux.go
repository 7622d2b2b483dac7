package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/knack/knack/internal/sandbox/stage"
)

// native holds what the two Linux backends share. Both start knack's own
// binary as the stage, which confines itself by a plan and runs the command.
type native struct {
	abi      int // Landlock's version; 0 without it
	programs func() []mount
}

func nativeBackends() []backend { return nativeBackendsAt(landlockABI()) }

func nativeBackendsAt(abi int) []backend {
	n := native{abi, sync.OnceValue(programMounts)}
	return []backend{
		{name: namespaces, canProtect: true, canProxy: true, start: n.startInNamespaces},
		{name: seccomp, canProxy: true, start: n.startWithSeccomp},
	}
}

// innerProxyPort is the proxy's port in a network namespace.
const innerProxyPort = 3128

func (n native) startInNamespaces(j *job) error {
	if n.abi < 1 {
		return errors.New("the kernel has no Landlock (Linux 5.13 or later, with it enabled)")
	}
	mounts := j.withPrograms(n.programs())
	env := hostEnv()
	if j.proxy != nil && !j.proxy.grantsLoopback() {
		env = append(env, "no_proxy=localhost,127.0.0.1") // the command's own servers
	}
	p := newPlan(j, j.env(env, "/tmp", fmt.Sprintf("127.0.0.1:%d", innerProxyPort)))
	p.mapUser()
	p.mountAll(j, mounts)
	p.raiseLoopback()
	if j.proxy != nil {
		p.listenForProxy()
	}
	p.limitTasks(j.limits.Processes)
	p.confine(n.abi, append(mounts, mount{"/proc", readOnly, fs.ModeDir}), privateFolders())
	p.Filter = compile(slices.Concat(commonRules(), namespaceRules(n.abi)))

	shared, err := j.startStage(p, &syscall.SysProcAttr{
		// Go copies the whole address space for a new user namespace, so as to
		// write the ID maps from outside. The stage writes its own, which allows vfork.
		Cloneflags: unix.CLONE_VFORK | unix.CLONE_VM |
			unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_SETFCAP},
	})
	if shared == nil {
		return err
	}
	defer shared.Close()
	listener, err := net.FileListener(shared)
	if err != nil {
		j.abandon()
		return err
	}
	j.proxy.serve(listener)
	return nil
}

func (n native) startWithSeccomp(j *job) error {
	if n.abi < abiTruncate {
		return errors.New("it needs Landlock 3 (Linux 6.2 or later, with it enabled)")
	}
	if !exists("/proc/thread-self/children") {
		return errors.New("the kernel does not list a process's children (CONFIG_PROC_CHILDREN)")
	}
	temp, err := j.tempDir()
	if err != nil {
		return err
	}
	proxyAddress, err := j.listen()
	if err != nil {
		return err
	}
	p := newPlan(j, j.env(hostEnv(), temp, proxyAddress))
	p.call("adopt orphans", unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	// Here the kernel counts all of the user's threads, so leave room for those that exist.
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return err
	}
	p.limit(unix.RLIMIT_NPROC, int(system.Procs)+2*j.limits.Processes+stageThreads)
	p.confine(n.abi, j.withPrograms(n.programs()), []string{temp})
	p.Filter = compile(slices.Concat(commonRules(), hostRules(n.abi, j.proxy != nil)))
	p.FilterFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER

	listener, err := j.startStage(p, &syscall.SysProcAttr{})
	if err != nil {
		return err
	}
	go broker{listener, j.cmd.Process.Pid, []string{j.scope.Workspace, temp}, proxyAddress}.serve()
	return nil
}

// startStage starts the stage and waits until the command runs. It returns the
// descriptor that the stage handed back, if any.
func (j *job) startStage(p *plan, attr *syscall.SysProcAttr) (*os.File, error) {
	if p.Filter == nil {
		return nil, errors.New("it runs on amd64 and arm64 only")
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	j.onRelease(func() { control.Close() })
	j.prepare([]string{"/proc/self/exe"}, stage.Env())
	attr.Setsid = true
	j.cmd.Args, j.cmd.SysProcAttr, j.cmd.ExtraFiles = []string{"knack-sandbox"}, attr, []*os.File{theirs}
	// The stage kills everything when its socket closes, so knack's own death does too.
	j.cmd.Cancel = control.Close
	err = j.cmd.Start()
	theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("starting the sandbox: %w", err)
	}
	shared, err := handShake(control, p.Encode())
	if err != nil {
		err = cmp.Or(context.Cause(j.ctx), err)
		j.abandon()
	}
	return shared, err
}

func (j *job) abandon() {
	j.kill(nil)
	_ = j.cmd.Wait()
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func handShake(control *net.UnixConn, plan []byte) (*os.File, error) {
	if _, err := control.Write(plan); err != nil {
		return nil, fmt.Errorf("the sandbox ended as it started: %w", err)
	}
	reply, rights := make([]byte, 1024), make([]byte, unix.CmsgSpace(4))
	n, rightsSize, _, _, err := control.ReadMsgUnix(reply, rights)
	if err != nil {
		return nil, fmt.Errorf("the sandbox ended as it started: %w", err)
	}
	if string(reply[:n]) != stage.Started {
		return nil, errors.New(string(reply[:n]))
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsSize])
	if len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "shared"), nil
}
