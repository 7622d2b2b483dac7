package skill_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/knack/knack/skill"
)

// files makes files of alternating paths and contents.
func files(pairs ...string) []skill.File {
	var all []skill.File
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, skill.File{Path: pairs[i], Data: pairs[i+1]})
	}
	return all
}

func front(lines string) string {
	return "---\nname: demo\ndescription: Chases invoices.\n" + lines + "---\nBody\n"
}

func mustParse(t *testing.T, main string, others ...string) *skill.Skill {
	t.Helper()
	s, problems := skill.Parse("demo", files(append(others, "SKILL.md", main)...))
	require.NotNil(t, s, "%v", problems)
	return s
}

func TestUntidyFilesLoad(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(front(""))
	require.NoError(t, err)
	described := func(value string) string { return "---\nname: demo\ndescription: " + value + "\n---\nBody\n" }
	for name, c := range map[string]struct{ text, description, body, warning string }{
		"byte-order mark":    {"\uFEFF" + front(""), "Chases invoices.", "Body\n", ""},
		"UTF-16":             {utf16, "Chases invoices.", "Body\n", ""},
		"CRLF":               {strings.ReplaceAll(front(""), "\n", "\r\n"), "Chases invoices.", "Body\r\n", ""},
		"CR":                 {strings.ReplaceAll(front(""), "\n", "\r"), "Chases invoices.", "Body\r", ""},
		"licence header":     {"<!--\nMIT\n-->\n\n" + front(""), "Chases invoices.", "Body\n", ""},
		"loose fences":       {"\n--- \nName: demo\nDescription: a --- b\n---\t\n\n Body ", "a --- b", "\n Body ", ""},
		"unknown keys":       {front("colour: red\nmetadata:\n  labels: [a, b]\n"), "Chases invoices.", "Body\n", ""},
		"folded":             {described(">-\n  One line\n  and another"), "One line and another", "Body\n", ""},
		"literal":            {described("|\n  One line\n  and another"), "One line\nand another", "Body\n", ""},
		"JSON escapes":       {described(`"Smile \ud83d\ude00"`), "Smile 😀", "Body\n", "invalid YAML"},
		"colon":              {described("Use when: invoices are late"), "Use when: invoices are late", "Body\n", ":3: warning: description is not valid YAML"},
		"colon on two lines": {described("Use when:\n  invoices are late"), "Use when: invoices are late", "Body\n", "plain text"},
		"inner quotes":       {described(`"Say "hi" to them"`), `Say "hi" to them`, "Body\n", "plain text"},
		"brackets":           {described("[Beta] Chases invoices"), "[Beta] Chases invoices", "Body\n", "plain text"},
		"hash":               {described("Use for issue #12"), "Use for issue", "Body\n", "for a comment"},
		"broken other key":   {front("metadata:\n  words: [@a, @b]\n"), "Chases invoices.", "Body\n", ":5: warning: metadata is not valid YAML"},
		"repeated key":       {front("description: Later words\n"), "Later words", "Body\n", "also set on line 3"},
		"Latin-1":            {described("caf\xe9 menus"), "caf\uFFFD menus", "Body\n", ":3: warning: the file is not valid UTF-8"},
		"no front matter":    {"# Title\n\nFirst\nparagraph.\n\nMore.", "First paragraph.", "# Title\n\nFirst\nparagraph.\n\nMore.", "no front matter"},
		"no description":     {"---\nname: demo\n---\n<!-- a\nb -->\nWords.", "Words.", "<!-- a\nb -->\nWords.", "no description"},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustParse(t, c.text)
			require.Equal(t, []string{"demo", c.description, c.body}, []string{s.Name, s.Description, s.Body})
			if c.warning == "" {
				require.Empty(t, s.Warnings)
			} else {
				require.Contains(t, fmt.Sprint(s.Warnings), c.warning)
			}
		})
	}
}

