// Package library holds the skills that are bundled with knack.
package library

import (
	"embed"
	"io/fs"
)

//go:embed skills
var skills embed.FS

// Skills returns the bundled skills, one folder each.
func Skills() fs.FS {
	folder, _ := fs.Sub(skills, "skills") // fails only on a malformed path
	return folder
}
