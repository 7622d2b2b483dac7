package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var escapeLabel = strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "`", "#96;", "\n", " ")

// Mermaid draws a flow. An arrow that a longer path implies is left out.
func (f *Flow) Mermaid() string {
	var chart strings.Builder
	chart.WriteString("flowchart TD\n")
	number, before := map[*Step]int{}, map[*Step]map[*Step]bool{}
	for i, s := range f.Steps {
		number[s], before[s] = i, reach(s, func(s *Step) []*Step { return s.After })
		label := s.ID + "<br/>" + escapeLabel.Replace(cmp.Or(s.Tool, s.Uses, s.Check, s.Type))
		if s.ForEach != nil {
			label += ", for each"
		}
		if s.If != nil {
			label += ", if needed"
		}
		shape := cmp.Or(map[string]string{Approval: `{"%s"}`, Verifier: `{{"%s"}}`, Artifact: `[/"%s"/]`, Transform: `("%s")`}[s.Type], `["%s"]`)
		fmt.Fprintf(&chart, "  s%d"+shape+"\n", i, label)
	}
	for i, s := range f.Steps {
		for _, earlier := range f.Steps {
			if slices.Contains(s.After, earlier) && !slices.ContainsFunc(s.After, func(other *Step) bool { return other != earlier && before[other][earlier] }) {
				fmt.Fprintf(&chart, "  s%d --> s%d\n", number[earlier], i)
			}
		}
		if loop := s.InLoop; loop != nil && loop.Last == s {
			fmt.Fprintf(&chart, "  s%d -. \"up to %d rounds\" .-> s%d\n", i, loop.Rounds, number[loop.First])
		}
	}
	return chart.String()
}
