package sandbox

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
)

// seatbeltBase denies everything but what programs need in order to start.
// sysctl is listed by name because kern.procargs2 gives other processes' environments.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow ipc-posix-sem)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
`

func seatbeltBackend() backend { //nolint:unused // macOS uses it; it is built everywhere so that its arguments are tested
	programs := sync.OnceValue(func() []mount {
		mounts := programMounts()
		for i, m := range mounts {
			// Seatbelt matches real paths, and /etc is a link.
			if resolved, err := filepath.EvalSymlinks(m.path); err == nil {
				mounts[i].path = resolved
			}
		}
		return mounts
	})
	return backend{name: seatbelt, canProtect: true, canProxy: true, start: func(j *job) error {
		temp, err := j.tempDir()
		if err != nil {
			return err
		}
		proxyAddress, err := j.listen()
		if err != nil {
			return err
		}
		args := seatbeltArgs(j.withPrograms(programs()), temp, proxyAddress)
		return j.startWrapped(args, nil, j.env(hostEnv(), temp, proxyAddress), bashPath())
	}}
}

// seatbeltArgs returns the sandbox-exec command. The last rule that matches
// wins. Paths are parameters, so that none is read as a rule.
func seatbeltArgs(mounts []mount, temp, proxyAddress string) []string {
	rules := map[access]string{
		writable: "(allow file-read* file-map-executable file-write* (subpath PATH))\n(deny file-write-unlink (literal PATH))\n",
		readOnly: "(allow file-read* file-map-executable (subpath PATH))\n(deny file-write* (subpath PATH))\n",
		hidden:   "(deny file-read* file-write* (subpath PATH))\n",
	}
	args, profile := []string{"/usr/bin/sandbox-exec"}, []string{seatbeltBase}
	for i, m := range append(mounts, mount{path: temp}) {
		args = append(args, fmt.Sprintf("-DP%d=%s", i, m.path))
		profile = append(profile, strings.ReplaceAll(rules[m.access], "PATH", fmt.Sprintf(`(param "P%d")`, i)))
	}
	if _, port, err := net.SplitHostPort(proxyAddress); err == nil {
		profile = append(profile, `(allow network-outbound (remote tcp "localhost:`+port+`"))`+"\n",
			`(allow mach-lookup (global-name "com.apple.trustd.agent"))`+"\n")
	}
	return append(args, "-p", strings.Join(profile, ""), "--")
}
