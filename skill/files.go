package skill

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unsafe"

	"github.com/knack/knack/internal/textfile"
)

// The files that have a meaning in a skill's folder. Any letter case is read.
const (
	MainFile     = "SKILL.md"
	ManifestFile = "skill.yaml"
)

// The limits of one skill. A skill past any of them is reported and not loaded.
const (
	MaxFiles = 5000     // files and folders
	MaxBytes = 64 << 20 // all files together

	maxMainBytes = 2 << 20
	maxYAMLBytes = 256 << 10 // front matter, skill.yaml
)

// Text returns the file's contents decoded, without a byte-order mark.
func (f File) Text() string {
	// Every mark starts with a byte from 0xEF up. Other files need no copy.
	if f.Data == "" || f.Data[0] < 0xEF {
		return f.Data
	}
	return string(textfile.Decode([]byte(f.Data)))
}

// Digest identifies a set of files. It is "sha256:" and the SHA-256, in
// lower-case hex, of one line for each file, in byte order of the paths:
//
//	HASH SP MODE SP PATH LF
//
// HASH is the SHA-256 of the file's bytes in lower-case hex, and MODE is 755 for
// an executable file and 644 for any other. A skill's paths hold no line breaks.
func Digest(files []File) string {
	lines := make([]byte, 0, 256)
	for _, f := range sortedByPath(files) {
		sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(f.Data), len(f.Data)))
		lines = hex.AppendEncode(lines, sum[:])
		lines = fmt.Appendf(lines, " %o %s\n", f.mode(), f.Path)
	}
	sum := sha256.Sum256(lines)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	}
	return 0o644
}

func sortedByPath(files []File) []File {
	files = slices.Clone(files)
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// WriteFiles creates dir if needed and writes files into it. It replaces no
// file, and writes nothing outside dir, by a path or through a link.
func WriteFiles(dir string, files []File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		if err := writeFile(root, f); err != nil {
			return fmt.Errorf("write into %s: %w", dir, err)
		}
	}
	return nil
}

func writeFile(root *os.Root, f File) error {
	if !validPath(f.Path) {
		return fmt.Errorf("%q is not a plain relative path", f.Path)
	}
	if err := root.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
		return err
	}
	out, err := root.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode())
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.Data)
	return errors.Join(err, out.Close())
}

func validPath(name string) bool {
	return name != "." && fs.ValidPath(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// checkFiles reports what makes a sorted list of files unfit to be a skill.
func (p *parser) checkFiles(files []File) {
	size := 0
	for i, f := range files {
		size += len(f.Data)
		switch {
		case !validPath(f.Path):
			p.fail(p.path, 1, fmt.Sprintf("%q is not a plain path inside the skill's folder", f.Path), "rename the file")
		case i > 0 && f.Path == files[i-1].Path:
			p.fail(p.path, 1, fmt.Sprintf("there are two files named %q", f.Path), "remove one")
		}
	}
	p.checkSize(p.path, len(files), int64(size))
}

// checkSize reports whether a skill is within the limits.
func (r *report) checkSize(path string, files int, bytes int64) bool {
	switch {
	case files > MaxFiles:
		r.fail(path, 1, fmt.Sprintf("the skill has more than %d files and folders", MaxFiles), "move what it does not need out of its folder")
	case bytes > MaxBytes:
		r.fail(path, 1, fmt.Sprintf("the skill is larger than %d MiB", MaxBytes>>20), "move large files out of its folder")
	default:
		return true
	}
	return false
}
