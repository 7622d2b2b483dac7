package route

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Case is a request and the skills that are right for it. None means that no skill should load.
type Case struct {
	Request string   `json:"request"`
	Skills  []string `json:"skills"`
}

// Rate is a share of some cases. It is 0 when there are none.
type Rate struct {
	Percent float64 `json:"percent"`
	Of      int     `json:"of"`

	sum float64
}

func (r *Rate) add(share float64) {
	r.sum, r.Of = r.sum+share, r.Of+1
	r.Percent = rounded(100 * r.sum / float64(r.Of))
}

func (r *Rate) count(hit bool) {
	if hit {
		r.add(1)
	} else {
		r.add(0)
	}
}

// Measures say how well requests were routed.
type Measures struct {
	Top1       Rate `json:"top1"`         // the best candidate is right
	Recall     Rate `json:"recall_at_10"` // the share of right skills among the candidates
	Precision  Rate `json:"precision"`    // of answerable requests with a preload, the first is right
	Coverage   Rate `json:"coverage"`     // of answerable requests, the first preload is right
	Abstention Rate `json:"abstention"`   // of requests that need no skill, none is preloaded
	Both       Rate `json:"both"`         // of requests that need two skills, both are preloaded
}

func (m *Measures) add(c Case, d Decision) {
	if len(c.Skills) == 0 {
		m.Abstention.count(len(d.Skills) == 0)
		return
	}
	right, found := func(name string) bool { return slices.Contains(c.Skills, name) }, 0
	for _, candidate := range d.Candidates {
		if right(candidate.Name) {
			found++
		}
	}
	m.Recall.add(float64(found) / float64(len(c.Skills)))
	m.Top1.count(right(d.best().Name))
	m.Coverage.count(len(d.Skills) > 0 && right(d.Skills[0]))
	if len(d.Skills) > 0 {
		m.Precision.count(right(d.Skills[0]))
	}
	if len(c.Skills) == 2 {
		m.Both.count(len(d.Skills) == 2 && right(d.Skills[0]) && right(d.Skills[1]))
	}
}

// Misroute is a case whose best candidate or preload is wrong.
type Misroute struct {
	Case
	Got       string `json:"got"`
	Preloaded bool   `json:"preloaded"`
}

// Confusion counts the requests for one skill that went to another.
type Confusion struct {
	Wanted string `json:"wanted"`
	Got    string `json:"got"`
	Count  int    `json:"count"`
}

// Report is the result of routing a gold set.
type Report struct {
	Measures
	Misroutes  []Misroute  `json:"misroutes"`
	Confusions []Confusion `json:"confused_pairs"` // the most frequent first
	// Fallback says why some requests were ranked by words alone.
	Fallback string `json:"fallback,omitempty"`

	cases     []Case
	decisions []Decision
}

// RouteAll routes requests in parallel, and returns the decisions in their order.
func (r *Router) RouteAll(ctx context.Context, requests []Request) ([]Decision, error) {
	decisions := make([]Decision, len(requests))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, req := range requests {
		group.Go(func() (err error) {
			decisions[i], err = r.Route(ctx, req)
			return err
		})
	}
	return decisions, group.Wait()
}

// Score routes a gold set.
func (r *Router) Score(ctx context.Context, cases []Case, f Filter) (*Report, error) {
	requests := make([]Request, len(cases))
	for i, c := range cases {
		requests[i] = Request{Text: c.Request, Filter: f}
	}
	decisions, err := r.RouteAll(ctx, requests)
	if err != nil {
		return nil, fmt.Errorf("route the gold set: %w", err)
	}
	report := &Report{Misroutes: []Misroute{}, Confusions: []Confusion{}, cases: cases, decisions: decisions}
	confused := map[Confusion]int{}
	for i, c := range cases {
		d := decisions[i]
		report.add(c, d)
		report.Fallback = cmp.Or(report.Fallback, d.Fallback)
		miss := Misroute{Case: c, Got: d.best().Name}
		if at := slices.IndexFunc(d.Skills, func(name string) bool { return !slices.Contains(c.Skills, name) }); at >= 0 {
			miss.Got, miss.Preloaded = d.Skills[at], true
		} else if len(c.Skills) == 0 || slices.Contains(c.Skills, miss.Got) {
			continue
		}
		if report.Misroutes = append(report.Misroutes, miss); len(c.Skills) > 0 {
			confused[Confusion{Wanted: c.Skills[0], Got: miss.Got}]++
		}
	}
	for pair, n := range confused {
		report.Confusions = append(report.Confusions, Confusion{pair.Wanted, pair.Got, n})
	}
	slices.SortFunc(report.Confusions, func(a, b Confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Wanted, b.Wanted), cmp.Compare(a.Got, b.Got))
	})
	return report, nil
}
