package flow_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/flow"
	"github.com/knack/knack/internal/flow/spec"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/tool"
)

func TestFaultsNameTheirLine(t *testing.T) {
	const transform = "  - {id: a, type: transform, output: 1}\n"
	for steps, want := range map[string]string{
		transform + `  - {id: b, type: transform, output: "{{steps.c.output}}"}`:         `:5: there is no step "c"`,
		transform + `  - {id: b, type: transform, output: "{{inputs.x}}"}`:               `:5: there is no input "x"`,
		transform + `  - {id: b, type: transform, output: "{{1 +}}"}`:                    ":5: in {{1 +}}",
		transform + `  - {id: b, type: transform, output: "{{item}}"}`:                   ":5: item has a value only",
		transform + `  - {id: b, type: transform, output: "{{previous.a.output}}"}`:      ":5: previous.a",
		transform + `  - {id: b, type: transform, output: {{steps.a.output}}}`:           ":5: put quotes",
		transform + `  - {id: b, type: transform, output: 1, uses: x}`:                   `:5: a step of the type transform takes no "uses"`,
		transform + `  - {id: b, type: tool}`:                                            `:5: b needs "tool"`,
		transform + `  - {id: b, type: agnet}`:                                           `:5: the type of b is "agnet"`,
		transform + transform:                                                            ":5: each step needs an id of its own",
		"  - {id: a, type: transform, output: 1, loop: {to: a, while: 'true'}}":          ":4: the loop of a is unbounded",
		`  - {id: a, type: transform, output: "{{steps.a.output}}"}`:                     ":4: these steps wait for each other without end: a → a",
		`  - {id: a, type: tool, tool: bash, input: {command: "echo $(({{round}}))"}}`:   ":4: a value can stand only",
		`  - {id: a, type: tool, tool: bash, input: {command: "{{round}}"}}`:             ":4: a value can stand only",
		`  - {id: a, type: tool, tool: bash, input: {command: "cat <<E\n{{round}}\nE"}}`: ":4: a value can stand only",
	} {
		_, err := spec.Parse("flow.yaml", []byte("id: test\nversion: 1.0.0\nsteps:\n"+steps))
		require.ErrorContains(t, err, "flow.yaml"+want)
	}
}

func TestConditionsItemsAndLoops(t *testing.T) {
	view := open(t, config.Settings{}, nil).run(`
steps:
  - {id: count-up, type: transform, output: "{{ round == 1 ? 1 : previous.total.output + 1 }}"}
  - {id: each, type: transform, for_each: "[10, 20]", output: "{{item * steps.count-up.output}}"}
  - id: total
    type: transform
    output: "{{steps.each.output[0] / 10}}"
    loop: {to: count-up, while: steps.total.output < 3, max: 9}
  - {id: never, type: transform, if: steps.count-up.output < 3, output: x}
  - {id: capped, type: transform, output: "{{round}}", loop: {to: capped, while: "true", max: 2}}
  - {id: text, type: transform, output: "{{steps.each.output}}, {{steps.never.status}} {{ {'a': {'b': '}}'}}.a.b }}"}
`)
	require.JSONEq(t, `{"count-up": 3, "each": [30, 60], "total": 3, "never": null, "capped": 2, "text": "[30,60], skipped }}"}`, string(view.Outputs))

	view = open(t, config.Settings{}, nil).run(`steps: [{id: a, type: transform, for_each: "[1, 2, 3]", max_items: 2, output: x}]`)
	require.Contains(t, view.Error, "3 items, and max_items is 2")
}

func TestItemsKeepTheirPlacesWhenARunResumes(t *testing.T) {
	var calls atomic.Int32
	flaky := tool.New("flaky", "", func(_ context.Context, in map[string]string) (string, error) {
		if calls.Add(1) == 1 {
			return "", errors.New("not now")
		}
		return in["key"], nil
	})
	p, keys := open(t, config.Settings{}, nil, flaky), strings.Split("abcdefghijklmnop", "")
	view := p.run(`
steps:
  - {id: map, type: transform, output: {` + strings.Join(keys, ", ") + `}}
  - {id: each, type: tool, tool: flaky, idempotent: true, for_each: "steps.map.output.map(key, key)", input: {key: "{{item}}"}}
outputs: "{{steps.each.output.sort()}}"
`)
	require.Equal(t, event.Failed, view.Status)
	require.JSONEq(t, spec.JSON(keys), string(p.advance(view.ID).Outputs))
}

