package route

import (
	"context"
	"regexp"
	"slices"

	"github.com/knack/knack/internal/rank"
)

const (
	// A request of this few words is an answer or a correction, and no job of its own.
	fragmentWords = 3
	// Requests that are at least this close have one subject.
	sameSubject = 0.4
)

var (
	// elliptical opens a question that leaves out all but what has changed.
	elliptical = regexp.MustCompile(`(?i)^\W*(?:(?:and|what about|how about|same for|et|y|und)\b|那|では|じゃあ)`)
	// continuing is wording that leans on what came before.
	continuing = regexp.MustCompile(`(?i)^\W*(?:and|also|but|ok|okay|yes|no|thanks|actually|what about|how about|continue|go on)\b` +
		`|\b(?:it|its|that|them|they|their|those|these|same|again|instead|too|above|previous|more|shorter|longer)\b|\bthis\W*$|呢|再|继续|それ|もっと`)
	// changing is wording that announces a new subject.
	changing = regexp.MustCompile(`(?i)\b(?:unrelated|by the way|never ?mind|forget (?:it|that)|(?:new|different|another|separate) (?:topic|subject|question))\b`)
)

// followsUp says why a request keeps the active skills, if it does.
func (r *Router) followsUp(ctx context.Context, req Request, q *rank.Query, d Decision) string {
	active := func(name string) bool { return slices.Contains(req.Active, name) }
	switch {
	case len(req.Active) == 0:
		return ""
	case elliptical.MatchString(req.Text) && q.Subjects() <= fragmentWords:
		return "The request only varies the one before."
	case d.Outcome == Sure && slices.ContainsFunc(d.Skills, func(name string) bool { return !active(name) }):
		return ""
	case d.Outcome != None && active(d.Candidates[0].Name):
		return "The active skill still fits best."
	case changing.MatchString(req.Text):
		return ""
	case len(q.Words) <= fragmentWords || continuing.MatchString(req.Text):
		return "The request leans on the one before, and names no new subject."
	}
	if previous, err := r.index.Prepare(ctx, req.Previous); err == nil && r.index.Closeness(q, previous) >= sameSubject {
		return "The request has the subject of the one before."
	}
	return ""
}