func TestUnreadableSkillsNameFileLineAndCause(t *testing.T) {
	for want, all := range map[string][]skill.File{
		"SKILL.md:1: error: the front matter is never closed":   files("SKILL.md", "---\nname: demo\n"),
		"SKILL.md:3: error: description is not valid YAML":      files("SKILL.md", "---\nname: demo\ndescription: [open\n---\nBody"),
		"SKILL.md:4: error: allowed-tools is not valid YAML":    files("SKILL.md", front("allowed-tools: [Read, \"Grep\n")),
		"error: description is not valid YAML: mapping values":  files("SKILL.md", front("  allowed-tools: Read\n")),
		"SKILL.md:2: error: the front matter is not valid YAML": files("SKILL.md", "---\n- a list\n---\nBody"),
		"SKILL.md:1: error: there is no description":            files("SKILL.md", ""),
		"SKILL.md:2: error: the file is not text":               files("SKILL.md", "a\n\x00"),
		"larger than 2 MiB":   files("SKILL.md", front("")+strings.Repeat("a", 2<<20)),
		"larger than 256 KiB": files("SKILL.md", front("a: "+strings.Repeat("a", 256<<10)+"\n")),
		"has no SKILL.md":     files("notes.md", "a"),
		"is not a plain path": files("SKILL.md", front(""), "../a", ""),
		"two files named":     files("SKILL.md", front(""), "a", "", "a", ""),
		"skill.yaml:2: error: permissions is not valid YAML": files("SKILL.md", front(""), "skill.yaml", "id: demo\npermissions: [read_file\n"),
		"skill.yaml:1: error: permissions must be a list":    files("SKILL.md", front(""), "skill.yaml", "permissions: {bash: false}"),
	} {
		s, problems := skill.Parse("demo", all)
		require.Nil(t, s, want)
		require.Contains(t, fmt.Sprint(problems), want)
	}
}

func TestNames(t *testing.T) {
	for written, want := range map[string]string{
		"other": "other", "snake_case": "snake_case", "Code Review": "code-review", "../../etc": "etc",
		"a/b": "a-b", "..": "demo", "nul": "skill-nul", "résumé": "résumé", "-rf": "rf",
	} {
		s := mustParse(t, fmt.Sprintf("---\nname: %q\ndescription: d\n---\n", written))
		require.Equal(t, want, s.Name)
		require.Len(t, s.Warnings, 1)
	}
	require.True(t, skill.ValidName("pdf-2"))
	for _, name := range []string{"", "PDF", "a--b", "-a", "a_b", strings.Repeat("a", 65)} {
		require.False(t, skill.ValidName(name), name)
	}
}

func TestVersionStaysAsWritten(t *testing.T) {
	require.Equal(t, "1.10", mustParse(t, front("version: 1.10\n")).Version)
	require.Equal(t, "2.0", mustParse(t, front("version: 1\nmetadata: {version: 2.0}\n")).Version)
	data, err := json.Marshal(mustParse(t, front("version: 1.10\nmetadata: {a: [1, true, .inf], 2: ~}\n")).FrontMatter())
	require.NoError(t, err)
	require.Equal(t, `{"description":"Chases invoices.","metadata":{"2":null,"a":[1,true,".inf"]},"name":"demo","version":1.10}`, string(data))
}

func TestAliasesCannotExplode(t *testing.T) {
	bomb := "k0: &k0 [lol, lol]\n"
	for i := 1; i < 50; i++ {
		bomb += fmt.Sprintf("k%d: &k%d [*k%d, *k%[3]d]\n", i, i, i-1)
	}
	require.Equal(t, "demo", mustParse(t, front(bomb+"self: &self [*self]\n")).FrontMatter()["name"])
}

func TestToolLists(t *testing.T) {
	for _, written := range []string{
		"allowed-tools: Bash(git diff *), Read", "allowed-tools: Bash(git diff *) Read", "allowed_tools: Bash (git diff *) Read",
		"allowed-tools: [Bash(git diff *), Read]", "allowed-tools:\n  - Bash(git diff *)\n  - Read", "allowed-tools:\n\t- Bash(git diff *)\n\t- Read",
	} {
		require.Equal(t, []string{"Bash(git diff *)", "Read"}, mustParse(t, front(written+"\n")).Permissions, written)
	}
	require.Nil(t, mustParse(t, front("")).Permissions)
	require.Equal(t, []string{}, mustParse(t, front("allowed-tools: Bash\n"), "skill.yaml", "permissions: []").Permissions)
}

func TestOtherClientsSwitches(t *testing.T) {
	s := mustParse(t, front("disable-model-invocation: Yes\ncontext: fork\nwhen_to_use: Late payers\ndisallowed-tools: Write, Edit\n"))
	require.True(t, s.ExplicitOnly && s.Fork && !s.ModelOnly)
	require.Equal(t, "Late payers", s.WhenToUse)
	require.Equal(t, []string{"Write", "Edit"}, s.Disallowed)
	require.True(t, mustParse(t, front("user-invocable: off\n")).ModelOnly)
	require.True(t, mustParse(t, front("disable-model-invocation: perhaps\n")).ExplicitOnly)
	require.True(t, mustParse(t, front(""), "skill.yaml", "disable-model-invocation: true").ExplicitOnly)
	require.True(t, mustParse(t, front(""), "agents/openai.yaml", "policy:\n  allow_implicit_invocation: false").ExplicitOnly)
}

