package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/knack/knack/internal/access"
	"github.com/knack/knack/internal/eval"
	"github.com/knack/knack/internal/govern"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/skill"
)

type versionPath struct {
	Ref string `path:"ref" doc:"name@version"`
}

type verdict struct {
	Approved bool   `json:"approved"`
	Digest   string `json:"digest"           doc:"The digest that was reviewed" minLength:"1"`
	Reason   string `json:"reason,omitempty" doc:"Needed to reject"`
}

type reviewVersion struct {
	Ref  string `path:"ref"`
	Body verdict
}

type reviewQueue struct {
	Drafts []store.Version `json:"drafts"`
}

type logQuery struct {
	Name   string `query:"name"`
	Before int64  `query:"before" doc:"The last seq of the page before"`
	Limit  int    `query:"limit"  default:"100" minimum:"1" maximum:"1000"`
}

type logPage struct {
	Entries []store.Entry `json:"entries"`
}

func (s *Server) addReviewRoutes() {
	handle(s, access.Author, "GET /versions/{ref}", "Get a version with its gates", func(ctx context.Context, in *versionPath) (*reply[store.Version], error) {
		return ok(s.visibleVersion(ctx, in.Ref))
	})
	handle(s, access.Reviewer, "GET /reviews", "List the drafts that await review", s.listReviews)
	handle(s, access.Reviewer, "POST /versions/{ref}/review", "Approve or reject a draft", s.review)
	// A report can name any skill of the library, so it is for those who may see them all.
	handle(s, access.Admin, "GET /evals/{id}", "Get an evaluation", func(ctx context.Context, in *runPath) (*reply[*eval.Report], error) {
		return ok(s.app.EvalReport(ctx, in.ID))
	})
	handle(s, access.Admin, "GET /audit-log", "Read the registry's audit log, newest first", func(ctx context.Context, in *logQuery) (*reply[logPage], error) {
		entries, err := s.app.Store.Log(ctx, in.Name, in.Before, in.Limit)
		return ok(logPage{entries}, err)
	})
}

// findVersion returns a version whose skill the caller may see.
func (s *Server) findVersion(ctx context.Context, ref string) (*store.Version, error) {
	v, found, err := s.app.Governor().Open(ctx, ref)
	if errors.Is(err, store.ErrNotFound) || err == nil && !s.catalog(ctx).Shows(found) {
		return nil, fmt.Errorf("%s: %w", ref, store.ErrNotFound)
	}
	return v, err
}

// hideFindings drops the gates' findings, which name neighbours, for a caller who may not see every skill.
func (s *Server) hideFindings(ctx context.Context, versions ...store.Version) error {
	library, err := s.app.Registry.Snapshot(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(library.Library.Skills, func(other *skill.Skill) bool { return !s.catalog(ctx).Shows(other) }) {
		for _, v := range versions {
			for i := range v.Gates {
				v.Gates[i].Findings = nil
			}
		}
	}
	return nil
}

func (s *Server) visibleVersion(ctx context.Context, ref string) (store.Version, error) {
	v, err := s.findVersion(ctx, ref)
	if err != nil {
		return store.Version{}, err
	}
	return *v, s.hideFindings(ctx, *v)
}

func (s *Server) listReviews(ctx context.Context, _ *struct{}) (*reply[reviewQueue], error) {
	versions, err := s.app.Governor().Versions(ctx, "")
	queue := reviewQueue{[]store.Version{}}
	for _, v := range versions {
		if v.Status == store.Draft && len(govern.Blocking(v)) == 0 {
			if v, err := s.findVersion(ctx, v.Ref()); err == nil {
				queue.Drafts = append(queue.Drafts, *v)
			}
		}
	}
	return ok(queue, cmp.Or(err, s.hideFindings(ctx, queue.Drafts...)))
}

func (s *Server) review(ctx context.Context, in *reviewVersion) (*reply[store.Version], error) {
	if _, err := s.findVersion(ctx, in.Ref); err != nil {
		return nil, err
	}
	caller := callerOf(ctx)
	actor := govern.Actor{Name: caller.Name, Groups: caller.Groups, Admin: access.Has(caller, access.Admin)}
	var err error
	if in.Body.Approved {
		_, err = s.app.Governor().Approve(ctx, actor, in.Ref, in.Body.Digest)
	} else {
		_, err = s.app.Governor().Reject(actor, in.Ref, in.Body.Reason)
	}
	if err != nil {
		return nil, err
	}
	return ok(s.visibleVersion(ctx, in.Ref))
}
