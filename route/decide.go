package route

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/knack/knack/internal/rank"
)

// Route decides which skills a request needs. It fails only if ctx ends.
func (r *Router) Route(ctx context.Context, req Request) (Decision, error) {
	q, err := r.index.Prepare(ctx, req.Text)
	if err != nil {
		return Decision{}, err
	}
	ranking := r.index.Rank(q, req.Filter.Admits)
	d := r.decide(q, ranking)
	d.Embeddings, d.Fallback = q.HasMeaning(), cmp.Or(r.fallback, q.Fallback)
	if !ranking.Unwanted {
		r.considerTwo(ctx, req, ranking, &d)
	}
	if reason := r.followsUp(ctx, req, q, d); reason != "" {
		d.Outcome, d.Skills, d.Reason = FollowUp, slices.Clone(req.Active), reason
	}
	if d.Outcome == Unsure && r.options.Picker && r.options.Model != nil {
		r.pick(ctx, req.Text, ranking, &d)
	}
	return d, ctx.Err()
}

// decide judges one ranking.
func (r *Router) decide(q *rank.Query, ranking rank.Ranking) Decision {
	d := Decision{Skills: []string{}, Candidates: candidatesOf(ranking, shortlistSize), Outcome: None}
	if len(d.Candidates) == 0 {
		d.Reason = "There is no skill to route to."
		return d
	}
	best, limits := ranking.Candidates[0], r.options.Thresholds.withDefaults()
	// A skill that the best one hands over to is no rival: it can still be loaded.
	share := best.Share
	for _, other := range ranking.Candidates[1:] {
		if slices.Contains(best.Skill.Composes, other.Skill.Name) {
			share += other.Share
		}
	}
	score := rounded(share * ranking.Fit)
	d.Candidates[0].Score = score
	switch {
	case ranking.Unwanted:
		d.Reason, d.vetoed = "The request is as close to an example under _none as to any skill.", true
	case score >= limits.Preload:
		d.Outcome, d.Skills = Sure, []string{best.Skill.Name}
		d.Reason = fmt.Sprintf("%s stands out: %s.", best.Skill.Name, evidence(q, best))
	case score < limits.Shortlist:
		d.Reason = fmt.Sprintf("No skill fits. The closest is %s: %s.", best.Skill.Name, evidence(q, best))
	case share < ranking.Fit:
		d.Outcome = Unsure
		d.Reason = fmt.Sprintf("%s is first (%s), but %s is close.", best.Skill.Name, evidence(q, best), d.Candidates[1].Name)
	default:
		d.Outcome = Unsure
		d.Reason = fmt.Sprintf("%s is first, but may not fit: %s.", best.Skill.Name, evidence(q, best))
	}
	return d
}

// evidence says in plain words what counted for and against a candidate.
func evidence(q *rank.Query, c rank.Candidate) string {
	shared, excluded := c.Matches(q)
	quoted := func(words []string) string { return `"` + strings.Join(words[:min(len(words), 6)], `", "`) + `"` }
	var facts []string
	note := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	s := c.Signals
	note(s[rank.SameExample] > 0, "the request is one of its examples")
	note(s[rank.SameExample] == 0 && s[rank.NearExample] > 0.15, "the request is like one of its examples")
	note(len(shared) > 0, "it shares the words "+quoted(shared))
	note(len(shared) == 0 && s[rank.Words] > 0.2, "its instructions share words with the request")
	note(s[rank.Meaning] >= 0.35, "it is close in meaning")
	note(len(facts) == 0, "it has little in common with the request")
	note(len(excluded) > 0, "its description rules out "+quoted(excluded))
	note(s[rank.Unmet] > 0.5, "its description sets a condition that the request does not mention")
	note(s[rank.Countered] > 0, `the request is like one of its "not" examples`)
	return strings.Join(facts, "; ")
}
