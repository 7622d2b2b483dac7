package suite_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/skill"
)

const mainFile = "---\nname: demo\ndescription: Chases invoices.\n---\nChase them.\n"

func filesOf(pairs ...string) (files []skill.File) {
	for i := 0; i < len(pairs); i += 2 {
		files = append(files, skill.File{Path: pairs[i], Data: pairs[i+1]})
	}
	return files
}

// read reads the suite of a skill with the given paths and contents.
func read(t *testing.T, pairs ...string) (*suite.Suite, error) {
	s, problems := skill.Parse("demo", filesOf(append(pairs, "SKILL.md", mainFile)...))
	require.NotNil(t, s, problems)
	for _, file := range s.AgentFiles() {
		require.False(t, suite.IsFile(file.Path), "the agent can read %s", file.Path)
	}
	return suite.Read(s)
}

func paths(files []suite.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Path)
	}
	return names
}

const skillgradeFile = `version: "1"
defaults:
  agent: gemini
  provider: docker
  trials: 7
  threshold: 0.9
  grader_model: flash
  grader_provider: gemini
  docker: {base: "node:20-slim"}
  environment: {cpus: 2, memory_mb: 2048}
tasks:
  - name: fix
    instruction: prompts/fix.md
    turns: [Now write README.md.]
    timeout: 30
    expected: {token: 1}
    solution: solve.sh
    workspace:
      - fixtures/app.js
      - {src: fixtures/data, dest: /workspace/in, chmod: "+x"}
    graders:
      - {type: deterministic, run: bash graders/check.sh app.js README.md, weight: 0.7}
      - {type: llm_rubric, rubric: Was it tidy?}
      - {type: tool_not_used, tool: bash}
triggers:
  should_trigger: [chase this invoice]
`

func TestSkillgradeFile(t *testing.T) {
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	s, err := read(t, "eval.yaml", windows(skillgradeFile), "prompts/fix.md", windows("Fix it.\n"), "README.md", "ours",
		"fixtures/app.js", "\xff\x00", "fixtures/data/a", "", "solve.sh", "#!/bin/sh\n",
		"graders/check.sh", windows("true\n"), "graders/want.txt", "")
	require.NoError(t, err)
	c := s.Cases[0]
	require.Equal(t, []string{"Fix it.", "Now write README.md."}, c.Turns)
	require.Equal(t, []any{0.9, 7, 30 * time.Second}, []any{s.Threshold, c.Trials, c.Timeout})
	require.Equal(t, []string{"app.js", "in/a"}, paths(c.Inputs))
	require.True(t, c.Inputs[1].Executable)
	require.ElementsMatch(t, []string{"graders/check.sh", "graders/want.txt", "solve.sh"}, paths(c.Support))
	require.Contains(t, c.Support, suite.File{Path: "graders/check.sh", Data: []byte("true\n"), Executable: true})
	require.Equal(t, suite.Grader{Type: suite.Rubric, Weight: 1, Text: "Was it tidy?", Model: "gemini/flash"}, c.Graders[1])
	require.Equal(t, []suite.Trigger{{Query: "chase this invoice", Should: true}}, s.Triggers)
	require.Len(t, s.Notes, 1)

	data, err := json.Marshal(s)
	require.NoError(t, err)
	var stored suite.Suite
	require.NoError(t, json.Unmarshal(data, &stored))
	require.Equal(t, s.Digest(), stored.Digest())
	require.Equal(t, []byte("\xff\x00"), stored.Cases[0].Inputs[0].Data)
}

func TestCaseFiles(t *testing.T) {
	s, err := read(t, "skill.yaml", "evals: [citation-quality]", "evals/files/data/a.csv", "", "evals/files/b.csv", "",
		"evals/evals.json", `{"skill_name": "demo", "evals": [
			{"id": 1, "prompt": "Sum data/a.csv", "files": ["evals/files/data/a.csv", "evals/files/b.csv"], "assertions": ["A"]},
			{"id": 2, "prompt": "p", "expected_output": "x", "expectations": ["B", "C"]}]}`,
		"evals/golden-cases.json", `[{"id": 1, "input": {"topic": "bees"}, "expected": {"n": 1}}]`)
	require.NoError(t, err)
	require.Equal(t, []string{"data/a.csv", "b.csv"}, paths(s.Cases[0].Inputs))
	require.Equal(t, "Sum data/a.csv\n\nFiles in the workspace: b.csv", s.Cases[0].Turns[0])
	require.Equal(t, []suite.Grader{{Type: suite.Assertion, Text: "B"}, {Type: suite.Assertion, Text: "C"}, {Type: suite.CitationQuality}}, s.Cases[1].Graders)
	require.Equal(t, "golden-1", s.Cases[2].Name)
	require.Equal(t, []string{`{"topic":"bees"}`}, s.Cases[2].Turns)
	require.Equal(t, suite.Assertion, s.Cases[2].Graders[0].Type)
}

