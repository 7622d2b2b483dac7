package knack_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, mcpArgument) {
		_ = ticketServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	home, err := os.MkdirTemp("", "knack-test")
	if err != nil {
		panic(err)
	}
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		os.Setenv(name, filepath.Join(home, name))
	}
	os.Setenv("KNACK_EMBEDDINGS", "off")
	defer os.RemoveAll(home)
	m.Run()
}

type args = map[string]any

// fixture is a harness on a scripted model and a folder of skills.
type fixture struct {
	*knack.Harness
	t       *testing.T
	model   *modeltest.Model
	skills  string
	options knack.Options
}

func newFixture(t *testing.T, options knack.Options, steps ...modeltest.Step) *fixture {
	t.Helper()
	f := &fixture{t: t, model: modeltest.New(steps...), skills: t.TempDir(), options: options}
	f.options.Skills, f.options.Data, f.options.Model = []string{f.skills}, t.TempDir(), f.model
	f.restart()
	return f
}

// restart opens the same data folder afresh, as a new process would.
func (f *fixture) restart() {
	f.t.Helper()
	harness, err := knack.Open(f.t.Context(), f.options)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, harness.Close()) })
	f.Harness = harness
}

func (f *fixture) addSkill(name, description, body string) {
	writeFile(f.t, filepath.Join(f.skills, name, "SKILL.md"),
		fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body))
}

// addFiller adds skills that no test asks for, enough to overflow the catalog.
func (f *fixture) addFiller(n int) {
	for i := range n {
		f.addSkill(fmt.Sprintf("machine-%03d", i),
			strings.Repeat(fmt.Sprintf("Service turbine model %d and calibrate its valves. ", i), 12), "Check the gauges.")
	}
}

func (f *fixture) run(req knack.Request) knack.Result {
	f.t.Helper()
	result, err := f.Run(f.t.Context(), req)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) lastRequest() model.Request {
	requests := f.model.Requests()
	return requests[len(requests)-1]
}

func (f *fixture) lastMessage() model.Message {
	messages := f.lastRequest().Messages
	return messages[len(messages)-1]
}

func (f *fixture) events(result knack.Result, kind knack.EventType) []knack.Event {
	f.t.Helper()
	record, err := f.Record(f.t.Context(), result.ID)
	require.NoError(f.t, err)
	var events []knack.Event
	for _, e := range record.Events {
		if e.Type == kind {
			events = append(events, e)
		}
	}
	return events
}

// prompt returns all the text of a request.
func prompt(req model.Request) string {
	parts := []string{req.System}
	for _, m := range req.Messages {
		parts = append(parts, m.Text)
	}
	return strings.Join(parts, "\n")
}

func skillNames(result knack.Result) []string {
	names := []string{}
	for _, s := range result.Skills {
		names = append(names, s.Name)
	}
	return names
}

// requirePaired checks what providers demand: each call is followed by its result.
func requirePaired(t require.TestingT, messages []model.Message) {
	var open []model.ToolCall
	require.Equal(t, model.User, messages[0].Role)
	for _, m := range messages {
		if m.Role != model.Tool {
			require.Empty(t, open, "calls without results")
			open = m.ToolCalls
			continue
		}
		require.NotEmpty(t, open, "a result without a call")
		require.Equal(t, open[0].ID, m.CallID)
		open = open[1:]
	}
	require.Empty(t, open, "calls without results")
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}
