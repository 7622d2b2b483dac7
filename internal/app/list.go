package app

import (
	"context"

	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/skill"
)

// Listing is the skills that requests are routed to, and what is wrong with their files.
type Listing struct {
	Skills   []ListedSkill   `json:"skills"`
	Problems []skill.Problem `json:"problems"`
}

// ListedSkill describes a skill.
type ListedSkill struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Version     string   `json:"version"`
	Digest      string   `json:"digest"`
	Path        string   `json:"path"`
	Published   bool     `json:"published"`
	Category    string   `json:"category,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Owners      []string `json:"owners,omitempty"`
}

// List describes the library as it is now.
func (a *App) List(ctx context.Context) (Listing, error) {
	snapshot, err := a.Registry.Snapshot(ctx)
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Skills: []ListedSkill{}, Problems: append([]skill.Problem{}, snapshot.Library.Problems...)}
	for _, s := range snapshot.Library.Skills {
		listing.Skills = append(listing.Skills, ListedSkill{
			Name: s.Name, Description: s.Description, Version: s.Version, Digest: s.Digest, Path: s.Path,
			Published: snapshot.Published(s), Category: s.Category, Tags: s.Tags, Owners: s.Owners,
		})
		listing.Problems = append(listing.Problems, policy.Problems(s, toolNames(a.hostTools)...)...)
	}
	return listing, nil
}
