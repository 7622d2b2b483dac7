package skill

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Folders is a live library in one or more folders. It is safe for concurrent use.
type Folders struct {
	scans atomic.Int64 // how many have begun

	mu    sync.Mutex
	roots []*root
	last  *Library
}

// NewFolders returns the library in the given folders, without reading it yet.
// In a clash of names the earlier root wins. A root may be one skill. One that
// does not exist is reported as a problem.
func NewFolders(roots ...string) *Folders {
	f := &Folders{}
	for _, path := range roots {
		f.roots = append(f.roots, &root{path: path})
	}
	return f
}

// Scan returns the library as it is now. It reads only what has changed since
// the last scan: an unchanged skill keeps its pointer, and so does an unchanged
// library. Callers must not modify either.
func (f *Folders) Scan() *Library {
	before := f.scans.Load()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scans.Load() != before {
		return f.last // a whole scan ran while this call waited
	}
	f.scans.Add(1)

	seen := map[string]bool{}
	found := make([][]*entry, len(f.roots))
	for i, r := range f.roots {
		found[i] = r.scan(seen)
	}
	if library := assemble(found); f.last == nil || !library.equal(f.last) {
		f.last = library
	}
	return f.last
}

// ReadFS reads the library in fsys, such as an embed.FS. Paths start with
// label, and a file that starts with "#!" counts as executable.
func ReadFS(fsys fs.FS, label string) *Library {
	r := root{tree: tree{fsys: fsys, label: label}, owners: &owners{}}
	return assemble([][]*entry{r.walk(candidate{name: ".", kind: folder}, map[string]bool{})})
}

// assemble makes one library of the entries of each root.
func assemble(roots [][]*entry) *Library {
	library := &Library{Examples: map[string][]string{}}
	all := slices.Concat(roots...)
	// Names that differ only in letter case clash, as their folders would on some systems.
	winners := make(map[string]*Skill, len(all))
	for _, entries := range roots {
		inRoot := make(map[string]*Skill, len(entries))
		for _, e := range entries {
			if e.skill == nil {
				continue
			}
			key := strings.ToLower(e.skill.Name)
			if rival := inRoot[key]; rival == nil || e.skill.namesItsFolder() && !rival.namesItsFolder() {
				inRoot[key] = e.skill
			}
		}
		maps.Copy(inRoot, winners)
		winners = inRoot
	}
	var problems report
	for _, e := range all {
		problems = append(problems, e.report...)
		if e.skill == nil {
			continue
		}
		if winner := winners[strings.ToLower(e.skill.Name)]; winner != e.skill {
			_, line := e.skill.Locate("name")
			problems.warn(e.skill.Path, line,
				fmt.Sprintf("the name %q is taken: %s is used, and %s is not", e.skill.Name, winner.Path, e.skill.Path), "rename or remove one of them")
			library.Shadowed = append(library.Shadowed, e.skill)
			continue
		}
		library.Skills = append(library.Skills, e.skill)
	}
	slices.SortFunc(library.Skills, func(a, b *Skill) int { return cmp.Compare(a.Name, b.Name) })
	library.Problems = problems
	for _, e := range all {
		if e.routing != nil {
			library.addRouting(e)
		}
	}
	return library
}

func (s *Skill) namesItsFolder() bool { return s.Name == folderName(s.Path) }

func (l *Library) equal(other *Library) bool {
	return slices.Equal(l.Skills, other.Skills) && slices.Equal(l.Shadowed, other.Shadowed) &&
		slices.Equal(l.Problems, other.Problems) &&
		slices.Equal(l.None, other.None) && maps.EqualFunc(l.Examples, other.Examples, slices.Equal)
}
