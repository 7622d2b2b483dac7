package eval

import (
	"slices"
	"strings"

	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/eval/stats"
	"github.com/knack/knack/internal/eval/suite"
)

// Triggers is how the trigger queries went. Its counts are of queries.
type Triggers struct {
	Verdict stats.Verdict `json:"verdict,omitempty"` // empty if none ran
	stats.Count
	Queries []Query `json:"queries"`
}

// Query is one trigger query's trials.
type Query struct {
	suite.Trigger
	Side
	Verdict stats.Verdict `json:"verdict"`
	// Rate is the share of graded trials that loaded the skill.
	Rate float64 `json:"trigger_rate"`
	// TakenBy lists the skills that loaded when this one should have and did not.
	TakenBy []string `json:"taken_by,omitempty"`
}

// judgeTriggers holds the queries that should load the skill, and those that
// should not, each to the threshold: plenty of one kind cannot hide the other.
func (v *evaluation) judgeTriggers() Triggers {
	t := Triggers{Queries: []Query{}}
	byKind := map[bool]stats.Count{}
	for i := range v.queries {
		q := judgeQuery(v.suite.Triggers[i], sideOf(v.queries, i))
		one := map[stats.Verdict]stats.Count{stats.Pass: {Passed: 1}, stats.Fail: {Failed: 1}, stats.Inconclusive: {Errored: 1}}[q.Verdict]
		t.Queries, t.Count, byKind[q.Should] = append(t.Queries, q), t.Add(one), byKind[q.Should].Add(one)
	}
	for _, c := range byKind {
		t.Verdict = stats.All(t.Verdict, stats.Either(c.Best().Rate() >= v.report.Threshold, c.Worst().Rate() >= v.report.Threshold))
	}
	return t
}

// judgeQuery takes a query to trigger if at least half of its trials did.
func judgeQuery(trigger suite.Trigger, side Side) Query {
	right := func(c stats.Count) bool { return c.Rate() > 0.5 || trigger.Should && c.Rate() == 0.5 }
	q := Query{Trigger: trigger, Side: side, Verdict: stats.Either(right(side.Best()), right(side.Worst())), Rate: side.Rate()}
	if !trigger.Should {
		q.Rate = float64(side.Failed) / float64(max(side.Graded(), 1))
		return q
	}
	for _, t := range side.Trials {
		if t.Outcome == grade.Failed {
			q.TakenBy = append(q.TakenBy, t.Skills()...)
		}
	}
	slices.Sort(q.TakenBy)
	q.TakenBy = slices.Compact(q.TakenBy)
	return q
}

// Finding says in plain words what a query did.
func (q Query) Finding() string {
	switch {
	case q.Verdict == stats.Inconclusive:
		return "errored: " + q.Reason(grade.Errored)
	case (q.Verdict == stats.Pass) == q.Should:
		return "loaded the skill"
	case len(q.TakenBy) > 0:
		return "went to " + strings.Join(q.TakenBy, ", ")
	}
	return "did not load the skill"
}
