package govern

import (
	"context"
	"fmt"
	"slices"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/rank"
	"github.com/knack/knack/internal/registry"
	"github.com/knack/knack/internal/requests"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

// In a library of up to this many skills, every skill is a neighbour.
const smallLibrary = 100

// admission asks whether the skill should exist. What its published version did
// already is not held against it.
func (c *candidate) admission(ctx context.Context) (store.Gate, error) {
	after := c.library.With(c.skill)
	before := after.Without(c.skill.Name)
	if v := c.versions.Current(); v != nil {
		published, err := registry.Load(ctx, c.Store, *v)
		if err != nil {
			return store.Gate{}, err
		}
		before = before.With(published)
	}
	var faults []string
	twins, err := c.duplicates(ctx, after, before)
	if err != nil {
		return store.Gate{}, err
	}
	for _, twin := range twins {
		faults = append(faults, fmt.Sprintf("it is a near-duplicate of %s (%.0f%% alike): extend that skill instead", twin.Skill.Name, 100*twin.Similarity))
	}
	stolen, replayed, err := c.stolen(ctx, after, before)
	return judged(append(faults, stolen...), fmt.Sprintf("replayed %d of its neighbours' requests", replayed)), err
}

func (c *candidate) duplicates(ctx context.Context, after, before *registry.Snapshot) ([]rank.Likeness, error) {
	was, err := c.wordIndex(ctx, before.Library)
	if err != nil {
		return nil, err
	}
	is, err := was.With(ctx, routable(after.Library), c.CacheDir)
	if err != nil {
		return nil, err
	}
	known := was.Similar(c.skill.Name)
	return slices.DeleteFunc(is.Similar(c.skill.Name), func(l rank.Likeness) bool {
		return l.Similarity < rank.Duplicate || slices.ContainsFunc(known, func(k rank.Likeness) bool {
			return k.Skill.Name == l.Skill.Name && k.Similarity >= rank.Duplicate
		})
	}), nil
}

func (g *Governor) wordIndex(ctx context.Context, library *skill.Library) (*rank.Index, error) {
	return new(rank.Index).With(ctx, routable(library), g.CacheDir)
}

// routable returns a library in which even skills that only a person may invoke are indexed.
func routable(library *skill.Library) *skill.Library {
	all := *library
	all.Skills = slices.Clone(library.Skills)
	for i, s := range all.Skills {
		if s.ExplicitOnly {
			copied := *s
			copied.ExplicitOnly, all.Skills[i] = false, &copied
		}
	}
	return &all
}

// stolen replays the neighbours' requests through the router, with the newcomer and without.
func (c *candidate) stolen(ctx context.Context, after, before *registry.Snapshot) (findings []string, replayed int, err error) {
	cases, err := c.neighboursRequests(ctx, after)
	if err != nil || len(cases) == 0 {
		return nil, 0, err
	}
	was, err := routeCases(ctx, before, cases)
	if err != nil {
		return nil, 0, err
	}
	is, err := routeCases(ctx, after, cases)
	if err != nil {
		return nil, 0, err
	}
	for i, labelled := range cases {
		switch name := c.skill.Name; {
		case slices.Contains(labelled.Skills, name):
		case len(labelled.Skills) == 0:
			if slices.Contains(is[i].Skills, name) && !slices.Contains(was[i].Skills, name) {
				findings = append(findings, fmt.Sprintf("it would be loaded for %q, which needs no skill", labelled.Request))
			}
		case len(was[i].Candidates) > 0 && slices.Contains(labelled.Skills, was[i].Candidates[0].Name) && takes(name, was[i], is[i]):
			findings = append(findings, fmt.Sprintf("it would steal %q from %s", labelled.Request, was[i].Candidates[0].Name))
		}
	}
	return findings, len(cases), nil
}

// takes reports whether a newcomer is first for a request, or so close a second
// that the right skill is no longer preloaded.
func takes(newcomer string, was, is route.Decision) bool {
	best := is.Candidates
	return best[0].Name == newcomer || was.Outcome == route.Sure && is.Outcome != route.Sure &&
		len(best) > 1 && best[1].Name == newcomer && best[1].Score > best[0].Score/2
}

func routeCases(ctx context.Context, library *registry.Snapshot, cases []route.Case) ([]route.Decision, error) {
	router, err := library.Router(ctx)
	if err != nil {
		return nil, err
	}
	batch := make([]route.Request, len(cases))
	for i, c := range cases {
		batch[i].Text = c.Request
	}
	return router.RouteAll(ctx, batch)
}

func (c *candidate) neighboursRequests(ctx context.Context, after *registry.Snapshot) ([]route.Case, error) {
	neighbours := after.Library.Skills
	if len(neighbours) > smallLibrary {
		router, err := after.Router(ctx)
		if err != nil {
			return nil, err
		}
		neighbours = nil
		for _, text := range slices.Concat([]string{c.skill.Name, c.skill.Description}, c.skill.Examples) {
			found, err := router.Search(ctx, text, route.Filter{}, smallLibrary)
			if err != nil {
				return nil, err
			}
			for _, near := range found {
				if s := after.Find(near.Name); !slices.Contains(neighbours, s) {
					neighbours = append(neighbours, s)
				}
			}
		}
	}
	cases, err := c.gold()
	for _, s := range neighbours {
		if s != c.skill {
			cases = append(cases, casesFor(s, slices.Concat(s.Examples, after.Library.Examples[s.Name], triggerQueries(s)))...)
		}
	}
	for _, request := range after.Library.None {
		cases = append(cases, route.Case{Request: request})
	}
	return cases, err
}

// gold returns the host's labelled requests. They may name skills that are yet to come.
func (g *Governor) gold() ([]route.Case, error) {
	if g.Settings.Gold == "" {
		return nil, nil
	}
	return requests.ReadGold(g.Settings.Gold, func(string) bool { return true })
}

func casesFor(s *skill.Skill, texts []string) (cases []route.Case) {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		cases = append(cases, route.Case{Request: text, Skills: []string{s.Name}})
	}
	return cases
}

// triggerQueries returns the queries that a skill's suite says should load it.
// A suite that cannot be read is that skill's fault, and the audit reports it.
func triggerQueries(s *skill.Skill) (queries []string) {
	if own, err := suite.Read(s); err == nil {
		for _, trigger := range own.Triggers {
			if trigger.Should {
				queries = append(queries, trigger.Query)
			}
		}
	}
	return queries
}
