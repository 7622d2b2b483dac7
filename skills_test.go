package knack_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

const (
	invoiceDescription = "Chase overdue invoices and write payment reminders."
	invoiceRequest     = "Chase the overdue invoices with payment reminders"
	recipeDescription  = "Scale a baking recipe to another number of servings."
	recipeRequest      = "Scale this baking recipe to twelve servings"
)

func TestBundledSkillsPublishAReport(t *testing.T) {
	// The model follows what it is shown, so the test fails if a skill is never offered.
	follow := modeltest.Func(func(req model.Request) modeltest.Step {
		seen := prompt(req)
		for _, name := range []string{"company-research", "report-html"} {
			if !strings.Contains(seen, `<skill_content name="`+name+`"`) {
				require.Contains(t, seen, `<skill name="`+name+`"`)
				return modeltest.Call("load_skill", args{"name": name})
			}
		}
		if !strings.Contains(seen, "nvidia.html") {
			return modeltest.Call("render_report", args{"path": "nvidia.html", "markdown": "# NVIDIA\n\nIt designs chips."})
		}
		return modeltest.Say("The report is ready.")
	})
	result := newFixture(t, knack.Options{}, follow).run(knack.Request{Text: "Publish a report on NVIDIA"})

	require.Equal(t, []string{"company-research", "report-html"}, skillNames(result))
	require.True(t, result.Skills[0].Published)
	page, err := os.ReadFile(filepath.Join(result.Workspace, "nvidia.html"))
	require.NoError(t, err)
	require.Contains(t, string(page), "It designs chips.")
}

func TestDisclosureIsProgressive(t *testing.T) {
	f := newFixture(t, knack.Options{},
		modeltest.Call("load_skill", args{"name": "invoices"}),
		modeltest.Call("read_file", args{"skill": "invoices", "path": "references/tone.md"}),
		modeltest.Call("read_file", args{"skill": "invoices", "path": "evals/evals.json"}),
		modeltest.Say("Done."))
	f.addSkill("invoices", invoiceDescription, "BODY")
	writeFile(t, filepath.Join(f.skills, "invoices/references/tone.md"), "REFERENCE")
	writeFile(t, filepath.Join(f.skills, "invoices/evals/evals.json"), "ANSWERS")
	f.run(knack.Request{Text: "hello"})

	requests := f.model.Requests()
	require.Contains(t, prompt(requests[0]), invoiceDescription)
	require.NotContains(t, prompt(requests[0]), "BODY")
	require.Contains(t, prompt(requests[1]), "BODY")
	require.Contains(t, prompt(requests[1]), "references/tone.md")
	require.NotContains(t, prompt(requests[1]), "REFERENCE")
	require.Contains(t, prompt(requests[2]), "REFERENCE")
	require.NotContains(t, prompt(requests[3]), "ANSWERS")
}

func TestARequestKeepsItsSnapshot(t *testing.T) {
	var f *fixture
	steps := []modeltest.Step{
		modeltest.Call("load_skill", args{"name": "invoices"}),
		modeltest.Call("read_file", args{"skill": "invoices", "path": "tone.md"}),
		modeltest.Say("Done."),
	}
	f = newFixture(t, knack.Options{}, modeltest.Func(func(req model.Request) modeltest.Step {
		f.addSkill("invoices", invoiceDescription, "the new body")
		writeFile(t, filepath.Join(f.skills, "invoices/tone.md"), "the new reference")
		return steps[len(req.Messages)/2]
	}))
	f.addSkill("invoices", invoiceDescription, "old body")
	writeFile(t, filepath.Join(f.skills, "invoices/tone.md"), "old reference")
	f.run(knack.Request{Text: "hello"})

	seen := prompt(f.lastRequest())
	require.Contains(t, seen, "old body")
	require.Contains(t, seen, "old reference")
	require.NotContains(t, seen, "the new")
}

func TestALargeCatalogIsShortlisted(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("One."),
		modeltest.Call("search_skills", args{"query": "overdue invoices"}), modeltest.Say("Two."))
	f.addFiller(300)
	f.addSkill("zz-invoices", invoiceDescription, "BODY")
	f.addSkill("zz-recipes", recipeDescription, "BODY")
	first := f.run(knack.Request{Text: recipeRequest + " and calibrate the turbine valves"})
	f.run(knack.Request{Text: "Service turbine model 7", Session: first.Session})

	requests := f.model.Requests()
	require.Contains(t, prompt(requests[0]), recipeDescription)
	require.NotContains(t, prompt(requests[0]), invoiceDescription)
	size := len(prompt(requests[0]))
	for _, spec := range requests[0].Tools {
		size += len(spec.Name) + len(spec.Description) + len(spec.Schema) + len(`{"type":"function","function":{"name":"","description":"","parameters":}},`)
	}
	require.Less(t, size, 12_000)
	require.Equal(t, requests[0].System, requests[1].System)
	require.Equal(t, requests[0].Tools, requests[1].Tools)
	require.Contains(t, f.lastMessage().Text, invoiceDescription)
}

