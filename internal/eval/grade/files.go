package grade

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/textfile"
)

// The most that a grader reads of a workspace.
const (
	maxFiles = 10_000
	maxBytes = 128 << 20
)

// notArtifacts are folders that the harness and common tools fill.
var notArtifacts = []string{".agents", ".claude", ".git", ".venv", "__pycache__", "node_modules", "tool-output"}

// text looks in the answer, or in the files that the grader names.
func (g *grading) text(grader suite.Grader) (finding, error) {
	expression := grader.Pattern
	if expression == "" {
		expression = regexp.QuoteMeta(grader.Text)
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return finding{}, err
	}
	files, where := []suite.File{{Data: []byte(g.attempt.Answer)}}, "the answer"
	if grader.Path != "" {
		where = grader.Path
		if files, err = g.read(g.matching(grader.Path)); err != nil || len(files) == 0 {
			return holds(false, "there is no file %s", where), err
		}
	}
	found := slices.ContainsFunc(files, func(f suite.File) bool { return pattern.Match(textfile.Decode(f.Data)) })
	if grader.Type == suite.Contains || grader.Type == suite.Regex {
		return holds(found, "not found in %s", where), nil
	}
	return holds(!found, "found in %s", where), nil
}

func (g *grading) exists(grader suite.Grader) finding {
	names := g.matching(grader.Path)
	if grader.Type == suite.FileAbsent {
		return holds(len(names) == 0, "found %s", names)
	}
	return holds(len(names) > 0, "there is no such file")
}

// matching returns the paths that a glob matches, less links that lead nowhere or outside.
func (g *grading) matching(glob string) []string {
	names, _ := fs.Glob(plainFolders{g.root.FS()}, glob) // the suite has checked the pattern
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := g.root.Stat(name)
		return err != nil
	})
}

// plainFolders lists only what is a folder: opening a named pipe would wait for ever.
type plainFolders struct{ fs.FS }

func (p plainFolders) Stat(name string) (fs.FileInfo, error) { return fs.Stat(p.FS, name) }

func (p plainFolders) ReadDir(name string) ([]fs.DirEntry, error) {
	if info, err := p.Stat(name); err != nil || !info.IsDir() {
		return nil, fs.ErrInvalid
	}
	return fs.ReadDir(p.FS, name)
}

// read returns the regular files among the names.
func (g *grading) read(names []string) (files []suite.File, err error) {
	var size int64
	for _, name := range names {
		info, err := g.root.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if size += info.Size(); size > maxBytes || len(files) == maxFiles {
			return nil, fmt.Errorf("a grader reads at most %d files and %d MiB", maxFiles, maxBytes>>20)
		}
		data, err := g.root.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, suite.File{Path: name, Data: data})
	}
	return files, nil
}

// artifacts returns the files that the agent made or changed.
func (g *grading) artifacts() ([]suite.File, error) {
	var names []string
	err := fs.WalkDir(g.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(notArtifacts, entry.Name()) {
			return fs.SkipDir
		}
		names = append(names, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	inputs := map[string][]byte{}
	for _, input := range g.of.Inputs {
		inputs[input.Path] = input.Data
	}
	files, err := g.read(names)
	return slices.DeleteFunc(files, func(f suite.File) bool {
		given, ok := inputs[f.Path]
		return ok && bytes.Equal(given, f.Data)
	}), err
}