func TestManifest(t *testing.T) {
	s := mustParse(t, "Just a body.", "schemas/out.json", "{}", "skill.yaml", `id: demo
name: The Demo
version: 1.10
description: From the manifest
owners: [finance]
category: money/owed
tags: a, b
permissions: [web_fetch, "bash(jq *)", network: example.com]
composes: [other]
triggers: {examples: ["Chase Acme, please"], not: [Pay Acme]}
guards: [figures-from-tools]
output_schema: ./schemas/out.json
evals: [output-schema]
permission: [typo]
`)
	require.Len(t, s.Warnings, 1)
	require.Contains(t, s.Warnings[0].String(), `skill.yaml:14: warning: the key "permission" is unknown`)
	require.Equal(t, &skill.Skill{
		Name: "demo", Title: "The Demo", Description: "From the manifest", Version: "1.10", Body: "Just a body.", BodyLine: 1,
		Owners: []string{"finance"}, Category: "money/owed", Tags: []string{"a", "b"},
		Permissions: []string{"web_fetch", "bash(jq *)", "network:example.com"}, Composes: []string{"other"},
		Examples: []string{"Chase Acme, please"}, NotExamples: []string{"Pay Acme"},
		Guards: []string{"figures-from-tools"}, OutputSchema: "schemas/out.json", Checks: []string{"output-schema"},
		Path: filepath.Join("demo", "SKILL.md"), Digest: s.Digest, Files: s.Files, Warnings: s.Warnings,
	}, s)
}

func TestDigestFollowsItsDefinition(t *testing.T) {
	lines := fmt.Sprintf("%x 644 SKILL.md\n%x 755 run\n", sha256.Sum256([]byte("a")), sha256.Sum256(nil))
	require.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(lines))),
		skill.Digest([]skill.File{{Path: "run", Executable: true}, {Path: "SKILL.md", Data: "a"}}))
}

func TestAgentFilesHoldNoAnswers(t *testing.T) {
	const suite = `tasks:
  - name: one
    solution: solve.sh
    graders:
      - {type: deterministic, run: "bash ./graders/check.sh && python scripts/grade.py scripts/validate.py"}
      - {type: llm_rubric, rubric: references/rubric.md}
`
	for _, suite := range []string{suite, suite + "  broken: ["} {
		s := mustParse(t, front("")+"Run scripts/validate.py.", "eval.yaml", suite,
			"evals/evals.json", "", "eval_queries.json", "", "solve.sh", "", "graders/check.sh", "", "graders/expected.json", "",
			"scripts/grade.py", "", "scripts/validate.py", "", "references/rubric.md", "", "references/guide.md", "")
		var visible []string
		for _, f := range s.AgentFiles() {
			visible = append(visible, f.Path)
		}
		require.Equal(t, []string{"SKILL.md", "references/guide.md", "scripts/validate.py"}, visible)
		require.Len(t, s.EvalPaths(), len(s.Files)-len(visible))
	}
}

func TestInstructions(t *testing.T) {
	const money = "It costs $5, or $1.50 each. Run awk '{print $1}' and `echo $0`. !`date`"
	for _, c := range []struct{ keys, body, args, want string }{
		{"", "Fix $ARGUMENTS, $0. " + money, "", "Fix $ARGUMENTS, $0. " + money},
		{"", "Fix $ARGUMENTS. " + money, "a b c d e $0", "Fix a b c d e $0. " + money},
		{"", "Move $0 to $1 or $ARGUMENTS[1]", `a "b c"`, "Move a to b c or b c\n\nARGUMENTS: a \"b c\""},
		{"arguments: [issue]\n", "$issue `gh $0` $issues \\$0 $ARGUMENTS\n```\necho $0\n```", "7", "7 `gh 7` $issues \\$0 7\n```\necho $0\n```"},
		{"", "${CLAUDE_SKILL_DIR}/run $HOME", "", "/skills/demo/run $HOME"},
	} {
		s := mustParse(t, strings.TrimSuffix(front(c.keys), "Body\n")+c.body)
		require.Equal(t, c.want, s.Instructions(c.args, "/skills/demo"))
	}
}

func TestWriteFilesReplacesNothingAndStaysInside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, skill.WriteFiles(dir, files("a/b", "first")))
	require.ErrorIs(t, skill.WriteFiles(dir, files("a/b", "second")), os.ErrExist)
	require.Error(t, skill.WriteFiles(dir, files("../c", "")))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
	require.Error(t, skill.WriteFiles(dir, files("link/c", "")))
	require.NoFileExists(t, filepath.Join(outside, "c"))
}
