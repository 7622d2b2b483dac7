package guard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// An excerpt shorter than this would be found in any source.
const minExcerptBytes = 12

// Source is a document that was read.
type Source struct {
	URL   string `json:"url"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Claim is a statement and the words of a source that are said to support it.
type Claim struct {
	ID         string `json:"id"`
	Question   string `json:"question,omitempty"` // the id of the one that it answers
	Text       string `json:"text"`
	Source     string `json:"source"` // a URL
	Excerpt    string `json:"excerpt"`
	Status     string `json:"status,omitempty"` // what the extractor made of it
	Confidence string `json:"confidence,omitempty"`

	Title   string `json:"title,omitempty"` // of the source
	Problem string `json:"problem,omitempty"`
}

// Question is something that research must answer.
type Question struct {
	ID         string `json:"id"`
	Text       string `json:"text"`
	MinSources int    `json:"min_sources"`
}

// Research is claims, the sources that were read, and the questions to be answered.
type Research struct {
	Claims    []Claim    `json:"claims"`
	Sources   []Source   `json:"sources"`
	Questions []Question `json:"questions"`
}

// Coverage is which claims hold, and which questions they leave open.
type Coverage struct {
	Supported   []Claim    `json:"supported"`
	Unsupported []Claim    `json:"unsupported"`
	Gaps        []Question `json:"gaps"`
}

var linkTarget = regexp.MustCompile(`\]\([^)\s]*(?: "[^"]*")?\)`)

// bare drops what copying changes without changing the words: case, spacing,
// Markdown and the style of quotes and dashes.
func bare(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r), strings.ContainsRune("*_`[]\\|#\"'“”‘’", r):
			return -1
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(linkTarget.ReplaceAllString(text, "")))
}

// Citations checks that each claim's excerpt occurs in its source and holds the
// claim's figures. It numbers the claims, and returns what is wrong.
func Citations(r Research) (Coverage, []string) {
	sources := map[string]Source{}
	for _, source := range r.Sources {
		source.Text = bare(source.Text)
		sources[source.URL] = source
	}
	c := Coverage{Supported: []Claim{}, Unsupported: []Claim{}, Gaps: []Question{}}
	var faults []string
	answering := map[string][]string{}
	for i, claim := range r.Claims {
		source, read := sources[claim.Source]
		claim.ID, claim.Title, claim.Problem = fmt.Sprint("c", i+1), source.Title, ""
		switch excerpt, loose := strings.Trim(bare(claim.Excerpt), "."), unsourced(claim.Text, []string{claim.Excerpt}); {
		case len(excerpt) < minExcerptBytes:
			claim.Problem = "it cites no excerpt, or too short a one"
		case !read:
			claim.Problem = "its source was never read"
		case !strings.Contains(source.Text, excerpt):
			claim.Problem = "its excerpt is not in its source"
		case len(loose) > 0:
			claim.Problem = "its excerpt lacks " + strings.Join(loose, ", ")
		}
		if claim.Problem != "" {
			c.Unsupported, faults = append(c.Unsupported, claim), append(faults, fmt.Sprintf("%q: %s", claim.Text, claim.Problem))
			continue
		}
		if c.Supported = append(c.Supported, claim); !slices.Contains(answering[claim.Question], claim.Source) {
			answering[claim.Question] = append(answering[claim.Question], claim.Source)
		}
	}
	for _, q := range r.Questions {
		if len(answering[q.ID]) < max(q.MinSources, 1) {
			c.Gaps, faults = append(c.Gaps, q), append(faults, fmt.Sprintf("too few sources answer %q", q.Text))
		}
	}
	return c, faults
}
