package rank

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/internal/embed"
	"github.com/knack/knack/internal/lexical"
	"github.com/knack/knack/skill"
)

// Only the start and the end of a longer request are read.
const maxRequestBytes = 8000

// Query is a request, prepared for one index.
type Query struct {
	Words []lexical.Word
	// Fallback says why an index that has vectors ranks this request by words alone.
	Fallback string

	example
	vector embed.Vector
}

// Prepare reads a request. It fails only if ctx ends.
func (ix *Index) Prepare(ctx context.Context, text string) (*Query, error) {
	text = clip.Middle(text, maxRequestBytes)
	q := Literal(text)
	switch {
	case ix.space == nil || len(q.Words) == 0:
	case !ix.space.Reads(text):
		q.Fallback = "the embedding model does not read this script"
	default:
		var err error
		if q.vector, err = ix.embedRequest(ctx, text); err != nil {
			q.Fallback = err.Error()
		}
	}
	return q, ctx.Err()
}

// Literal returns a query that is ranked by its words alone.
func Literal(text string) *Query {
	words := lexical.Words(text)
	return &Query{Words: words, example: example{content: contentOf(words), plain: plain(words)}}
}

// HasMeaning reports whether the query has a vector.
func (q *Query) HasMeaning() bool { return !q.vector.IsZero() }

// Subjects returns the number of distinct words that are not grammar.
func (q *Query) Subjects() int { return len(q.content) }

// Candidate is a skill and the evidence for it.
type Candidate struct {
	Skill   *skill.Skill
	Signals Signals
	// Share is the chance that it is the right skill, if any is.
	Share float64

	entry   *entry
	details details
	logit   float64
}

// Ranking is the best skills for a request.
type Ranking struct {
	Candidates []Candidate // best first
	// Fit is the chance that any skill is right, and Context what it was judged from.
	Fit     float64
	Context Context
	// Unwanted says that the request is more like one that needs no skill.
	Unwanted bool
}

// Rank ranks the skills that admit accepts. It asks only about those that
// would otherwise make the shortlist.
func (ix *Index) Rank(q *Query, admit func(*skill.Skill) bool) Ranking {
	candidates := ix.shortlist(q, admit)
	if len(candidates) == 0 {
		return Ranking{}
	}
	ix.examine(q, candidates)
	model := byWords
	if q.HasMeaning() {
		model = byWordsAndMeaning
	}
	for i := range candidates {
		candidates[i].logit = dot(model.signals[:], candidates[i].Signals[:])
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.logit, a.logit) })
	total := 0.0
	for i := range candidates {
		candidates[i].Share = math.Exp(candidates[i].logit - candidates[0].logit)
		total += candidates[i].Share
	}
	for i := range candidates {
		candidates[i].Share /= total
	}
	r := Ranking{Candidates: candidates, Context: ix.contextOf(q, candidates[0])}
	r.Fit = 1 / (1 + math.Exp(-dot(model.context[:], r.Context[:])))
	r.Unwanted = ix.outweighs(q, ix.noneExamples(), candidates[0]) > 0
	return r
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// Closeness is how alike two requests are, from about 0 to 1.
func (ix *Index) Closeness(a, b *Query) float64 { return ix.closeness(a, b.example, b.vector) }

func (ix *Index) closeness(q *Query, other example, vector embed.Vector) float64 {
	if q.plain == other.plain {
		return 1
	}
	// The same words in another order are another request.
	const most = 0.9
	if q.HasMeaning() && !vector.IsZero() {
		return min(most, float64(ix.space.Likeness(q.vector, embed.Centre(vector))))
	}
	return most * q.content.overlap(other.content)
}

// Matches returns the request's words that a candidate's name, description or
// examples have, and those that its description rules out.
func (c Candidate) Matches(q *Query) (shared, excluded []string) {
	d := c.details
	for _, word := range q.Words {
		switch {
		case word.Stop || slices.Contains(shared, word.Text) || slices.Contains(excluded, word.Text):
		case d.heading.has(word.Term):
			shared = append(shared, word.Text)
		case d.excluded.has(word.Term):
			excluded = append(excluded, word.Text)
		}
	}
	return shared, excluded
}