func TestTriggerFiles(t *testing.T) {
	for path, text := range map[string]string{
		"eval_queries.json":        `[{"query": "a", "should_trigger": true}, {"query": "b", "should_trigger": false}]`,
		"evals/trigger-cases.json": `{"skill": "demo", "cases": [{"id": 1, "prompt": "a", "expected": "trigger"}, {"prompt": "b", "expected": false}]}`,
		"evals/triggers.json":      `{"positive": ["a"], "negative": [{"query": "b"}]}`,
		"evals/Trigger_Evals.json": `[{"input": "a", "expected_skill": "demo"}, {"input": "b", "expected_skill": null}]`,
	} {
		s, err := read(t, path, text)
		require.NoError(t, err, path)
		require.Equal(t, []suite.Trigger{{Query: "a", Should: true}, {Query: "b"}}, s.Triggers, path)
	}
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	const task = "tasks:\n  - name: a\n    instruction: b\n"
	for _, test := range [][3]string{
		{"eval.yaml", "taks: []", `:1: .*"taks"`},
		{"eval.yaml", "defaults:\n  treshold: 1", `:2: .*"treshold"`},
		{"eval.yaml", "defaults:\n  threshold: 80", `:2: threshold must be`},
		{"eval.yaml", task + "    grader: []", `:4: .*"grader"`},
		{"eval.yaml", task, `:2: nothing grades`},
		{"eval.yaml", task + "    graders:\n      - type: vibes", `:5: unknown grader type`},
		{"eval.yaml", task + "    graders:\n      - type: contains", `:5: .* needs "text"`},
		{"eval.yaml", task + "    graders: [{type: contains, text: a, weight: 2}]", `:4: .* takes no "weight"`},
		{"eval.yaml", task + "    graders: [{type: regex, pattern: (}]", `:4: .*missing closing`},
		{"eval.yaml", task + "    graders: [{type: llm_rubric, rubric: rubrics/typo.md}]", `:4: there is no file`},
		{"eval.yaml", task + "    workspace: [../secret]", `:4: there is no input`},
		{"eval.yaml", task + "    workspace: [{src: SKILL.md, dest: /usr/bin/x}]", `:4: .* outside the workspace`},
		{"evals/evals.json", `{"evals": [` + "\n" + `{"prompt": "p", "asertions": []}]}`, `:2: .*"asertions"`},
		{"evals/evals.json", `[{"id": 1, "prompt": "p", "assertions": ["a"]},` + "\n" + `{"id": 1, "prompt": "p", "assertions": ["a"]}]`, `:2: .*already`},
		{"eval_queries.json", `[{"query": "a"}]`, `:1: .*should_trigger`},
		{"skill.yaml", "version: 1.0.0\nevals: [spelling]", `:2: unknown check`},
	} {
		_, err := read(t, test[0], test[1])
		require.Error(t, err, test[1])
		require.Regexp(t, filepath.Base(test[0])+test[2], err.Error())
	}
}

func TestASuiteBesideItsSkill(t *testing.T) {
	const tasks = "\ntasks: [{name: a, instruction: b, graders: [{type: deterministic, run: sh check/it.sh}]}]"
	dir := t.TempDir()
	require.NoError(t, skill.WriteFiles(dir, filesOf("eval.yaml", "skill: skills/demo"+tasks, "check/it.sh", "",
		"skills/demo/SKILL.md", mainFile, "typo/SKILL.md", mainFile, "typo/eval.yaml", "skill: skils/demo"+tasks)))
	subject, s, err := suite.Open(dir)
	require.NoError(t, err)
	require.Equal(t, "demo", subject.Name)
	require.Equal(t, []string{"check/it.sh"}, paths(s.Cases[0].Support))

	_, _, err = suite.Open(filepath.Join(dir, "typo"))
	require.ErrorContains(t, err, "eval.yaml:1: there is no skill at")
}
