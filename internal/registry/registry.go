// Package registry knows where skills come from, and which one a name means.
package registry

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/knack/knack/library"
	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

const (
	// A library of up to this many skills is checked for edits at every request.
	alwaysFresh = 200
	// A larger one rests between checks for this many times as long as one takes.
	restFactor = 20
)

var bundled = sync.OnceValue(func() *skill.Library { return skill.ReadFS(library.Skills(), "bundled") })

// Registry hands out snapshots of the library. It is safe for concurrent use.
type Registry struct {
	roots   []string
	folders *skill.Folders
	routers *routers

	mu        sync.Mutex
	scanned   *skill.Library
	snapshot  *Snapshot
	restUntil time.Time
}

// New returns a registry that reads live skills from folders. An earlier folder
// wins a clash of names.
func New(folders []string, routing route.Options) *Registry {
	return &Registry{roots: folders, folders: skill.NewFolders(folders...), routers: &routers{options: routing}}
}

// Folders returns the folders that live skills are read from.
func (r *Registry) Folders() []string { return r.roots }

// FolderOf returns the folder that a skill was read from, or "" if it came from none.
func (r *Registry) FolderOf(s *skill.Skill) string {
	for _, root := range r.roots {
		if inner, err := filepath.Rel(root, s.Path); err == nil && filepath.IsLocal(inner) && s != bundled().Find(s.Name) {
			return root
		}
	}
	return ""
}

// Snapshot returns the library as it is now.
func (r *Registry) Snapshot(_ context.Context) (*Snapshot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	started := time.Now()
	if started.Before(r.restUntil) {
		return r.snapshot, nil
	}
	scanned := r.folders.Scan()
	if len(scanned.Skills) > alwaysFresh && r.snapshot != nil {
		r.restUntil = time.Now().Add(restFactor * time.Since(started))
	}
	if scanned != r.scanned {
		r.scanned = scanned
		r.snapshot = &Snapshot{Library: merge(scanned, bundled()), bundled: bundled(), routers: r.routers}
	}
	return r.snapshot, nil
}

// merge returns the skills to route to: the folders', else the bundled ones.
func merge(folders, bundled *skill.Library) *skill.Library {
	merged := *folders
	if len(folders.Skills) == 0 {
		merged.Skills = bundled.Skills
		return &merged
	}
	merged.Problems = slices.Clip(merged.Problems)
	for _, hidden := range bundled.Skills {
		if winner := folders.Find(hidden.Name); winner != nil && winner.Digest != hidden.Digest {
			merged.Problems = append(merged.Problems, skill.Problem{
				Path: winner.Path, Line: 1, Severity: skill.Warning,
				Message: fmt.Sprintf("this skill shadows the bundled %s@%s", hidden.Name, hidden.Version),
			})
		}
	}
	return &merged
}
