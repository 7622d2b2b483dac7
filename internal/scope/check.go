package scope

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ErrDenied is wrapped by every refusal, so that a run can tell a denial from a failure.
var ErrDenied = errors.New("denied")

// reserved names configure programs that run outside the sandbox, so the file
// tools write them at no depth.
var reserved = []string{".git", "knack.yaml"}

const maxLinks = 40

// CheckRead returns the real path of a file that may be read. A relative path
// is in the workspace. The file need not exist.
func (s Scope) CheckRead(path string) (string, error) {
	abs, err := s.resolve(path)
	switch {
	case s.isGranted(abs):
	case !Within(s.Workspace, abs):
		return "", fmt.Errorf("%w: %s is outside the workspace and the active skills", ErrDenied, path)
	case s.covers(s.Hidden, abs):
		return "", fmt.Errorf("%w: %s is hidden from the agent", ErrDenied, path)
	}
	return abs, err
}

// CheckWrite returns the real path of a file that may be created or changed.
func (s Scope) CheckWrite(path string) (string, error) {
	abs, err := s.resolve(path)
	switch {
	case !Within(s.Workspace, abs):
		return "", fmt.Errorf("%w: %s is outside the workspace, the only place that can be written", ErrDenied, path)
	case s.covers(s.Protected, abs), s.covers(s.Hidden, abs), s.isGranted(abs), isReserved(abs[len(s.Workspace):]):
		return "", fmt.Errorf("%w: %s is protected and cannot be changed or created", ErrDenied, path)
	}
	return abs, err
}

// ReadOnly lists the active skills' folders and the Readable paths, in order.
func (s Scope) ReadOnly() []string {
	paths := slices.Clone(s.Readable)
	for _, dir := range s.Skills {
		paths = append(paths, dir)
	}
	slices.Sort(paths)
	return paths
}

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

func (s Scope) isGranted(abs string) bool {
	return slices.ContainsFunc(s.ReadOnly(), func(dir string) bool {
		// A grant around the workspace does not lift the rules inside it.
		return Within(dir, abs) && (!Within(dir, s.Workspace) || !Within(s.Workspace, abs))
	})
}

// covers reports whether abs lies in one of the workspace paths given, under any spelling.
func (s Scope) covers(paths []string, abs string) bool {
	abs = fold(abs)
	return slices.ContainsFunc(paths, func(path string) bool {
		return Within(s.Workspace, path) && Within(fold(path), abs)
	})
}

func isReserved(rel string) bool {
	for name := range strings.SplitSeq(fold(rel), string(filepath.Separator)) {
		// Windows ignores trailing dots and spaces, and a stream's name.
		name, _, _ = strings.Cut(name, ":")
		if slices.Contains(reserved, strings.TrimRight(name, ". ")) {
			return true
		}
	}
	return false
}

// fold gives one spelling to the names that some file systems take as the same.
func fold(path string) string {
	return strings.ToLower(strings.ToUpper(norm.NFC.String(path)))
}

// resolve makes path absolute and follows its links. With an error it still
// returns how far it got, so that a path outside the scope is denied without
// telling what is there.
func (s Scope) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Workspace, path)
	}
	return follow(filepath.Clean(path), maxLinks)
}

// follow is filepath.EvalSymlinks for a path whose end may not exist yet.
func follow(path string, linksLeft int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved, nil
	}
	if !errors.Is(err, fs.ErrNotExist) || linksLeft == 0 || filepath.Dir(path) == path {
		return path, fmt.Errorf("%s: %w", path, err)
	}
	dir, err := follow(filepath.Dir(path), linksLeft)
	path = filepath.Join(dir, filepath.Base(path))
	target, notLink := os.Readlink(path)
	if err != nil || notLink != nil {
		return path, err
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return follow(filepath.Clean(target), linksLeft-1)
}
