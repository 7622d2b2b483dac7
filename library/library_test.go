package library_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/lint"
	"github.com/knack/knack/library"
	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

func TestBundledSkillsAreComplete(t *testing.T) {
	bundled := skill.ReadFS(library.Skills(), "bundled")
	require.Empty(t, bundled.Problems)
	require.Len(t, bundled.Skills, 9)
	for _, s := range bundled.Skills {
		name := s.Name
		changelog, _ := s.File("CHANGELOG.md")
		require.Contains(t, changelog.Data, "## "+s.Version+"\n", name)
		own, err := suite.Read(s)
		require.NoError(t, err)
		require.NotEmpty(t, own.Cases, name)
		require.True(t, s.ExplicitOnly || len(own.Triggers) > 0, name)
		require.Empty(t, lint.Check(s, bundled, lint.Options{}), name)
		for _, other := range s.Composes {
			require.NotNil(t, bundled.Find(other), "%s composes %s", name, other)
		}
		for _, file := range s.Files {
			if strings.HasPrefix(file.Path, "references/") || strings.HasPrefix(file.Path, "scripts/") {
				require.Contains(t, s.Body, file.Path, name)
			}
		}
	}
}

func TestAReportIsAPDFOnlyWhenOneIsAskedFor(t *testing.T) {
	router, err := route.New(t.Context(), skill.ReadFS(library.Skills(), "bundled"), route.Options{})
	require.NoError(t, err)
	for _, request := range []string{"Publish a report on NVIDIA", "Write up a report about Unilever", "Make a report from my notes"} {
		decision, err := router.Route(t.Context(), route.Request{Text: request})
		require.NoError(t, err)
		require.NotContains(t, decision.Skills, "report-pdf", request)
		require.Contains(t, []string{"company-research", "report-html"}, decision.Candidates[0].Name, request)
	}
	decision, err := router.Route(t.Context(), route.Request{Text: "I want that as a PDF"})
	require.NoError(t, err)
	require.Equal(t, "report-pdf", decision.Candidates[0].Name)
}

func python(script string, args ...string) (string, error) {
	out, err := exec.Command("python3", append([]string{"skills/" + script}, args...)...).CombinedOutput()
	return string(out), err
}

func TestSurprises(t *testing.T) {
	const script = "earnings-prep/scripts/surprises.py"
	out, err := python(script, "Q1", "1.20", "1.26", "Q2", "-0.40", "-0.30", "Q3", "0", "-0.01", "Q4", "1.5", "1.50")
	require.NoError(t, err, out)
	require.Contains(t, out, `| Q1 | 1.20 | 1.26 | +5.0% | beat |
| Q2 | -0.40 | -0.30 | +25.0% | beat |
| Q3 | 0 | -0.01 | n/a | miss |
| Q4 | 1.5 | 1.50 | +0.0% | in line |

Beat the estimate in 2 of 4 quarters.`)

	out, err = python(script, "Q1", "1,20", "1.26")
	require.Error(t, err)
	require.Contains(t, out, "'1,20' is not a plain number")
}

func TestNextSession(t *testing.T) {
	const script = "premarket-briefing/scripts/next_session.py"
	for now, want := range map[string]string{
		"2025-03-11T07:00": "Tuesday 2025-03-11, opens 09:30\nLast close: Monday 2025-03-10",
		"2025-03-11T10:00": "Tuesday 2025-03-11, already open\nLast close: Monday 2025-03-10",
		"2025-04-17T17:00": "Monday 2025-04-21, opens 09:30\nLast close: Thursday 2025-04-17",  // Good Friday
		"2025-11-27T07:00": "Friday 2025-11-28, opens 09:30\nLast close: Wednesday 2025-11-26", // Thanksgiving
		"2026-07-03T07:00": "Monday 2026-07-06, opens 09:30\nLast close: Thursday 2026-07-02",  // the Fourth is a Saturday
		"2021-12-31T07:00": "Friday 2021-12-31, opens 09:30\nLast close: Thursday 2021-12-30",  // so is New Year's Day
	} {
		out, err := python(script, now)
		require.NoError(t, err, out)
		require.Contains(t, out, "Session: "+want)
	}
	out, err := python(script)
	require.NoError(t, err, out)
	require.Contains(t, out, "Now in New York")
}
