package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/knack/knack/internal/scope"
)

// access is what a command may do under a path. A greater one is stricter.
type access int

const (
	writable access = iota
	readOnly
	hidden
)

// mount gives a path its access, and keeps it from being renamed or removed.
type mount struct {
	path   string
	access access
	kind   fs.FileMode // the type bits
}

func readOnlyMount(path string) (mount, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return mount{}, false
	}
	return mount{path, readOnly, info.Mode().Type()}, true
}

// restricted lists the paths inside the workspace that are not writable.
func restricted(sc scope.Scope) []string {
	return slices.DeleteFunc(slices.Concat(sc.Protected, sc.Hidden, sc.ReadOnly()), func(path string) bool {
		return !scope.Within(sc.Workspace, path)
	})
}

// layOut turns the scope into j.mounts, each after those that contain it.
func (j *job) layOut() error {
	sc := j.scope
	l := layout{sc.Workspace: {sc.Workspace, writable, fs.ModeDir}}
	if len(restricted(sc)) > 0 {
		if err := j.holdPlaceholders(l); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(slices.Values(sc.Protected)) {
		if err := l.restrict(sc.Workspace, path, readOnly); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(slices.Values(sc.Hidden)) {
		if err := l.restrict(sc.Workspace, path, hidden); err != nil {
			return err
		}
	}
	for _, path := range sc.ReadOnly() {
		if m, ok := readOnlyMount(path); ok && path != sc.Workspace {
			l[path] = m
		}
	}
	j.mounts = slices.SortedFunc(maps.Values(l), byPath)
	return nil
}

func byPath(a, b mount) int { return strings.Compare(a.path, b.path) }

// withPrograms returns the job's mounts and those of the programs that lie outside its workspace.
func (j *job) withPrograms(programs []mount) []mount {
	all := slices.DeleteFunc(slices.Clone(programs), func(m mount) bool { return scope.Within(j.scope.Workspace, m.path) })
	return slices.SortedStableFunc(slices.Values(append(all, j.mounts...)), byPath)
}

// layout holds mounts by path.
type layout map[string]mount

// restrict gives a path in the workspace its access. The folders on the way
// become mounts too, or a command could move one aside and build the path anew.
func (l layout) restrict(workspace, path string, want access) error {
	if !scope.Within(workspace, path) {
		return nil
	}
	at, current := workspace, writable
	for name := range strings.SplitSeq(path[len(workspace):], string(filepath.Separator)) {
		at = filepath.Join(at, name)
		if current = max(current, l[at].access); current >= want {
			return nil
		}
		info, err := os.Lstat(at)
		missing := errors.Is(err, fs.ErrNotExist)
		if missing && current == readOnly {
			return nil
		} else if missing {
			info, err = makePlaceholder(at)
		}
		switch {
		case err != nil:
			return fmt.Errorf("%w: cannot protect %s: %w", scope.ErrDenied, path, err)
		case isPlaceholder(info), info.Mode().Type() == fs.ModeSymlink, at != path && !info.IsDir():
			l[at] = mount{at, max(readOnly, l[at].access), info.Mode().Type()}
			return nil
		case at == path:
			l[at] = mount{at, want, info.Mode().Type()}
		case current == writable:
			l[at] = mount{at, writable, fs.ModeDir}
		}
	}
	return nil
}

// A mount needs something to cover, so an empty placeholder stands at each
// protected path that does not exist. Its date tells it from the user's files,
// even after a crash.
var placeholderDate = time.Date(1984, time.May, 4, 3, 2, 10, 0, time.UTC)

func makePlaceholder(path string) (fs.FileInfo, error) {
	var err error
	// The kind is the one that other programs expect: git fails on an empty .git file.
	if strings.Contains(filepath.Base(path)[1:], ".") {
		var file *os.File
		if file, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o666); err == nil {
			err = file.Close()
		}
	} else {
		err = os.Mkdir(path, 0o777)
	}
	if err == nil {
		err = os.Chtimes(path, placeholderDate, placeholderDate)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.Lstat(path)
}

func isPlaceholder(info fs.FileInfo) bool { return info.ModTime().Equal(placeholderDate) }

// holdPlaceholders has the last job in the workspace remove them. Removing one
// earlier would lift its mount in the sandboxes still running.
func (j *job) holdPlaceholders(l layout) error {
	unlock, err := shareLock(j.scope.Workspace, func() {
		for path := range l {
			if info, err := os.Lstat(path); err == nil && isPlaceholder(info) && (info.IsDir() || info.Size() == 0) {
				_ = os.Remove(path)
			}
		}
	})
	if err != nil {
		return fmt.Errorf("locking the workspace: %w", err)
	}
	j.onRelease(unlock)
	return nil
}
