// Package route finds the skills that a request needs, in a library of any
// size, without calling a language model.
//
//	router, err := route.New(ctx, skill.NewFolders("skills").Scan(), route.Options{})
//	...
//	decision, err := router.Route(ctx, route.Request{Text: "Chase the unpaid invoices"})
package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/knack/knack/internal/embed"
	"github.com/knack/knack/internal/rank"
	"github.com/knack/knack/skill"
)

// shortlistSize is the number of candidates in a decision.
const shortlistSize = 10

// Router routes requests within one library. It is safe for concurrent use.
type Router struct {
	options  Options
	index    *rank.Index
	space    *embed.Space
	fallback string // why the index has no vectors
}

// New indexes a library. If the embedding model cannot be reached, the router
// ranks by words alone, and its decisions say so.
func New(ctx context.Context, library *skill.Library, options Options) (*Router, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if options.CacheDir == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("set Options.CacheDir: %w", err)
		}
		options.CacheDir = filepath.Join(dir, "knack")
	}
	options.Progress = cmp.Or(options.Progress, io.Discard)
	return (&Router{options: options, index: new(rank.Index)}).With(ctx, library)
}

// With returns a router for another library, indexing only the skills that
// differ. The receiver stays usable.
func (r *Router) With(ctx context.Context, library *skill.Library) (*Router, error) {
	next := &Router{options: r.options, space: r.space, fallback: "embeddings are turned off"}
	var group errgroup.Group
	group.Go(func() (err error) {
		next.index, err = r.index.With(ctx, library, r.options.CacheDir)
		return err
	})
	var err error
	if settings := r.options.Embeddings; next.space == nil && !settings.off() {
		next.space, err = embed.Open(ctx, embed.Options{
			Model: settings.Model, Folder: settings.Folder, Endpoint: settings.Endpoint, Key: os.Getenv(settings.KeyEnv),
			CacheDir: r.options.CacheDir, Progress: r.options.Progress,
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if next.space != nil {
		var index *rank.Index
		if index, err = next.index.WithMeaning(ctx, next.space, r.options.Progress); err == nil {
			next.index, next.fallback = index, ""
		}
	}
	if errors.Is(err, embed.ErrUnavailable) {
		next.fallback, err = err.Error(), ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return next, nil
}

// Search returns the best skills for a query, at most limit and at most 24. An
// empty query lists the skills that pass the filter, by name.
func (r *Router) Search(ctx context.Context, query string, f Filter, limit int) ([]Candidate, error) {
	if strings.TrimSpace(query) == "" {
		found := []Candidate{}
		for s := range r.index.Skills {
			if len(found) >= limit {
				break
			}
			if f.Admits(s) {
				found = append(found, Candidate{Name: s.Name})
			}
		}
		return found, nil
	}
	q, err := r.index.Prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return candidatesOf(r.index.Rank(q, f.Admits), limit), nil
}

func candidatesOf(ranking rank.Ranking, limit int) []Candidate {
	candidates := make([]Candidate, max(0, min(limit, len(ranking.Candidates))))
	for i := range candidates {
		c := ranking.Candidates[i]
		candidates[i] = Candidate{c.Skill.Name, rounded(c.Share * ranking.Fit)}
	}
	return candidates
}

func rounded(score float64) float64 { return math.Round(score*1e4) / 1e4 }
