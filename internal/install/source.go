package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/archive"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/skill"
)

// The kinds of source.
const (
	fromFolder  = "folder"
	fromArchive = "archive"
	fromGit     = "git"
	fromIndex   = "index"
)

var unpackLimits = archive.Limits{Bytes: 256 << 20, Entries: 50_000}

// Source is where skills come from.
type Source struct {
	Kind     string `json:"kind"             yaml:"kind"`
	Location string `json:"location"         yaml:"location"`
	Plugin   string `json:"plugin,omitempty" yaml:"plugin"` // one plugin of a marketplace
	// For git: what was asked for, whether that is a tag, and what it meant.
	Ref    string `json:"ref,omitempty"    yaml:"ref"`
	Tag    bool   `json:"tag,omitempty"    yaml:"tag"`
	Commit string `json:"commit,omitempty" yaml:"commit"`
}

var (
	archiveName = regexp.MustCompile(`(?i)\.(zip|skill|tar|tar\.gz|tgz)$`)
	gitAddress  = regexp.MustCompile(`^(ssh|git|file)://|^[\w.-]+@[\w.-]+:`)
)

// ParseSource tells what kind of source a path or URL is. A git source may end in #REF.
func ParseSource(text string) (Source, error) {
	if info, err := os.Stat(text); err == nil && !info.IsDir() && !strings.EqualFold(filepath.Ext(text), ".md") {
		return Source{Kind: fromArchive, Location: text}, nil
	} else if err == nil && !strings.HasSuffix(text, ".git") {
		return Source{Kind: fromFolder, Location: text}, nil
	}
	location, ref, _ := strings.Cut(text, "#")
	git := Source{Kind: fromGit, Location: strings.TrimPrefix(location, "git+"), Ref: ref}
	if _, err := os.Stat(location); err == nil || git.Location != location || gitAddress.MatchString(location) {
		return git, nil
	}
	address, err := url.Parse(location)
	switch {
	case err != nil || !isWeb(location):
		return Source{}, fmt.Errorf("%s is no folder, archive or URL", text)
	case archiveName.MatchString(address.Path):
		return Source{Kind: fromArchive, Location: location}, nil
	case strings.Trim(address.Path, "/") == "":
		return Source{Kind: fromIndex, Location: address.JoinPath(IndexPath).String()}, nil
	case strings.HasSuffix(strings.TrimRight(address.Path, "/"), path.Dir(IndexPath)):
		return Source{Kind: fromIndex, Location: address.JoinPath(path.Base(IndexPath)).String()}, nil
	case path.Ext(address.Path) == ".json":
		return Source{Kind: fromIndex, Location: location}, nil
	}
	return git, nil
}