func TestASkillThatTheModelIgnoresIsPreloadedOrMissed(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("Committed."))
	f.addSkill("commit", "Commit staged changes with a message in the team's style.", "BODY")
	f.addSkill("invoices", invoiceDescription, "")
	result := f.run(knack.Request{Text: "commit this"})

	noticed := append(f.events(result, knack.EventSkillLoaded), f.events(result, knack.EventSkillMissed)...)
	require.Len(t, noticed, 1)
	require.Equal(t, "commit", noticed[0].Skill.Name)
}

func TestAFollowUpKeepsTheSkillAndANewSubjectDropsIt(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("One."), modeltest.Say("Two."), modeltest.Say("Three."))
	f.addSkill("invoices", invoiceDescription, "INVOICE STEPS")
	f.addSkill("recipes", recipeDescription, "RECIPE STEPS")
	session := f.run(knack.Request{Text: "/invoices for March"}).Session

	f.restart()
	require.Equal(t, []string{"invoices"}, skillNames(f.run(knack.Request{Text: "and last year?", Session: session})))
	requests := f.model.Requests()
	require.Equal(t, requests[0].Messages, requests[1].Messages[:1], "the prefix can be cached")
	require.Equal(t, 1, strings.Count(prompt(requests[1]), "INVOICE STEPS"))

	require.Equal(t, []string{"recipes"}, skillNames(f.run(knack.Request{Text: recipeRequest, Session: session})))
	require.NotContains(t, prompt(f.lastRequest()), "INVOICE STEPS")
}

func TestTheNextTurnKnowsOfAddedAndWithdrawnSkills(t *testing.T) {
	for name, filler := range map[string]int{"whole catalog": 0, "shortlist": 30} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, knack.Options{}, modeltest.Say("One."),
				modeltest.Call("load_skill", args{"name": "invoices"}), modeltest.Say("Two."))
			f.addFiller(filler)
			f.addSkill("invoices", invoiceDescription, "INVOICE STEPS")
			session := f.run(knack.Request{Text: invoiceRequest}).Session
			require.Contains(t, prompt(f.lastRequest()), "INVOICE STEPS")

			require.NoError(t, os.RemoveAll(filepath.Join(f.skills, "invoices")))
			f.addSkill("recipes", recipeDescription, "")
			f.run(knack.Request{Text: recipeRequest, Session: session})

			seen := prompt(f.lastRequest())
			require.Contains(t, seen, recipeDescription)
			require.Contains(t, seen, "invoices has been withdrawn")
			require.NotContains(t, seen, invoiceDescription)
			require.NotContains(t, seen, "INVOICE STEPS")
			require.True(t, f.lastMessage().IsError)
		})
	}
}

func TestBinding(t *testing.T) {
	const body = "Do $ARGUMENTS for $5 with awk $1."
	for _, c := range []struct {
		request knack.Request
		want    string
	}{
		{knack.Request{Text: "/greet the guests"}, "Do the guests for"},
		{knack.Request{Text: "$greet the guests"}, "Do the guests for"},
		{knack.Request{Text: "the guests", Skill: "greet@1.10"}, "Do the guests for"},
		{knack.Request{Text: "/greet"}, body},
		{knack.Request{Text: "/tmp is full"}, ""},
		{knack.Request{Text: "$HOME is unset"}, ""},
	} {
		f := newFixture(t, knack.Options{}, modeltest.Say("Done."))
		f.addSkill("greet", "Welcome people.\nversion: 1.10\ndisable-model-invocation: true", body)
		result := f.run(c.request)
		require.NotContains(t, prompt(f.lastRequest()), "Welcome people.")
		require.Contains(t, prompt(f.lastRequest()), c.want)
		require.Equal(t, c.want != "", len(result.Skills) == 1, c.request.Text)
	}
}

func TestInvocationSwitchesAndUnknownSkills(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Call("load_skill", args{"name": "deploy"}), modeltest.Say("No."))
	f.addSkill("deploy", "Deploy.\ndisable-model-invocation: true", "")
	f.addSkill("lore", "Background.\nuser-invocable: false", "")
	for _, ref := range []string{"lore", "missing", "deploy@9.0.0"} {
		_, err := f.Run(t.Context(), knack.Request{Text: "go", Skill: ref})
		require.ErrorIs(t, err, knack.ErrBadRequest)
	}
	require.Empty(t, f.run(knack.Request{Text: "deploy"}).Skills)
	require.True(t, f.lastMessage().IsError)
}

func TestResultHasTheDocumentedFields(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("Hi."))
	encoded, err := json.Marshal(f.run(knack.Request{Text: "hello"}))
	require.NoError(t, err)
	for _, field := range []string{`"id":`, `"session":`, `"status":"completed"`, `"answer":"Hi."`, `"skills":[]`, `"tool_calls":[]`, `"usage":{`} {
		require.Contains(t, string(encoded), field)
	}
}
