package skill

import (
	"io/fs"
	"syscall"
)

// changeTime moves with every write, even one that restores the modification time.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
