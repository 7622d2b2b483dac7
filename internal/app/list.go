package app

import (
	"cmp"
	"context"

	"github.com/knack/knack/internal/guard"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/registry"
	"github.com/knack/knack/skill"
)

// Listing is the skills that requests are routed to, and what is wrong with their files.
type Listing struct {
	Skills   []ListedSkill   `json:"skills"`
	Problems []skill.Problem `json:"problems"`
	Model    string          `json:"model"`
}

// ListedSkill describes a skill.
type ListedSkill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Digest      string `json:"digest"`
	Path        string `json:"path"`
	Published   bool   `json:"published"`
	Deprecated  string `json:"deprecated,omitempty"` // why, and what to use
	// Evidence is the verdict on these bytes with the configured model: pass, fail or none.
	Evidence string   `json:"evidence"`
	HeldOn   string   `json:"held_on,omitempty"` // the older model that it runs on
	Category string   `json:"category,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Owners   []string `json:"owners,omitempty"`
}

// List describes the library as it is now.
func (a *App) List(ctx context.Context) (Listing, error) {
	snapshot, err := a.Registry.Snapshot(ctx)
	if err != nil {
		return Listing{}, err
	}
	evidence, err := a.Store.Evidence(ctx, a.Settings.Model)
	if err != nil {
		return Listing{}, err
	}
	holds, err := a.Store.Holds(ctx, a.Settings.Model)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Model: a.Settings.Model, Skills: []ListedSkill{}, Problems: append([]skill.Problem{}, snapshot.Library.Problems...)}
	for _, s := range snapshot.Library.Skills {
		var deprecated string
		if v := snapshot.VersionOf(s); v != nil {
			deprecated = registry.Warning(*v)
		}
		listing.Skills = append(listing.Skills, ListedSkill{
			Deprecated: deprecated,
			Name:       s.Name, Description: s.Description, Version: s.Version, Digest: s.Digest, Path: s.Path,
			Published: snapshot.Published(s), Category: s.Category, Tags: s.Tags, Owners: s.Owners,
			Evidence: cmp.Or(evidence[s.Digest].Verdict, "none"), HeldOn: holds[s.Name],
		})
		listing.Problems = append(append(listing.Problems, policy.Problems(s, toolNames(a.hostTools)...)...), guard.Problems(s)...)
	}
	return listing, nil
}
