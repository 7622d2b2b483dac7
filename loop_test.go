package knack_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/tool"
)

// withTool makes a function a default tool named "probe".
func withTool(fn func(context.Context) (string, error)) knack.Options {
	probe := tool.New("probe", "A test tool.", func(ctx context.Context, _ struct{}) (string, error) { return fn(ctx) })
	return knack.Options{Tools: []tool.Tool{probe.InParallel()}, DefaultTools: []string{"probe"}}
}

var probe = modeltest.Call("probe", nil)

func TestBadCallsBecomeResults(t *testing.T) {
	cutOff := modeltest.Call("write_file", args{"path": "half.txt", "content": "ha"})
	cutOff.Reply.Stop = model.StopLength
	for want, step := range map[string]modeltest.Step{
		`no tool named "fly"`:   modeltest.Call("fly", nil),
		`no skill named "fly"`:  modeltest.Call("load_skill", args{"name": "fly"}),
		"not a JSON object":     modeltest.Call("write_file", `{"path": "a`),
		"do not fit the schema": modeltest.Call("write_file", args{"path": 1}),
		"crashed: boom":         probe,
		"was not run":           cutOff,
	} {
		f := newFixture(t, withTool(func(context.Context) (string, error) { panic("boom") }), step, modeltest.Say("Sorry."))
		result := f.run(knack.Request{Text: "hello"})
		require.True(t, f.lastMessage().IsError)
		require.Contains(t, f.lastMessage().Text, want)
		require.NoFileExists(t, filepath.Join(result.Workspace, "half.txt"))
	}
}

func TestParallelCallsOverlapAndKeepTheirOrder(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	f := newFixture(t, withTool(func(context.Context) (string, error) { both.Done(); both.Wait(); return "met", nil }),
		modeltest.Calls(probe, probe,
			modeltest.Call("write_file", args{"path": "a.txt", "content": "written first"}),
			modeltest.Call("read_file", args{"path": "a.txt", "skill": nil})),
		modeltest.Say("Done."))
	f.run(knack.Request{Text: "hello", Limits: knack.Limits{Time: time.Minute}})
	requirePaired(t, f.lastRequest().Messages)
	require.Contains(t, f.lastMessage().Text, "written first")
}

func TestLimitsEndARun(t *testing.T) {
	settings := filepath.Join(t.TempDir(), "knack.yaml")
	writeFile(t, settings, "prices:\n  test/priced: {input: 1000, output: 1000}\n")
	for status, limits := range map[knack.Status]knack.Limits{
		knack.StepLimit:  {Steps: 3},
		knack.TokenLimit: {Tokens: 3000},
		knack.CostLimit:  {Cost: 3},
	} {
		busy := modeltest.Call("list_files", nil)
		busy.Reply.Usage = model.Usage{InputTokens: 900, OutputTokens: 100}
		f := newFixture(t, knack.Options{SettingsFile: settings}, modeltest.Func(func(model.Request) modeltest.Step { return busy }))
		f.model.Name = "test/priced"
		result, err := f.Run(t.Context(), knack.Request{Text: "hello", Limits: limits})
		require.ErrorContains(t, err, "limits.")
		require.Equal(t, status, result.Status)
		require.Len(t, f.model.Requests(), 3)
		require.InDelta(t, 3, result.Usage.Cost, 1e-9)
	}
}

func TestTheTimeLimitStopsATool(t *testing.T) {
	f := newFixture(t, withTool(func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() }), probe)
	result, err := f.Run(t.Context(), knack.Request{Text: "hello", Limits: knack.Limits{Time: 100 * time.Millisecond}})
	require.Error(t, err)
	require.Equal(t, knack.TimeLimit, result.Status)
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	_, err := newFixture(t, knack.Options{}).Run(t.Context(), knack.Request{Text: "hello", Limits: knack.Limits{Cost: 1}})
	require.ErrorIs(t, err, knack.ErrBadRequest)
}

func TestABrokenReplyIsRetriedAndNothingOfItRuns(t *testing.T) {
	broken := modeltest.Calls(modeltest.Say("Writing."), modeltest.Call("write_file", args{"path": "a.txt", "content": ""}))
	broken.Err = &model.Error{Kind: model.Transient, Err: errors.New("the stream broke off")}
	f := newFixture(t, knack.Options{}, broken, modeltest.Say("Hello."))
	result := f.run(knack.Request{Text: "hello"})
	require.Equal(t, "Hello.", result.Answer)
	require.Empty(t, result.ToolCalls)
	require.Len(t, f.events(result, knack.EventRetry), 1)
}

func TestACancelledConversationCanGoOn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := newFixture(t, withTool(func(ctx context.Context) (string, error) { cancel(); return "", ctx.Err() }),
		modeltest.Calls(probe, modeltest.Call("write_file", args{"path": "late.txt", "content": ""})), modeltest.Say("Back."))
	stopped, err := f.Run(ctx, knack.Request{Text: "hello"})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, knack.Cancelled, stopped.Status)
	require.NoFileExists(t, filepath.Join(stopped.Workspace, "late.txt"))

	f.restart()
	next := f.run(knack.Request{Text: "go on", Session: stopped.Session})
	require.Equal(t, stopped.Workspace, next.Workspace)
	require.Len(t, f.lastRequest().Messages, 5)
	requirePaired(t, f.lastRequest().Messages)
}

func TestACallThatNeverEndedGetsAResult(t *testing.T) {
	// Another process sees a run in mid-call just as it would see a killed one.
	var f *fixture
	f = newFixture(t, withTool(func(ctx context.Context) (string, error) {
		_, err := f.Run(ctx, knack.Request{Text: "go on", Session: "shared"})
		return "", err
	}), probe, modeltest.Say("Second."), modeltest.Say("First."))
	f.run(knack.Request{Text: "hello", Session: "shared"})

	resumed := f.model.Requests()[1].Messages
	requirePaired(t, resumed)
	require.Contains(t, resumed[2].Text, "interrupted")
}

func TestLargeOutputIsCappedAndSpilled(t *testing.T) {
	output := "START" + strings.Repeat("é", 200_000) + "END"
	f := newFixture(t, withTool(func(context.Context) (string, error) { return output, nil }), probe, modeltest.Say("Done."))
	result := f.run(knack.Request{Text: "hello"})

	shown := f.lastMessage().Text
	require.Less(t, len(shown), 34_000)
	require.Contains(t, shown, "START")
	require.Contains(t, shown, "END")
	spilled, err := filepath.Glob(filepath.Join(result.Workspace, "tool-output", "*"))
	require.NoError(t, err)
	require.Contains(t, shown, filepath.Base(spilled[0]))
	whole, err := os.ReadFile(spilled[0])
	require.NoError(t, err)
	require.Equal(t, output, string(whole))
}