func TestValuesStayData(t *testing.T) {
	p := open(t, config.Settings{}, nil)
	f := parse(t, `
inputs: [{id: text, type: string}]
steps:
  - {id: copy, type: transform, output: "<{{inputs.text}}>"}
  - id: shell
    type: tool
    tool: bash
    input:
      command: printf '%s|' {{steps.copy.output}} "{{steps.copy.output}}" '{{steps.copy.output}}' "$(echo {{steps.copy.output}})"
outputs: "{{steps.shell.output}}"
`)
	pieces := rapid.SampledFrom([]string{"{{inputs.text}}", "{{", "'", `"`, "$(id)", "`id`", `\`, ";", "\n", " ", "*", "$HOME", "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), "")
		view := p.advance(p.start(flow.Request{Flow: f, Inputs: map[string]any{"text": text}}))
		require.JSONEq(t, spec.JSON(strings.Repeat("<"+text+">|", 4)), string(view.Outputs))
	})
}

func TestIndependentStepsOverlap(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	meet := tool.New("meet", "", func(context.Context, struct{}) (string, error) {
		arrived.Done()
		arrived.Wait()
		return "met", nil
	})
	view := open(t, config.Settings{}, nil, meet).run(`
steps:
  - {id: a, type: tool, tool: meet, timeout: 20s}
  - {id: b, type: tool, tool: meet, timeout: 20s, for_each: [1, 2]}
`)
	require.JSONEq(t, `{"a": "met", "b": ["met", "met"]}`, string(view.Outputs))
}

func typedSkill(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir,
		"count/SKILL.md", "---\nname: count\ndescription: Counts.\nallowed-tools: Read\n---\nThe first body. $ARGUMENTS",
		"count/skill.yaml", "version: 1.0.0\ninput_schema: in.json\noutput_schema: out.json\ncomposes: [other]",
		"count/in.json", `{"type": "object", "required": ["of"]}`, "count/out.json", `{"required": ["n"], "properties": {"n": {"type": "integer"}}}`,
		"count/references/given.md", "given-text", "count/references/other.md", "other-text",
		"other/SKILL.md", "---\nname: other\ndescription: The neighbour.\n---\nOther.")
	return dir
}

func TestAStepSeesOnlyItsOwnSkillAndAssets(t *testing.T) {
	script := modeltest.New(
		modeltest.Calls(
			modeltest.Call("load_skill", map[string]string{"name": "other"}), modeltest.Call("load_skill", map[string]string{"name": "report-html"}),
			modeltest.Call("read_file", map[string]string{"skill": "count", "path": "references/other.md"}),
			modeltest.Call("read_file", map[string]string{"skill": "count", "path": "references/given.md"}),
			modeltest.Call("bash", map[string]string{"command": "true"})),
		modeltest.Say(`{"n": "three"}`), modeltest.Say("```json\n{\"n\": 3}\n```"))
	p := open(t, config.Settings{Skills: []string{typedSkill(t)}}, nil)
	p.Runner.Model = script
	view := p.run(`steps: [{id: a, type: agent, uses: count@1.0.0, assets: [references/given.md], input: {of: hills}}]`)
	require.JSONEq(t, `{"a": {"n": 3}}`, string(view.Outputs))

	seen := allText(script.Requests()[2])
	require.Contains(t, seen, "given-text")
	require.Contains(t, seen, "got string, want integer")
	require.Equal(t, 1, strings.Count(seen, "hills"))
	for _, hidden := range []string{"other-text", "The neighbour", "HTML report"} {
		require.NotContains(t, seen, hidden)
	}
	step := view.Steps[0]
	require.Equal(t, view.Skills[0].Digest, step.Skills[0].Digest)
	require.False(t, step.ToolCalls[4].Allowed)
	require.NotZero(t, step.Usage.Tokens())
}

func TestSchemasBoundTheRepairs(t *testing.T) {
	var calls atomic.Int32
	p := open(t, config.Settings{Skills: []string{typedSkill(t)}}, func(model.Request) modeltest.Step {
		calls.Add(1)
		return modeltest.Say("no")
	})
	require.Contains(t, p.run(`steps: [{id: a, type: agent, uses: count, input: {}}]`).Error, "missing property 'of'")
	require.Zero(t, calls.Load())
	require.Contains(t, p.run(`steps: [{id: a, type: agent, uses: count, repairs: 1, input: {of: x}}]`).Error, "not JSON")
	require.EqualValues(t, 2, calls.Load())
}

func TestARunKeepsItsBytesAndWaitsForAPerson(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings config.Settings) {
		settings.Skills = []string{typedSkill(t)}
		answer := func(req model.Request) modeltest.Step {
			return modeltest.Say(fmt.Sprintf(`{"n": %d}`, strings.Count(allText(req), "The first body")))
		}
		view := open(t, settings, answer).run(`
steps:
  - {id: before, type: transform, output: 1}
  - {id: ok, type: approval}
  - {id: after, type: agent, uses: count@1.0.0, input: {of: x}}
  - {id: file, type: artifact, path: out/n.json, content: "{{steps.after.output}}"}
outputs: ["{{steps.after.output.n}}", "{{steps.ok.output.comment}}"]
`)
		require.Equal(t, flow.Waiting, view.Status)
		require.Len(t, view.Steps, 2)

		require.NoError(t, os.RemoveAll(filepath.Join(settings.Skills[0], "count")))
		later := open(t, settings, answer)
		require.Equal(t, flow.Waiting, later.advance(view.ID).Status)
		require.NoError(t, later.Decide(view.ID, "", true, store.Act{By: "me", Reason: "fine"}))
		require.ErrorIs(t, later.Decide(view.ID, "", false, store.Act{}), flow.ErrState)
		require.JSONEq(t, `[1, "fine"]`, string(later.advance(view.ID).Outputs))
		artifacts, err := later.Runner.Store.Artifacts(t.Context(), view.ID)
		require.NoError(t, err)
		require.Equal(t, []store.Artifact{{Path: "out/n.json", Data: []byte(`{"n":1}`)}}, artifacts)
	})
}

