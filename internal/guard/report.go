package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Statement is a sentence or two of a report, and the ids of the claims that it rests on.
type Statement struct {
	Text   string   `json:"text"`
	Claims []string `json:"claims"`
}

// Draft is a report, and the checked claims that it may cite.
type Draft struct {
	Report struct {
		Title    string `json:"title"`
		Sections []struct {
			Heading    string      `json:"heading"`
			Statements []Statement `json:"statements"`
		} `json:"sections"`
	} `json:"report"`
	Claims []Claim    `json:"claims"`
	Gaps   []Question `json:"gaps"`
}

var (
	// A model's text cannot forge a citation, hide a mark or start a block.
	escapeMarkdown = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "<", `\<`, ">", `\>`, "`", "\\`", "*", `\*`, "#", `\#`, "~", `\~`, "|", `\|`)
	escapeURL      = strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20", "\n", "%0A", `\`, "%5C")
)

func inline(text string) string {
	return escapeMarkdown.Replace(strings.Join(strings.Fields(text), " "))
}

// Report checks that each statement cites a claim, and has no figure that their
// excerpts lack. It returns the report as Markdown, with those that fail marked.
func Report(d Draft) (markdown string, faults []string) {
	claims := map[string]Claim{}
	for _, claim := range d.Claims {
		claims[claim.ID] = claim
	}
	var text strings.Builder
	var cited []Claim
	fmt.Fprintf(&text, "# %s\n", inline(d.Report.Title))
	for _, section := range d.Report.Sections {
		fmt.Fprintf(&text, "\n## %s\n", inline(section.Heading))
		for _, statement := range section.Statements {
			var excerpts, marks []string
			for _, id := range statement.Claims {
				if claim, ok := claims[id]; ok && claim.Problem == "" {
					if !slices.Contains(cited, claim) {
						cited = append(cited, claim)
					}
					excerpts, marks = append(excerpts, claim.Excerpt), append(marks, fmt.Sprintf(`\[%d\]`, slices.Index(cited, claim)+1))
				}
			}
			if problem := statement.problem(excerpts); problem != "" {
				faults, marks = append(faults, fmt.Sprintf("%q: %s", statement.Text, problem)), append(marks, "**(Unsupported: "+problem+".)**")
			}
			fmt.Fprintf(&text, "\n%s %s\n", inline(statement.Text), strings.Join(marks, " "))
		}
	}
	if len(d.Gaps) > 0 {
		text.WriteString("\n## Open questions\n\nToo few sources were found for these:\n\n")
	}
	for _, gap := range d.Gaps {
		fmt.Fprintf(&text, "- %s\n", inline(gap.Text))
	}
	if len(cited) > 0 {
		text.WriteString("\n## Evidence\n\n")
	}
	for i, claim := range cited {
		fmt.Fprintf(&text, "%d. [%s](<%s>): “%s”\n", i+1, inline(cmp.Or(claim.Title, claim.Source)), escapeURL.Replace(claim.Source), inline(claim.Excerpt))
	}
	return text.String(), faults
}

func (s Statement) problem(excerpts []string) string {
	if len(excerpts) == 0 {
		return "it cites no verified evidence"
	}
	if loose := unsourced(s.Text, excerpts); len(loose) > 0 {
		return "its evidence lacks " + strings.Join(loose, ", ")
	}
	return ""
}
