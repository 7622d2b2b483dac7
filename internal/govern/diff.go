package govern

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/knack/knack/skill"
)

// Difference is how one version differs from another.
type Difference struct {
	Files []FileChange `json:"files"`
	// Breaking lists wider permissions and incompatible schemas.
	Breaking []string `json:"breaking"`
}

// FileChange is one file that differs.
type FileChange struct {
	Path  string `json:"path"`
	Patch string `json:"patch"` // a unified diff
}

// Diff compares two skills. Find returns the skills that they compose.
func Diff(before, after *skill.Skill, find func(string) *skill.Skill) Difference {
	d := Difference{Files: []FileChange{}, Breaking: append([]string{}, breakingChanges(before, after, find)...)}
	var paths []string
	var sides [2]map[string]skill.File
	for i, s := range []*skill.Skill{before, after} {
		sides[i] = map[string]skill.File{}
		for _, file := range s.Files {
			sides[i][file.Path], paths = file, append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		a, b := sides[0][path], sides[1][path]
		if a == b {
			continue
		}
		old, now := a.Text(), b.Text()
		var patch string
		if a.Executable != b.Executable {
			patch = fmt.Sprintf("%s: executable changes to %t\n", path, b.Executable)
		}
		switch {
		case strings.Contains(old+now, "\x00"):
			patch += path + ": a binary file differs\n"
		case old != now:
			patch += string(diff.Diff("a/"+path, []byte(old), "b/"+path, []byte(now)))
		case patch == "":
			patch = path + ": an empty file, or its encoding, differs\n"
		}
		d.Files = append(d.Files, FileChange{path, patch})
	}
	return d
}
