package route_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

var office = map[string]string{
	"invoice-chaser": "Chases overdue invoices with a reminder to the customer.",
	"book-flight":    "Searches for flights and books a plane ticket.",
	"weather":        "Gives the weather forecast for a city.",
	"report-page":    "Publishes a report as a web page.",
	"report-pdf":     "Publishes a report as a document. Use only when the user asks for a PDF.",
	"css-styling":    "Styles a component with CSS. Not for React.",
	"ui-styling":     "Styles a component with a theme.",
	"kuaidi":         "查询快递包裹的物流状态。",
	"yoyaku":         "レストランの予約をする。",
	"resume":         "Rédige un résumé de réunion.",
}

// libraryOf makes a library of descriptions by name, and further files in pairs of path and text.
func libraryOf(descriptions map[string]string, files ...string) *skill.Library {
	tree := fstest.MapFS{}
	for name, description := range descriptions {
		tree[name+"/SKILL.md"] = &fstest.MapFile{Data: fmt.Appendf(nil, "---\nname: %s\ndescription: %q\n---\nDo it.\n", name, description)}
	}
	for pair := range slices.Chunk(files, 2) {
		tree[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return skill.ReadFS(tree, "test")
}

var wordsAlone = route.Settings{Embeddings: route.Embeddings{Off: true}}

type router struct {
	*route.Router
	t *testing.T
}

func open(t *testing.T, library *skill.Library, options route.Options) router {
	t.Helper()
	r, err := route.New(t.Context(), library, options)
	require.NoError(t, err)
	return router{r, t}
}

func (r router) decide(req route.Request) route.Decision {
	r.t.Helper()
	d, err := r.Route(r.t.Context(), req)
	require.NoError(r.t, err)
	return d
}

func (r router) ask(text string) route.Decision { return r.decide(route.Request{Text: text}) }

// bothWays runs a test by words alone, and with the default model, which is downloaded once.
func bothWays(t *testing.T, library *skill.Library, test func(*testing.T, router)) {
	t.Run("words", func(t *testing.T) {
		test(t, open(t, library, route.Options{Settings: wordsAlone, CacheDir: t.TempDir()}))
	})
	t.Run("meaning", func(t *testing.T) {
		r := open(t, library, route.Options{})
		require.Empty(t, r.ask("hello").Fallback)
		test(t, r)
	})
}

func TestOutcomes(t *testing.T) {
	bothWays(t, libraryOf(office), func(t *testing.T, r router) {
		for request, want := range map[string][]string{
			"Send a reminder about the overdue invoice": {"invoice-chaser"},
			"Who painted the Mona Lisa?":                {},
			"?!":                                        {},
			"帮我查询一下快递到哪了":                               {"kuaidi"},
			"今夜レストランを予約したい":                             {"yoyaku"},
			"redige le RESUME de la reunion":            {"resume"},
			"Book a flight to Oslo, and also give me the weather forecast": {"book-flight", "weather"},
			"Search for flights and book a plane ticket":                   {"book-flight"},
		} {
			d := r.ask(request)
			require.Equal(t, want, d.Skills, "%s: %+v", request, d)
			require.Len(t, d.Candidates, 10)
		}
	})
	twins := libraryOf(map[string]string{"north-desk": "Books a meeting room.", "south-desk": "Books a meeting room."})
	bothWays(t, twins, func(t *testing.T, r router) { require.Equal(t, route.Unsure, r.ask("Book a meeting room").Outcome) })
}

func TestMeaningFindsWhatWordsMiss(t *testing.T) {
	r := open(t, libraryOf(office), route.Options{})
	require.Equal(t, "weather", r.ask("Will it rain tomorrow?").Candidates[0].Name)
	require.Equal(t, "invoice-chaser", r.ask("Acme still hasn't paid their bill").Candidates[0].Name)
}

func TestNegativeWordingCountsAgainstASkill(t *testing.T) {
	bothWays(t, libraryOf(office), func(t *testing.T, r router) {
		require.Equal(t, "ui-styling", r.ask("Style this React component").Candidates[0].Name)
		require.Equal(t, "report-page", r.ask("Publish a report").Candidates[0].Name)
		require.Equal(t, "report-pdf", r.ask("Publish a report as a PDF").Candidates[0].Name)
	})
}

func TestExamplesAndTheNoneList(t *testing.T) {
	library := libraryOf(office,
		"routing.json", `{"invoice-chaser": ["Nudge Acme"], "_none": ["Nice weather today, isn't it"]}`,
		"book-flight/skill.yaml", `triggers: {not: ["Search for a book about flights"]}`)
	bothWays(t, library, func(t *testing.T, r router) {
		require.Equal(t, []string{"invoice-chaser"}, r.ask("nudge ACME!").Skills)
		require.Equal(t, route.None, r.ask("nice weather today").Outcome)
		require.Equal(t, []string{"weather"}, r.ask("What is the weather forecast for Lima?").Skills)
		require.Empty(t, r.ask("Search for a book about flights").Skills)
		require.Equal(t, []string{"book-flight"}, r.ask("Book me a plane ticket").Skills)
	})
}

func TestAFollowUpKeepsTheSkillAndANewSubjectDropsIt(t *testing.T) {
	bothWays(t, libraryOf(office), func(t *testing.T, r router) {
		for request, want := range map[string][]string{
			"and last year?":                       {"invoice-chaser"},
			"Make it a little more polite, please": {"invoice-chaser"},
			"in euros":                             {"invoice-chaser"},
			"Give me the weather forecast":         {"weather"},
			"Who painted the Mona Lisa?":           {},
			"Forget it, tell me a joke":            {},
		} {
			d := r.decide(route.Request{Text: request, Active: []string{"invoice-chaser"}, Previous: "Chase the overdue invoices"})
			require.Equal(t, want, d.Skills, request)
		}
	})
}

func TestMaxSkills(t *testing.T) {
	settings := wordsAlone
	settings.MaxSkills = 1
	r := open(t, libraryOf(office), route.Options{Settings: settings})
	require.Equal(t, []string{"book-flight"}, r.ask("Book a flight to Oslo, and also give me the weather forecast").Skills)
}

func TestThePickerChoosesOnlyWhenTheRouterIsUnsure(t *testing.T) {
	settings := wordsAlone
	settings.Picker = true
	picker := modeltest.New(modeltest.Say(`{"skill": "ui-styling"}`), modeltest.Say(`{"skill": "made-up"}`))
	r := open(t, libraryOf(office), route.Options{Settings: settings, Model: picker})
	require.Equal(t, []string{"weather"}, r.ask("Give me the weather forecast").Skills)
	require.Equal(t, []string{"ui-styling"}, r.ask("Style this component").Skills)
	require.Equal(t, route.Unsure, r.ask("Style this component").Outcome)
	require.Equal(t, route.Unsure, r.ask("Style this component").Outcome, "the picker is down")
}

func randomText(random *rand.Rand, words int) string {
	text := make([]string, words)
	for i := range text {
		text[i] = fmt.Sprintf("w%dx", random.IntN(1+random.IntN(400)))
	}
	return strings.Join(text, " ")
}

func TestNeitherTheCacheNorEarlierLibrariesChangeADecision(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	cached := route.Options{Settings: wordsAlone, CacheDir: t.TempDir()}
	descriptions := map[string]string{}
	grown := open(t, libraryOf(descriptions), cached)
	for range 15 {
		for range 1 + random.IntN(120) {
			name := fmt.Sprint("skill-", random.IntN(300))
			if descriptions[name] = randomText(random, 12); random.IntN(5) == 0 {
				delete(descriptions, name)
			}
		}
		library := libraryOf(descriptions)
		var err error
		grown.Router, err = grown.With(t.Context(), library)
		require.NoError(t, err)
		request := route.Request{Text: randomText(random, 5), Filter: route.Filter{Allow: func(s *skill.Skill) bool { return strings.HasSuffix(s.Name, "7") }}}
		want := open(t, library, route.Options{Settings: wordsAlone, CacheDir: t.TempDir()}).decide(request)
		require.Equal(t, want, grown.decide(request))
		require.Equal(t, want, open(t, library, cached).decide(request))
		for i, c := range want.Candidates {
			require.True(t, strings.HasSuffix(c.Name, "7"), "a filtered skill was ranked")
			require.True(t, 0 <= c.Score && c.Score <= 1 && (i == 0 || c.Score <= want.Candidates[i-1].Score))
		}
	}
}

func TestTuningRaisesTheBarWherePreloadsGoWrong(t *testing.T) {
	r := open(t, libraryOf(office), route.Options{Settings: wordsAlone})
	cases := slices.Repeat([]route.Case{
		{Request: "Give me the weather forecast for a city", Skills: []string{"weather"}},
		{Request: "A poem on the weather in the city", Skills: []string{}},
	}, 20)
	report, err := r.Score(t.Context(), cases, route.Filter{})
	require.NoError(t, err)
	require.Zero(t, report.Abstention.Percent)
	tuning, err := report.Tune()
	require.NoError(t, err)
	require.EqualValues(t, 100, tuning.HeldOut.Abstention.Percent)
	require.EqualValues(t, 100, tuning.HeldOut.Coverage.Percent)

	settings := wordsAlone
	settings.Thresholds = tuning.Thresholds
	require.Empty(t, open(t, libraryOf(office), route.Options{Settings: settings}).ask(cases[1].Request).Skills)
}
