//go:build !linux && !darwin

package skill

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
