package scope

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// MaxFileSize is the most that ReadFile reads.
const MaxFileSize = 64 << 20

// ReadFile returns the contents of a regular file that may be read.
func (s Scope) ReadFile(path string) ([]byte, error) {
	file, info, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch {
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s has %d bytes; the limit is %d MiB", path, info.Size(), MaxFileSize>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// ReadDir returns the entries of a folder that may be read, by name, less the hidden ones.
func (s Scope) ReadDir(path string) ([]fs.DirEntry, error) {
	dir, _, err := s.open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		abs := filepath.Join(dir.Name(), entry.Name())
		return s.covers(s.Hidden, abs) && !s.isGranted(abs)
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// WriteFile creates or replaces a file that may be written, and the folders
// above it. It replaces by renaming, so a failed write loses nothing and a hard
// link to a protected file is not written through.
func (s Scope) WriteFile(path string, data []byte) error {
	abs, err := s.CheckWrite(path)
	if err != nil {
		return err
	}
	if abs == s.Workspace {
		return fmt.Errorf("%s is a folder", abs)
	}
	dir, err := s.openParent(abs, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	name, draft := filepath.Base(abs), ".knack-"+rand.Text()
	old, err := dir.Lstat(name)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	file, err := dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	defer dir.Remove(draft) //nolint:errcheck // it is gone once renamed
	_, err = file.Write(data)
	if exists && err == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return dir.Rename(draft, name)
}

func (s Scope) open(path string) (*os.File, fs.FileInfo, error) {
	abs, err := s.CheckRead(path)
	if err != nil {
		return nil, nil, err
	}
	dir, err := s.openParent(abs, false)
	if err != nil {
		return nil, nil, named(path, err)
	}
	defer dir.Close()
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := dir.OpenFile(filepath.Base(abs), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, named(path, err)
	}
	info, err := file.Stat()
	if err == nil {
		err = checkUnmoved(dir, filepath.Base(abs), info)
	}
	if err != nil {
		file.Close()
		return nil, nil, named(path, err)
	}
	return file, info, nil
}

// openParent opens the folder that holds abs. Inside the workspace it descends
// a step at a time and follows no link: a running command may have planted one
// since the path was checked.
func (s Scope) openParent(abs string, create bool) (*os.Root, error) {
	parent := filepath.Dir(abs)
	if !Within(s.Workspace, parent) {
		return os.OpenRoot(parent)
	}
	dir, err := os.OpenRoot(s.Workspace)
	for name := range strings.SplitSeq(parent[len(s.Workspace):], string(filepath.Separator)) {
		if err == nil && name != "" {
			dir, err = descend(dir, name, create)
		}
	}
	return dir, err
}

// descend closes dir and returns its child.
func descend(dir *os.Root, name string, create bool) (*os.Root, error) {
	defer dir.Close()
	if create {
		if err := dir.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	// The final dot makes anything but a folder fail at once, where a named pipe would block.
	child, err := dir.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	info, err := child.Stat(".")
	if err == nil {
		err = checkUnmoved(dir, name, info)
	}
	if err != nil {
		child.Close()
		return nil, err
	}
	return child, nil
}

// checkUnmoved checks that what was opened is the entry itself, and not a link's target.
func checkUnmoved(dir *os.Root, name string, opened fs.FileInfo) error {
	entry, err := dir.Lstat(name)
	if err == nil && !os.SameFile(entry, opened) {
		return fmt.Errorf("%w: %s was replaced while it was being opened", ErrDenied, name)
	}
	return err
}

// named words an error with the caller's path in place of a system call and one component.
func named(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
