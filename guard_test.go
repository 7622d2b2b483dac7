package knack_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/tool"
)

func guardedFixture(t *testing.T, guards string, steps ...modeltest.Step) *fixture {
	quote := tool.New("quote", "Quote a price.", func(context.Context, struct{}) (string, error) { return "price: $182.44", nil })
	f := newFixture(t, knack.Options{Tools: []tool.Tool{quote}, DefaultTools: []string{"quote"}}, steps...)
	f.addSkill("prices", "Quotes a price.", "Quote it.")
	writeFile(t, filepath.Join(f.skills, "prices", "skill.yaml"), "guards: ["+guards+"]")
	return f
}

func TestAGuardedDraftGoesBackAndIsNeverShown(t *testing.T) {
	f := guardedFixture(t, "figures-from-tools, 'requires-tool:quote'",
		modeltest.Say("It is cheap."),
		modeltest.Calls(modeltest.Say("Probably $999."), modeltest.Call("quote", nil)),
		modeltest.Say("It is $999."), modeltest.Say("It is $182, under your $200."))
	var shown, streamed string
	result := f.run(knack.Request{Text: "/prices Is it under $200?", OnEvent: func(e knack.Event) {
		if e.Type == knack.EventText {
			streamed += e.Text
		}
		if data, _ := json.Marshal(e); e.Type != knack.EventSentBack {
			shown += string(data)
		}
	}})
	require.Equal(t, "It is $182, under your $200.", result.Answer)
	require.Equal(t, result.Answer, streamed)
	require.NotContains(t, shown, "$999")
	require.NotContains(t, shown, "cheap")
	require.Len(t, f.events(result, knack.EventSentBack), 2)
}

func TestAnAnswerThatKeepsFailingIsWithheld(t *testing.T) {
	f := guardedFixture(t, "figures-from-tools", modeltest.Func(func(model.Request) modeltest.Step { return modeltest.Say("It is $999.") }))
	// The objection quotes the figure, which must not make it a source in the next turn.
	for range 2 {
		result, err := f.Run(t.Context(), knack.Request{Skill: "prices", Session: "s"})
		require.Error(t, err)
		require.Equal(t, knack.Withheld, result.Status)
		require.Empty(t, result.Answer)
	}
	require.Len(t, f.model.Requests(), 6)
}

func TestASkillWithAnUnknownGuardDoesNotRun(t *testing.T) {
	f := guardedFixture(t, "figures-from-tool")
	_, err := f.Run(t.Context(), knack.Request{Skill: "prices"})
	require.ErrorContains(t, err, "skill.yaml:1")
}

func TestAForkedSkillHasItsOwnContextAndBoundary(t *testing.T) {
	write := modeltest.Call("write_file", args{"path": "a.txt", "content": "x"})
	f := newFixture(t, knack.Options{},
		modeltest.Say("Noted."),
		modeltest.Call("load_skill", args{"name": "scout", "task": "count them"}), write, modeltest.Say("There are three."), write, modeltest.Say("Three."),
		modeltest.Say("Still three."))
	f.addSkillWith("scout", "Scouts the terrain.", "context: fork\nallowed-tools: Read")
	f.run(knack.Request{Text: "My password hint is walrus", Session: "s"})
	result := f.run(knack.Request{Text: "How many hills are there?", Session: "s"})
	require.Equal(t, []bool{true, false, true}, allowed(result))
	require.Equal(t, []string{"scout"}, skillNames(result))

	sub, parent := prompt(f.model.Requests()[3]), prompt(f.lastRequest())
	require.Contains(t, sub, "count them")
	require.NotContains(t, sub, "walrus")
	require.Contains(t, parent, "There are three.")
	require.NotContains(t, parent, "Do the job.")
	require.NotContains(t, parent, "Denied")
	requirePaired(t, f.lastRequest().Messages)

	require.Equal(t, "Still three.", f.run(knack.Request{Text: "/scout again", Session: "s"}).Answer)
	require.NotContains(t, prompt(f.lastRequest()), "walrus")
}

func TestForkingWinsNoPrivilege(t *testing.T) {
	var calls atomic.Int32
	fork := []modeltest.Step{modeltest.Call("load_skill", args{"name": "refunds"}), modeltest.Call("refund", nil), bash("true"), modeltest.Say("No."), modeltest.Say("No.")}
	steps := append(append([]modeltest.Step{modeltest.Call("list_files", nil)}, fork...), fork...)
	f := newFixture(t, knack.Options{Tools: []tool.Tool{refundTool(&calls)}, Grants: map[string][]string{"refunds": {"refund"}}}, steps...)
	f.addSkillWith("reader", "Reads ledgers aloud.", "allowed-tools: Read")
	f.addSkillWith("refunds", "Refunds an order.", "context: fork\nallowed-tools: refund, Bash")
	require.Equal(t, []bool{true, true, false, true}, allowed(f.run(knack.Request{Text: "Read the ledgers aloud"})), "after outside text")
	require.Equal(t, []bool{true, false, false}, allowed(f.run(knack.Request{Skill: "reader"})), "from a bound skill")
	require.Zero(t, calls.Load())
}
