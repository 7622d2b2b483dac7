// Package backup copies a data folder into one file, and back.
package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/knack/knack/internal/archive"
	"github.com/knack/knack/internal/store"
)

const (
	workspaces = "workspaces"
	// originFile holds the path that the data folder had, which the record of each session starts with.
	originFile = "origin"
)

// Write makes a zip file of the database and the workspaces. Other processes may
// go on using them. It replaces no file.
func Write(ctx context.Context, db *store.Store, dataDir, path string) (err error) {
	if dataDir, err = filepath.EvalSymlinks(dataDir); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dataDir, "backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := cmp.Or(db.CopyTo(ctx, filepath.Join(scratch, store.FileName)), os.WriteFile(filepath.Join(scratch, originFile), []byte(dataDir), 0o600)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	out := zip.NewWriter(file)
	if err = cmp.Or(addTree(ctx, out, scratch, "."), addTree(ctx, out, dataDir, workspaces), out.Close(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// addTree adds the folders, files and links under top. It follows no link out of dir.
func addTree(ctx context.Context, out *zip.Writer, dir, top string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != "." && entry.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 {
			err = addEntry(out, root, name, entry)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running agent removed it
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
}

func addEntry(out *zip.Writer, root *os.Root, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	var content io.Reader = strings.NewReader("")
	switch {
	case entry.IsDir():
		header.Name += "/"
	case entry.Type() == fs.ModeSymlink:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		content = strings.NewReader(target)
	default:
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		content = file
	}
	to, err := out.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(to, content)
	}
	return err
}

// Restore unpacks a backup as a data folder, which must be absent or empty. The
// backup is checked before any of it is put in place.
func Restore(ctx context.Context, path, dataDir string) error {
	if entries, _ := os.ReadDir(dataDir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: move it aside, or name a new folder with --data", dataDir)
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	dataDir, err := filepath.EvalSymlinks(dataDir)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dataDir, "restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := unpack(ctx, path, scratch, dataDir); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// The database goes last, so that a folder which has it is complete.
	for _, name := range []string{workspaces, store.FileName} {
		if err := os.Rename(filepath.Join(scratch, name), filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func unpack(ctx context.Context, path, scratch, dataDir string) error {
	if err := archive.Unpack(path, scratch, archive.Limits{Bytes: math.MaxInt64 - 1, Entries: math.MaxInt, DropLinksOut: true}); err != nil {
		return err
	}
	origin, err := os.ReadFile(filepath.Join(scratch, originFile))
	if err := cmp.Or(err, os.Chmod(filepath.Join(scratch, store.FileName), 0o600)); err != nil {
		return errors.New("it is not a backup that knack made")
	}
	db, err := store.Open(ctx, scratch)
	if err != nil {
		return err
	}
	return cmp.Or(db.Check(ctx), db.Write(func(tx *store.Tx) error {
		return tx.MoveWorkspaces(filepath.Join(string(origin), workspaces), filepath.Join(dataDir, workspaces))
	}), db.Close())
}
