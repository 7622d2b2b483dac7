// Package route finds the skills that a request needs, in a library of any
// size, without calling a language model.
package route

import (
	"context"
	"slices"
	"strings"

	"github.com/knack/knack/internal/lexical"
	"github.com/knack/knack/skill"
)

const shortlistSize = 10

// Router routes requests within one library. It is safe for concurrent use.
type Router struct {
	options Options
	skills  []*skill.Skill // those that may be routed to, sorted by name
	index   *lexical.Index
}

// New indexes a library.
func New(ctx context.Context, library *skill.Library, options Options) (*Router, error) {
	return (&Router{options: options}).With(ctx, library)
}

// With returns a router for another library. The receiver stays usable.
func (r *Router) With(ctx context.Context, library *skill.Library) (*Router, error) {
	next := &Router{options: r.options}
	var docs []lexical.Document
	for _, s := range library.Skills {
		if s.ExplicitOnly {
			continue
		}
		about := slices.Concat([]string{s.Description, s.WhenToUse}, s.Examples, library.Examples[s.Name])
		next.skills = append(next.skills, s)
		docs = append(docs, lexical.Document{
			{Text: s.Name, Weight: 8}, {Text: strings.Join(about, "\n"), Weight: 5}, {Text: s.Body, Weight: 1},
		})
	}
	next.index = lexical.NewIndex(docs)
	return next, ctx.Err()
}

// Search returns the best skills for a query, at most limit of them. An empty
// query lists the skills that pass the filter, by name.
func (r *Router) Search(ctx context.Context, query string, f Filter, limit int) ([]Candidate, error) {
	found := []Candidate{}
	scores := map[string]float64{}
	for _, hit := range r.index.Search(query, len(r.skills)) {
		if s := r.skills[hit.Doc]; f.Admits(s) {
			scores[s.Name] = hit.Score
			found = append(found, Candidate{s.Name, hit.Score / (hit.Score + 5)})
		}
	}
	for _, s := range r.skills {
		if scores[s.Name] == 0 && f.Admits(s) {
			found = append(found, Candidate{Name: s.Name})
		}
	}
	return found[:min(limit, len(found))], ctx.Err()
}

// Route decides which skills a request needs.
func (r *Router) Route(ctx context.Context, req Request) (Decision, error) {
	found, err := r.Search(ctx, req.Text, req.Filter, shortlistSize)
	d := Decision{Skills: []string{}, Candidates: found, Fallback: "embeddings are off"}
	switch {
	case len(found) > 0 && found[0].Score > 0.4 && (len(found) == 1 || found[0].Score > found[1].Score+0.1):
		d.Outcome, d.Skills, d.Reason = Sure, []string{found[0].Name}, found[0].Name+" fits far better than any other skill."
	case len(req.Active) > 0:
		d.Outcome, d.Skills, d.Reason = FollowUp, req.Active, "The request names no new subject."
	case len(found) > 0 && found[0].Score > 0:
		d.Outcome, d.Reason = Unsure, "No skill stands out."
	default:
		d.Outcome, d.Reason = None, "No skill fits."
	}
	return d, err
}

// Neighbours returns the skills that are most like s, at most limit of them,
// with a similarity from 0 to 1. s need not be in the library, and a skill of
// the same name is left out.
func (r *Router) Neighbours(ctx context.Context, s *skill.Skill, limit int) ([]Candidate, error) {
	about := func(s *skill.Skill) []string {
		return slices.Compact(slices.Sorted(slices.Values(lexical.Words(s.Description))))
	}
	own := about(s)
	var found []Candidate
	for _, hit := range r.index.Search(s.Name+" "+s.Description, limit+1) {
		if other := r.skills[hit.Doc]; other.Name != s.Name {
			words := about(other)
			all := len(own) + len(words)
			shared := all - len(slices.Compact(slices.Sorted(slices.Values(append(words, own...)))))
			found = append(found, Candidate{other.Name, 2 * float64(shared) / float64(max(all, 1))})
		}
	}
	return found[:min(limit, len(found))], ctx.Err()
}
