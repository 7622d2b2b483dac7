package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/knack/knack/skill"
)

// What can become of a skill.
const (
	Added     = "added"
	Updated   = "updated"
	Unchanged = "unchanged"
	Refused   = "refused"
)

// Outcome is what became of one skill.
type Outcome struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func refused(name, format string, args ...any) Outcome {
	return Outcome{Name: name, Status: Refused, Reason: fmt.Sprintf(format, args...)}
}

// Options say what to take from a source.
type Options struct {
	Only   []string // names of skills; empty takes all
	Update bool     // accept new bytes from the source that a skill is pinned to
}

// folder is a folder of skills that this process alone is changing.
type folder struct {
	dir     string
	lock    lock
	library *skill.Library
}

// inFolder calls change with a folder's lock file read, and other installs kept out.
func inFolder(dir string, change func(*folder) error) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if dir, err = realPath(dir); err != nil {
		return err
	}
	guard := flock.New(filepath.Join(dir, "."+LockFile+".guard"))
	if err := guard.Lock(); err != nil {
		return err
	}
	defer guard.Close()
	f := &folder{dir: dir, library: skill.NewFolders(dir).Scan()}
	if f.lock, err = readLock(dir); err != nil {
		return err
	}
	return change(f)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Add installs a source's skills in a folder, and pins them. It never replaces a
// skill from another source, or one that has been edited, and runs nothing.
func Add(ctx context.Context, dir string, source Source, options Options) (outcomes []Outcome, err error) {
	found, err := fetch(ctx, source, options.Only)
	if err != nil {
		return nil, err
	}
	err = inFolder(dir, func(f *folder) error {
		outcomes = found.refusals
		for _, s := range found.skills {
			outcomes = append(outcomes, f.add(s, pinOf(found.source.forLock(f.dir), s), options.Update))
		}
		if len(f.lock.Skills) == 0 {
			return nil
		}
		return f.lock.write(f.dir)
	})
	return outcomes, err
}

func (f *folder) add(s *skill.Skill, pin Pin, update bool) Outcome {
	path := filepath.Join(f.dir, s.Name)
	old, pinned := f.lock.Skills[s.Name]
	_, absent := os.Lstat(path)
	outcome := Outcome{Name: s.Name, Status: Added, Path: path, Digest: s.Digest}
	switch namesake := f.namesake(s.Name); {
	case pinned && !old.Source.sameAs(pin.Source):
		return refused(s.Name, "it is installed from %s; two skills cannot share a name", old.Source.Location)
	case pinned && old.Digest != s.Digest && !update:
		return refused(s.Name, "the source no longer has the pinned bytes (%s); --update accepts them", strings.Join(old.differences(s), ", "))
	case pinned && old.Source.Tag && old.Source.Ref == pin.Source.Ref && old.Source.Commit != pin.Source.Commit && !update:
		return refused(s.Name, "the tag %s has moved from %s; --update accepts that", old.Source.Ref, old.Source.Commit)
	case pinned && absent == nil:
		if faults := old.check(path); len(faults) > 0 {
			return refused(s.Name, "%s; move the folder aside to install it again", strings.Join(faults, ", "))
		}
		if outcome.Status = Updated; old.Digest == s.Digest {
			outcome.Status = Unchanged
		}
	case absent == nil || namesake != nil:
		// The same bytes in place are what an install leaves if it is killed before it writes the lock.
		if absent != nil || len(pin.check(path)) > 0 {
			return refused(s.Name, "%s exists already; two skills cannot share a name", cmp.Or(namesake, &skill.Skill{Path: path}).Path)
		}
		outcome.Status = Unchanged
	}
	if outcome.Status != Unchanged {
		if err := f.put(s, old); err != nil {
			return refused(s.Name, "%v", err)
		}
	}
	f.lock.Skills[s.Name] = pin
	return outcome
}

func (f *folder) namesake(name string) *skill.Skill {
	if at := slices.IndexFunc(f.library.Skills, func(s *skill.Skill) bool { return strings.EqualFold(s.Name, name) }); at >= 0 {
		return f.library.Skills[at]
	}
	return nil
}

// put writes a skill beside its place and renames it in, so that none is ever half there.
func (f *folder) put(s *skill.Skill, old Pin) error {
	scratch, err := os.MkdirTemp(f.dir, ".add-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path, fresh, before := filepath.Join(f.dir, s.Name), filepath.Join(scratch, "new"), filepath.Join(scratch, "old")
	if err := skill.WriteFiles(fresh, s.Files); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err != nil {
		return os.Rename(fresh, path)
	}
	if own := strangers(path, old); len(own) > 0 {
		return fmt.Errorf("%s is not part of the skill, and an update would delete it: move it first", own[0])
	}
	if err := os.Rename(path, before); err != nil {
		return err
	}
	if err := os.Rename(fresh, path); err != nil {
		return errors.Join(err, os.Rename(before, path))
	}
	return nil
}

// strangers returns the files of a folder that no skill includes, such as .env,
// less those that tools make again.
func strangers(dir string, pin Pin) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "__pycache__" || entry.Name() == "node_modules":
			return fs.SkipDir
		case !entry.IsDir() && pin.Files[name] == "" && entry.Name() != ".DS_Store":
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	return paths
}

// Restore installs each skill that a folder's lock file pins and the folder
// lacks, and checks the others. It accepts only the pinned bytes.
func Restore(ctx context.Context, dir string) (outcomes []Outcome, err error) {
	if _, err := os.Stat(filepath.Join(dir, LockFile)); err != nil {
		return nil, fmt.Errorf("name a source, since there is no lock file to install from: %w", err)
	}
	err = inFolder(dir, func(f *folder) error {
		missing := map[Source][]string{}
		for _, name := range slices.Sorted(maps.Keys(f.lock.Skills)) {
			pin, path := f.lock.Skills[name], filepath.Join(f.dir, name)
			if _, err := os.Lstat(path); err != nil {
				missing[pin.Source] = append(missing[pin.Source], name)
			} else if faults := pin.check(path); len(faults) > 0 {
				outcomes = append(outcomes, refused(name, "%s", strings.Join(faults, ", ")))
			} else {
				outcomes = append(outcomes, Outcome{Name: name, Status: Unchanged, Path: path, Digest: pin.Digest})
			}
		}
		for source, names := range missing {
			found, err := fetch(ctx, source.fromLock(f.dir), names)
			if err != nil {
				outcomes = append(outcomes, refused(strings.Join(names, ", "), "%v", err))
				continue
			}
			outcomes = append(outcomes, found.refusals...)
			for _, s := range found.skills {
				outcomes = append(outcomes, f.add(s, pinOf(source, s), false))
			}
		}
		slices.SortFunc(outcomes, func(a, b Outcome) int { return strings.Compare(a.Name, b.Name) })
		return ctx.Err()
	})
	return outcomes, err
}
