package route

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/knack/knack/internal/rank"
)

// A longer request has too many parts for a cut in two to mean anything.
const maxTwoPartBytes = 500

// joints are where one job can end and another begin, the clearest first.
var joints = []*regexp.Regexp{
	regexp.MustCompile(`(?i)[,.;?!]? (?:and )?(?:also|then|additionally|afterwards|after that|as well as|plus)\b,? |然后|另外|そして|それから`),
	regexp.MustCompile(`(?i),? and `),
}

// considerTwo preloads two skills if the request has two parts, and the router is
// sure of a different skill for each.
func (r *Router) considerTwo(ctx context.Context, req Request, whole rank.Ranking, d *Decision) {
	if len(whole.Candidates) < 2 || whole.Candidates[0].Signals[rank.SameExample] > 0 {
		return
	}
	parts := twoParts(req.Text)
	var names []string
	for _, part := range parts {
		q, err := r.index.Prepare(ctx, part)
		if err != nil {
			return
		}
		alone := r.decide(q, r.index.Rank(q, req.Filter.Admits))
		if alone.Outcome != Sure || !slices.ContainsFunc(d.Candidates, func(c Candidate) bool { return c.Name == alone.Skills[0] }) {
			return
		}
		names = append(names, alone.Skills[0])
	}
	if len(names) < 2 || names[0] == names[1] || !slices.Contains(names, d.Candidates[0].Name) {
		return
	}
	d.Outcome, d.Skills = Sure, names
	d.Reason = fmt.Sprintf("The request has two parts: %q fits %s, and %q fits %s.", parts[0], names[0], parts[1], names[1])
	if r.options.MaxSkills == 1 {
		d.Skills, d.Reason = names[:1], d.Reason+" max_skills allows only the first."
	}
}

// twoParts cuts a request at the clearest joint that is nearest its middle.
func twoParts(text string) []string {
	if len(text) > maxTwoPartBytes {
		return nil
	}
	for _, joint := range joints {
		var parts []string
		shorter := 1 // "salt and pepper" is one job
		for _, at := range joint.FindAllStringIndex(text, -1) {
			before, after := text[:at[0]], text[at[1]:]
			if n := min(rank.Literal(before).Subjects(), rank.Literal(after).Subjects()); n > shorter {
				parts, shorter = []string{before, after}, n
			}
		}
		if parts != nil {
			return parts
		}
	}
	return nil
}
