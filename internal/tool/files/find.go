package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/knack/knack/internal/scope"
)

const (
	maxResults  = 300
	maxLineSize = 300
)

// unwalked folders are listed, but entered only when a call names them.
var unwalked = map[string]bool{".git": true, "node_modules": true, ".venv": true, "__pycache__": true}

type listInput struct {
	Path  string `json:"path,omitempty"`
	Glob  string `json:"glob,omitempty" jsonschema:"such as *.md or src/**/*.go"`
	Skill string `json:"skill,omitempty"`
}

func list(ctx context.Context, in listInput) (string, error) {
	return collect(ctx, in, "No files.", func(f found) []string {
		if f.isDir {
			return []string{f.shown + "/"}
		}
		return []string{f.shown}
	})
}

type searchInput struct {
	Pattern string `json:"pattern"`
	listInput
}

func search(ctx context.Context, in searchInput) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	literal, _ := pattern.LiteralPrefix()
	return collect(ctx, in.listInput, "No matches.", func(f found) (matches []string) {
		text, err := readText(scope.From(ctx), f.abs)
		if err != nil || !strings.Contains(text, literal) {
			return nil // as in grep -I, what is not readable text has no matches
		}
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimRight(line, "\r\n"); len(matches) <= maxResults && pattern.MatchString(line) {
				matches = append(matches, fmt.Sprintf("%s:%d: %s", f.shown, number, clip(line, maxLineSize)))
			}
		}
		return matches
	})
}

// found is an entry met on a walk.
type found struct {
	abs   string
	shown string // a path that read_file takes
	isDir bool
}

// collect gathers the lines that describe gives for each entry under in.Path.
// It goes breadth first, so that a cut listing still shows the top of the tree.
func collect(ctx context.Context, in listInput, none string, describe func(found) []string) (string, error) {
	if !doublestar.ValidatePattern(in.Glob) {
		return "", fmt.Errorf("bad glob %q", in.Glob)
	}
	s := scope.From(ctx)
	root, err := locate(s, in.Skill, in.Path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(root)
	if err != nil {
		return "", err
	}
	var lines []string
	queue := []found{{abs: root, shown: filepath.Clean(in.Path), isDir: info.IsDir()}}
	for ; len(queue) > 0 && len(lines) <= maxResults && ctx.Err() == nil; queue = queue[1:] {
		f := queue[0]
		if f.abs == root && !f.isDir || f.abs != root && matchesGlob(in.Glob, f.abs[len(root)+1:]) {
			lines = append(lines, describe(f)...)
		}
		if f.isDir && (f.abs == root || !unwalked[filepath.Base(f.abs)]) {
			entries, err := s.ReadDir(f.abs)
			if err != nil {
				lines = append(lines, fmt.Sprintf("[%v]", err))
			}
			queue = append(queue, children(f, entries)...)
		}
	}
	if len(lines) > maxResults {
		lines = append(lines[:maxResults], fmt.Sprintf("[stopped at %d results; narrow the path or glob]", maxResults))
	}
	return cmp.Or(strings.Join(lines, "\n"), none), ctx.Err()
}

func children(dir found, entries []fs.DirEntry) []found {
	all := make([]found, len(entries))
	for i, entry := range entries {
		all[i] = found{filepath.Join(dir.abs, entry.Name()), filepath.Join(dir.shown, entry.Name()), entry.IsDir()}
	}
	return all
}

// matchesGlob matches a glob without a slash against the name alone, at any depth.
func matchesGlob(glob, rel string) bool {
	if !strings.Contains(glob, "/") {
		rel = filepath.Base(rel)
	}
	return glob == "" || doublestar.MatchUnvalidated(glob, filepath.ToSlash(rel))
}