func isWeb(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

func (s Source) isPath() bool { return !isWeb(s.Location) && !gitAddress.MatchString(s.Location) }

func (s Source) sameAs(other Source) bool {
	return s.Location == other.Location && s.Plugin == other.Plugin
}

// forLock returns the source as it may be committed: with no password or signed
// query, and with a path that holds wherever the project is checked out.
func (s Source) forLock(dir string) Source {
	if isWeb(s.Location) {
		s.Location = withoutSecrets(s.Location)
	} else if absolute, err := realPath(s.Location); err == nil && s.isPath() {
		if s.Location, err = filepath.Rel(dir, absolute); err != nil {
			s.Location = absolute
		}
		s.Location = filepath.ToSlash(s.Location)
	}
	return s
}

func withoutSecrets(location string) string {
	address, err := url.Parse(location)
	if err != nil || !isWeb(location) {
		return location
	}
	address.User, address.RawQuery = nil, ""
	return address.String()
}

func (s Source) fromLock(dir string) Source {
	if s.isPath() && !filepath.IsAbs(s.Location) {
		s.Location = filepath.Join(dir, s.Location)
	}
	return s
}

// haul is what a source held.
type haul struct {
	source   Source // with the commit that was read
	skills   []*skill.Skill
	refusals []Outcome
	wanted   []string // empty for all
	scratch  string
}

func (h *haul) wants(name string) bool { return len(h.wanted) == 0 || slices.Contains(h.wanted, name) }

// fetch reads a source's skills into memory, and leaves nothing on disk.
func fetch(ctx context.Context, source Source, only []string) (h *haul, err error) {
	h = &haul{source: source, wanted: only}
	if h.scratch, err = os.MkdirTemp("", "knack-add-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(h.scratch)
	if source.Kind == fromIndex {
		err = h.readIndex(ctx)
	} else if dir, failed := h.tree(ctx, &h.source); failed != nil {
		err = failed
	} else {
		err = h.readTree(ctx, dir)
	}
	for _, name := range only {
		if err == nil && !slices.ContainsFunc(h.skills, func(s *skill.Skill) bool { return s.Name == name }) &&
			!slices.ContainsFunc(h.refusals, func(o Outcome) bool { return o.Name == name }) {
			err = fmt.Errorf("it has no skill %q", name)
		}
	}
	if err == nil && len(h.skills)+len(h.refusals) == 0 {
		err = errors.New("it holds no skill")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", withoutSecrets(source.Location), err)
	}
	return h, nil
}

// tree returns a folder that holds a source's files.
func (h *haul) tree(ctx context.Context, source *Source) (dir string, err error) {
	packed, limits := source.Location, unpackLimits
	switch {
	case source.Kind == fromFolder:
		return source.Location, nil
	case source.Kind == fromGit:
		packed, err = h.gitArchive(ctx, source)
		limits.DropLinksOut = true // a repository has more in it than skills
	case source.Kind != fromArchive:
		err = fmt.Errorf("unknown kind of source %q", source.Kind)
	case isWeb(source.Location):
		packed, _, err = h.download(ctx, source.Location, "")
	}
	if err != nil {
		return "", err
	}
	name := archiveName.ReplaceAllString(strings.TrimSuffix(path.Base(filepath.ToSlash(withoutSecrets(source.Location))), ".git"), "")
	return h.unpack(packed, name, limits)
}

// unpack names its folder, since that names a skill whose files do not.
func (h *haul) unpack(packed, name string, limits archive.Limits) (string, error) {
	parent, err := os.MkdirTemp(h.scratch, "")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, cmp.Or(skill.SafeName(name), "skill"))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	if err := archive.Unpack(packed, dir, limits); err != nil {
		return "", err
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 1 && entries[0].IsDir() {
		return filepath.Join(dir, entries[0].Name()), nil
	}
	return dir, nil
}

// readSkills takes the skills in some folders of a tree, and none that a link leads to outside it.
func (h *haul) readSkills(top string, folders ...string) error {
	top, err := realPath(top)
	if err != nil {
		return err
	}
	var roots []string
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(top, folder)); err == nil {
			roots = append(roots, filepath.Join(top, folder))
		}
	}
	library := skill.NewFolders(roots...).Scan()
	for _, s := range slices.Concat(library.Skills, library.Shadowed) {
		switch there, err := realPath(s.Path); {
		case !h.wants(s.Name):
		case err != nil || !scope.Within(top, there):
			h.refusals = append(h.refusals, refused(s.Name, "its path leads outside the source"))
		default:
			h.take(s)
		}
	}
	for _, problem := range library.Problems {
		if name := filepath.Base(filepath.Dir(problem.Path)); problem.Severity == skill.Error && h.wants(name) {
			problem.Path = strings.TrimPrefix(problem.Path, top+string(filepath.Separator))
			h.refusals = append(h.refusals, refused(name, "%s", problem))
		}
	}
	return nil
}

// take keeps a skill, unless the source has had one of its name already.
func (h *haul) take(s *skill.Skill) {
	at := slices.IndexFunc(h.skills, func(other *skill.Skill) bool { return strings.EqualFold(other.Name, s.Name) })
	if at < 0 {
		h.skills = append(h.skills, s)
	} else if h.skills[at].Digest != s.Digest {
		h.refusals = append(h.refusals, refused(s.Name, "the source has a second skill of this name, with other bytes"))
	}
}
