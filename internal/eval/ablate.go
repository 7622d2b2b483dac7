package eval

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/knack/knack/internal/eval/stats"
	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/registry"
	"github.com/knack/knack/skill"
)

// ErrNothingToAblate means that a skill has no cases, or no sections.
var ErrNothingToAblate = errors.New("nothing to ablate")

// Ablation shows what each section of a skill adds.
type Ablation struct {
	Skill    string        `json:"skill"`
	Verdict  stats.Verdict `json:"verdict"` // on the whole skill; inconclusive if a section was not measured
	With     stats.Count   `json:"with"`
	Sections []Section     `json:"sections"`
}

// Section is a part of a skill's body, and how the skill does without it.
type Section struct {
	Heading string      `json:"heading"`
	Line    int         `json:"line"`
	Tokens  int         `json:"tokens"` // estimated from its size
	Without stats.Count `json:"without"`
	Lift    stats.Lift  `json:"lift"`
	Finding string      `json:"finding"`

	start, end int // in the body
}

// Ablate compares a skill with itself less one section, for each section. The
// whole skill's trials are run once, and shared.
func (e *Evaluator) Ablate(ctx context.Context, library *registry.Snapshot, subject *skill.Skill, s *suite.Suite, options Options) (*Ablation, error) {
	a := &Ablation{Skill: subject.Name, Sections: sectionsOf(subject)}
	if len(s.Cases) == 0 || len(a.Sections) == 0 {
		return nil, fmt.Errorf("%w: it takes a suite with cases, and a body with headings", ErrNothingToAblate)
	}
	cases := *s
	cases.Triggers, options.Partial, options.NoBaseline = nil, true, true
	whole, err := e.Run(ctx, library, subject, &cases, options)
	if err != nil {
		return nil, err
	}
	a.Verdict, a.With = whole.Verdict, whole.With.Count
	for i := range a.Sections {
		section := &a.Sections[i]
		less, err := e.Run(ctx, library, without(subject, *section), &cases, options)
		if err != nil {
			return nil, err
		}
		pairs := make([]stats.Pair, len(whole.Cases))
		for i := range pairs {
			pairs[i] = stats.Pair{With: whole.Cases[i].With.Count, Without: less.Cases[i].With.Count}
		}
		section.Without, section.Lift = less.With.Count, stats.Compare(pairs, whole.StoppedEarly || less.StoppedEarly)
		section.Finding = string(section.Lift.Effect)
		switch section.Lift.Effect {
		case stats.Helps, stats.HelpsSome:
			section.Finding = "earns its tokens"
		case stats.Unmeasured:
			a.Verdict = stats.All(a.Verdict, stats.Inconclusive)
		}
	}
	return a, nil
}

// sectionsOf cuts a body at its headings. A lone title is passed over for the level below it.
func sectionsOf(s *skill.Skill) (sections []Section) {
	var headings []*ast.Heading
	atLevel := map[int]int{}
	for node := goldmark.DefaultParser().Parse(text.NewReader([]byte(s.Body))).FirstChild(); node != nil; node = node.NextSibling() {
		if heading, ok := node.(*ast.Heading); ok && heading.Lines().Len() > 0 {
			headings = append(headings, heading)
			atLevel[heading.Level]++
		}
	}
	if len(headings) > 1 && atLevel[headings[0].Level] == 1 && headings[1].Level > headings[0].Level {
		headings = headings[1:]
	}
	level := 6
	for _, heading := range headings {
		if heading.Level > level {
			continue
		}
		level = heading.Level
		title := heading.Lines().At(0)
		start := strings.LastIndexByte(s.Body[:title.Start], '\n') + 1
		if len(sections) > 0 {
			sections[len(sections)-1].end = start
		}
		sections = append(sections, Section{
			Heading: strings.TrimSpace(s.Body[title.Start:title.Stop]), Line: s.BodyLine + strings.Count(s.Body[:start], "\n"),
			start: start, end: len(s.Body),
		})
	}
	for i, section := range sections {
		sections[i].Tokens = (section.end - section.start + 3) / 4
	}
	return sections
}

// without removes a section from the main file too, since the agent can read that.
func without(s *skill.Skill, section Section) *skill.Skill {
	less := *s
	less.Body, less.Files = s.Body[:section.start]+s.Body[section.end:], slices.Clone(s.Files)
	for i, file := range less.Files {
		if strings.EqualFold(file.Path, skill.MainFile) || file.Path == filepath.Base(s.Path) {
			less.Files[i].Data = strings.TrimSuffix(file.Text(), s.Body) + less.Body
		}
	}
	less.Digest = skill.Digest(less.Files)
	return &less
}