func TestOutsideEffectsAreNotRepeatedWithoutAPerson(t *testing.T) {
	var sent atomic.Int32
	send := tool.New("send", "", func(context.Context, struct{}) (string, error) {
		if sent.Add(1)%2 == 1 {
			return "", errors.New("the connection dropped")
		}
		return "sent", nil
	})
	p := open(t, config.Settings{}, nil, send)
	view := p.run(`steps: [{id: a, type: tool, tool: send, retries: 3}]`)
	require.Equal(t, flow.Waiting, p.advance(view.ID).Status)
	require.Contains(t, view.Steps[0].Question, "may have taken effect")
	require.EqualValues(t, 1, sent.Load())
	require.NoError(t, p.Decide(view.ID, "a", true, store.Act{}))
	require.Equal(t, event.Completed, p.advance(view.ID).Status)

	require.Equal(t, event.Completed, p.run(`steps: [{id: a, type: tool, tool: send, retries: 1, idempotent: true}]`).Status)
	require.EqualValues(t, 4, sent.Load())
}

func TestTheBudgetStopsARun(t *testing.T) {
	p := open(t, config.Settings{}, func(model.Request) modeltest.Step { return modeltest.Say("Done.") })
	view := p.run(`
budget: {tokens: 10}
steps:
  - {id: a, type: agent, uses: none, prompt: Go.}
  - {id: b, type: agent, uses: none, prompt: Go., needs: [a]}
`)
	require.Contains(t, view.Error, "b: the flow's budget is spent")
}

// BenchmarkStep gives the CPU that a step adds, with durable commits, to a model and a tool that take none.
func BenchmarkStep(b *testing.B) {
	const steps = 100
	idle := tool.New("idle", "", func(context.Context, struct{}) (string, error) { return "done", nil })
	for _, kind := range []string{"transform, output", "tool, tool: idle, description", "agent, uses: report-html@1.0.0, input"} {
		b.Run(kind[:strings.Index(kind, ",")], func(b *testing.B) {
			p := open(b, config.Settings{}, func(model.Request) modeltest.Step { return modeltest.Say("done") }, idle)
			body := "steps:\n  - {id: s0, type: transform, output: x}\n"
			for i := 1; i < steps; i++ {
				body += fmt.Sprintf("  - {id: s%d, needs: [s%d], type: %s: '{{steps.s%[2]d.output}}'}\n", i, i-1, kind)
			}
			before := cpuTime(b)
			for b.Loop() {
				require.Equal(b, event.Completed, p.run(body).Status)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N*steps), "cpu-ms/step")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*steps), "ms/step")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
