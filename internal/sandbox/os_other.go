//go:build !linux

package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

func nativeBackends() []backend {
	if runtime.GOOS != "darwin" {
		return nil
	}
	return []backend{seatbeltBackend()}
}

// descendants lists the processes below a group leader, and the orphans still in its group.
func descendants(leader int) []usage {
	table, _ := exec.Command("/bin/ps", "-axo", "pid=,ppid=,pgid=,rss=").Output()
	children := map[int][]usage{}
	for line := range strings.Lines(string(table)) {
		p := usage{threads: 1}
		var parent, group int
		if _, err := fmt.Sscan(line, &p.pid, &parent, &group, &p.memoryKB); err != nil {
			continue
		}
		if group == leader {
			parent = -1
		}
		children[parent] = append(children[parent], p)
	}
	all := children[-1]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i].pid]...)
	}
	return all
}
