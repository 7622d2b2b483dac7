// Package library holds the skills and flows that are bundled with knack.
package library

import (
	"embed"
	"io/fs"
)

//go:embed skills
var skills embed.FS

//go:embed flows
var flows embed.FS

// Skills returns the bundled skills, one folder each.
func Skills() fs.FS {
	folder, _ := fs.Sub(skills, "skills") // fails only on a malformed path
	return folder
}

// Flows returns the bundled flows, one file each.
func Flows() fs.FS {
	folder, _ := fs.Sub(flows, "flows") // fails only on a malformed path
	return folder
}
