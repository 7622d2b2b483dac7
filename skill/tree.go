package skill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// tree is a library folder, on disk or in an fs.FS. Names in it are relative and
// have forward slashes.
type tree struct {
	fsys  fs.FS
	label string // what paths in messages start with
	real  string // its path on disk without links; empty for an fs.FS
}

func diskTree(dir string) (tree, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return tree{}, err
	}
	resolved, err := filepath.EvalSymlinks(abs)
	return tree{fsys: os.DirFS(resolved), label: dir, real: resolved}, err
}

func (t tree) path(name string) string { return filepath.Join(t.label, filepath.FromSlash(name)) }

// resolve returns where a name leads once all links are followed.
func (t tree) resolve(name string) (string, error) {
	if t.real == "" {
		return "", errors.New("links are followed only on disk")
	}
	return filepath.EvalSymlinks(filepath.Join(t.real, filepath.FromSlash(name)))
}

func (t tree) open(name string) (fs.File, error) {
	if t.real == "" {
		return t.fsys.Open(name)
	}
	// O_NONBLOCK saves four system calls, and cannot hang if a pipe took the file's place.
	return os.OpenFile(filepath.Join(t.real, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// read returns a regular file whose size the caller has checked.
func (t tree) read(name string, info fs.FileInfo) (File, error) {
	in, err := t.open(name)
	if err != nil {
		return File{}, err
	}
	defer in.Close()
	data := make([]byte, info.Size())
	n, err := io.ReadFull(in, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return File{}, err
	}
	// Nothing else holds data, so the string can have it without a copy.
	file := File{Data: unsafe.String(unsafe.SliceData(data), n), Executable: info.Mode()&0o100 != 0}
	if t.real == "" || runtime.GOOS == "windows" { // neither has an executable bit
		file.Executable = file.Executable || strings.HasPrefix(file.Data, "#!")
	}
	return file, nil
}

// readSmall stamps and reads a file that stands alone, of at most limit bytes.
func (t tree) readSmall(w *watch, name string, limit int64) (File, error) {
	info, err := w.stat(t, name)
	switch {
	case err != nil:
		return File{}, err
	case !info.Mode().IsRegular():
		return File{}, errors.New("it is not a regular file")
	case info.Size() > limit:
		return File{}, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return t.read(name, info)
}

// cause returns an error's text without the path, which the problem states.
func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// stamp is what a stat call says about whether a file or folder has changed.
type stamp struct {
	name                    string
	size, modified, changed int64
	mode                    fs.FileMode
}

func stampOf(name string, info fs.FileInfo) stamp {
	if info == nil {
		return stamp{name: name}
	}
	return stamp{name, info.Size(), info.ModTime().UnixNano(), changeTime(info), info.Mode()}
}

// watch is the stamps of all that something was read from.
type watch struct {
	stamps []stamp
	unsure bool // the stamps could stay the same through a change
}

// stat stamps a name, which need not exist. Call it before reading.
func (w *watch) stat(t tree, name string) (fs.FileInfo, error) {
	info, err := fs.Stat(t.fsys, name)
	s := stampOf(name, info)
	w.stamps = append(w.stamps, s)
	w.unsure = w.unsure || isRecent(s.modified) || isRecent(s.changed)
	return info, err
}

// isRecent reports whether a file system's clock may not have moved on since a
// time, so that a second write would get the same one. Some count whole seconds.
func isRecent(unixNano int64) bool {
	tick := 50 * time.Millisecond
	if unixNano%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, unixNano)).Abs() < tick
}

func (w *watch) unchanged(t tree) bool {
	return !w.unsure && !slices.ContainsFunc(w.stamps, func(s stamp) bool {
		info, _ := fs.Stat(t.fsys, s.name)
		return stampOf(s.name, info) != s
	})
}
