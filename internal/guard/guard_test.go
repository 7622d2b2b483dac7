package guard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/guard"
)

func sourced(answer, source string) bool {
	return guard.Check(guard.FiguresFromTools, answer, guard.Evidence{Sources: []string{source}}) == ""
}

func TestFigures(t *testing.T) {
	for _, c := range []struct {
		answer, source string
		want           bool
	}{
		{"Revenue was $60.9 billion.", `{"revenue": 60922000000}`, true},
		{"Revenue was $61B.", "Revenue: $60,922 million", true},
		{"Revenue was USD 60.9bn.", "(in millions) Revenue 60,922", true},
		{"Revenue was $60.9 billion.", `{"revenue_usd": 6.0922e10}`, true},
		{"It costs about $1,200.", "price: 1234.50", true},
		{"It grew 12.3%.", `{"growth": 0.1234}`, true},
		{"It grew 12 percent.", "up 12.4%", true},
		{"Rates rose 25 basis points.", "a rise of 0.25%", true},
		{"It fell 3,5 %.", "-3.5%", true},
		{"In 2024, 3M had 5 plants. See https://example.com/a%20b/50%25", "", true},
		{"Revenue was $62 billion.", "Revenue: $60,922 million", false},
		{"Revenue was $60.9 million.", "Revenue: $60.9 billion", false},
		{"Revenue was €60.9 billion.", "Revenue: $60.9 billion", false},
		{"Revenue was $5 billion.", "It has 5 plants.", false},
		{"It costs $1,000.", "price: $1,400", false},
		{"It grew 15%.", "It costs $15.", false},
		{"It grew 15%.", "It has 15 plants.", false},
		{"It costs $15.", "It grew 15%.", false},
		{"It grew 10%.", "up 12%", false},
		{"It has ４０ million users.", "", false},
	} {
		require.Equal(t, c.want, sourced(c.answer, c.source), "%+v", c)
	}
}

func TestAnyRoundingIsAllowedAndNoOtherNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount, decimals := rapid.IntRange(1e7, 1e12).Draw(t, "amount"), rapid.IntRange(0, 3).Draw(t, "decimals")
		source := fmt.Sprintf(`{"total": %d}`, amount)
		require.True(t, sourced(fmt.Sprintf("$%.*f million", decimals, float64(amount)/1e6), source))
		require.False(t, sourced(fmt.Sprintf("$%.*f million", decimals, 1.2*float64(amount)/1e6), source))
	})
}

func TestCitations(t *testing.T) {
	claim := func(text, source, excerpt string) guard.Claim {
		return guard.Claim{Question: "q1", Text: text, Source: source, Excerpt: excerpt}
	}
	coverage, _ := guard.Citations(guard.Research{
		Sources:   []guard.Source{{URL: "a", Text: "The **pump’s**\n[output](https://x.example) rose by 12% – a record."}},
		Questions: []guard.Question{{ID: "q1", MinSources: 1}, {ID: "q2", MinSources: 1}},
		Claims: []guard.Claim{
			claim("Output rose 12%.", "a", "the pump's output rose by 12% - a record"),
			claim("Output rose 21%.", "a", "output rose by 12%"),
			claim("Output fell.", "a", "output fell by a record"),
			claim("Output rose.", "b", "output rose by 12%"),
			claim("Anything.", "a", "The"),
		},
	})
	require.Len(t, coverage.Supported, 1)
	require.Len(t, coverage.Unsupported, 4)
	require.Equal(t, []guard.Question{{ID: "q2", MinSources: 1}}, coverage.Gaps)
}
