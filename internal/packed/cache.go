package packed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	extension = ".packed"
	// A file that nothing has used for this long is deleted.
	maxIdle = 30 * 24 * time.Hour
)

var errDamaged = errors.New("damaged cache file")

// Cache is a folder of files, each a list of keys and then the arrays that were
// computed for them. A file appears whole and never changes, so any number of
// processes may share a cache without locks. The empty Cache keeps nothing.
type Cache string

// header precedes each array.
type header struct {
	Size     uint64
	Checksum uint32
}

// Write adds a file, and returns its path.
func (c Cache) Write(keys []uint64, arrays ...[]byte) (string, error) {
	if c == "" {
		return "", nil
	}
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(string(c), "*.tmp")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	for _, array := range append([][]byte{Bytes(keys)}, arrays...) {
		err = errors.Join(err, binary.Write(file, binary.LittleEndian, header{uint64(len(array)), crc32.ChecksumIEEE(array)}))
		_, failed := file.Write(array)
		err = errors.Join(err, failed)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(string(c), fmt.Sprintf("%016x%s", xxhash.Sum64(Bytes(keys)), extension))
	return path, os.Rename(file.Name(), path)
}

// Files yields each file with its keys read. Whatever cannot be read is skipped,
// since it can be computed again.
func (c Cache) Files() iter.Seq[*File] {
	return func(yield func(*File) bool) {
		entries, _ := os.ReadDir(string(c))
		for _, entry := range entries {
			if !visit(filepath.Join(string(c), entry.Name()), yield) {
				return
			}
		}
	}
}

func visit(path string, yield func(*File) bool) (more bool) {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	f := &File{Path: path, file: file}
	if f.info, err = file.Stat(); err != nil {
		file.Close()
		return true
	}
	more = true
	if filepath.Ext(path) == extension {
		if f.Keys = Read[uint64](f); f.Intact() {
			f.used = false
			more = yield(f)
		}
	}
	file.Close()
	switch idle := time.Since(f.info.ModTime()); {
	case !f.Intact(), !f.used && idle > maxIdle:
		_ = os.Remove(path)
	case f.used && idle > maxIdle/30:
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	return more
}

// File is an open file of a [Cache].
type File struct {
	Path string
	Keys []uint64

	file *os.File
	info os.FileInfo
	used bool
	err  error
}

// Intact reports whether every array so far was read whole and unchanged.
func (f *File) Intact() bool { return f.err == nil }

// Read returns the file's next array, which is sound only if the file is still [File.Intact].
func Read[T Number](f *File) []T {
	f.used = true
	var h header
	if f.err == nil {
		f.err = binary.Read(f.file, binary.LittleEndian, &h)
	}
	if f.err != nil || h.Size > uint64(f.info.Size()) {
		f.err = errDamaged
		return nil
	}
	array := make([]T, int(h.Size)/sizeOf[T]())
	if _, err := io.ReadFull(f.file, Bytes(array)); err != nil || crc32.ChecksumIEEE(Bytes(array)) != h.Checksum {
		f.err = errDamaged
	}
	return array
}
