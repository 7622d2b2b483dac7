package skill

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const maxCandidates = 1_000_000 // folders and flat files in one library folder

type kind int

const (
	folder kind = iota
	flatFile
	routing
	link // to be told apart when it is read
)

// candidate is something in a library folder that may be, or hold, a skill.
type candidate struct {
	name string
	real string // where it is on disk, so that each thing is read once
	kind kind
}

// root is one library folder, and what was found there last time.
type root struct {
	path    string
	tree    tree
	owners  *owners
	entries map[string]*entry // by candidate name
}

// scan returns the root's entries, leaving out the places in seen.
func (r *root) scan(seen map[string]bool) []*entry {
	t, start, err := openRoot(r.path)
	if err != nil {
		e := &entry{}
		e.fail(r.path, 1, "cannot be read: "+cause(err), "")
		return []*entry{e}
	}
	owners := findOwners(t, r.owners)
	if r.owners != nil && (owners.text != r.owners.text || owners.prefix != r.owners.prefix) {
		for _, e := range r.entries {
			e.unsure = true
		}
	}
	r.tree, r.owners = t, owners
	entries := r.walk(start, seen)
	if !seen[owners.file] {
		seen[owners.file] = true
		entries = append(entries, &entry{report: owners.report})
	}
	return entries
}

// walk visits the tree a level at a time, each level in parallel.
func (r *root) walk(start candidate, seen map[string]bool) []*entry {
	var all []*entry
	known := make(map[string]*entry, len(r.entries))
	for depth, level := 0, []candidate{start}; len(level) > 0; depth++ {
		level = r.unseen(level, seen)
		if refusal := r.checkLevel(level, depth, len(all)); refusal != nil {
			all = append(all, refusal)
			break
		}
		entries := make([]*entry, len(level))
		inParallel(len(level), func(i int) { entries[i] = r.visit(level[i]) })
		var next []candidate
		for i, e := range entries {
			known[level[i].name] = e
			next = append(next, e.children...)
		}
		all, level = append(all, entries...), next
	}
	r.entries = known
	return all
}

// unseen follows links, and drops what was already reached by another path.
func (r *root) unseen(level []candidate, seen map[string]bool) []candidate {
	fresh := make([]candidate, 0, len(level))
	for _, links := range []bool{false, true} { // a folder is known by its own name first
		for _, c := range level {
			if links != (c.kind == link) {
				continue
			}
			if links {
				if target, err := r.tree.resolve(c.name); err == nil {
					c.real = target
				}
			}
			if !seen[c.real] {
				seen[c.real] = true
				fresh = append(fresh, c)
			}
		}
	}
	return fresh
}

func (r *root) checkLevel(level []candidate, depth, visited int) *entry {
	e := &entry{}
	switch {
	case visited+len(level) > maxCandidates:
		e.fail(r.tree.label, 1, fmt.Sprintf("the search stopped: there are more than %d folders", maxCandidates), "name the folders that hold the skills")
	case depth > maxDepth:
		for _, c := range level {
			e.warn(r.tree.path(c.name), 1, fmt.Sprintf("not searched: it is more than %d folders deep", maxDepth), "move any skill in it higher up")
		}
	default:
		return nil
	}
	return e
}

// visit reads a candidate, unless what was read last time still holds.
func (r *root) visit(c candidate) *entry {
	last := r.entries[c.name]
	if last != nil && last.real == c.real && last.unchanged(r.tree) {
		return last
	}
	e := &entry{real: c.real}
	if c.kind == link {
		c.kind = e.followLink(r.tree, c.name)
	}
	switch c.kind {
	case folder:
		e.readAnyFolder(r.tree, c)
	case flatFile:
		e.readFlat(r.tree, c.name)
	case routing:
		e.readRouting(r.tree, c.name)
	}
	if e.skill != nil {
		e.place(path.Dir(c.name), r.owners.of(e.main))
		if last != nil && reflect.DeepEqual(e.skill, last.skill) {
			e.skill = last.skill
		}
	}
	return e
}

// followLink returns what a link leads to, or link if that is of no interest.
func (e *entry) followLink(t tree, name string) kind {
	info, err := e.stat(t, name)
	if err != nil {
		e.fail(t.path(name), 1, "the link cannot be followed: "+cause(err), "correct or remove it")
		return link
	}
	if info.IsDir() {
		return folder
	}
	if k, ok := fileKind(name); ok {
		return k
	}
	return link
}

func fileKind(name string) (kind, bool) {
	if strings.EqualFold(name, routingFile) {
		return routing, true
	}
	return flatFile, isMarkdown(name) && !strings.EqualFold(path.Base(name), "README.md")
}

var misnamedMain = regexp.MustCompile(`^(?i:skill\.(md\.txt|markdown|mdx|txt))$`)

// readAnyFolder reads a folder as a skill, or else lists what in it could be one.
func (e *entry) readAnyFolder(t tree, c candidate) {
	items, _ := e.list(t, c.name)
	holds := func(match func(string) bool) bool {
		return slices.ContainsFunc(items, func(item fs.DirEntry) bool { return match(item.Name()) })
	}
	if holds(isMainFile) {
		e.readFolder(t, c.name, items)
		return
	}
	if holds(isManifest) || holds(misnamedMain.MatchString) {
		e.fail(t.path(path.Join(c.name, MainFile)), 1, "the folder looks like a skill, but has no "+MainFile, "add the file, or correct its name")
	}
	for _, item := range items {
		child := candidate{name: path.Join(c.name, item.Name()), real: filepath.Join(c.real, item.Name())}
		wanted := true
		switch {
		case isClutter(item.Name()):
			continue
		case item.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a Windows junction is irregular
			child.kind = link
		case !item.IsDir():
			child.kind, wanted = fileKind(child.name)
		}
		if wanted {
			e.children = append(e.children, child)
		}
	}
}

func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
