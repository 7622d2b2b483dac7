package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// descendants lists the processes below one.
func descendants(pid int) []usage {
	var all []usage
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			status := readStatus(child)
			all = append(all, usage{child, status.number("Threads"), status.number("RssAnon") + status.number("RssShmem")})
			all = append(all, descendants(child)...)
		}
	}
	return all
}

func isDescendant(pid, ancestor int) bool {
	for pid > 1 {
		if pid = readStatus(pid).number("PPid"); pid == ancestor {
			return true
		}
	}
	return false
}

// status is the text of /proc/PID/status. It is empty for a process that has ended.
type status string

func readStatus(pid int) status {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return status(text)
}

func (s status) number(key string) (n int) {
	_, rest, _ := strings.Cut(string(s), "\n"+key+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}
