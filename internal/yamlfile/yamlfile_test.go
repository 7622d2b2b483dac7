package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/yamlfile"
)

type step struct {
	ID      string        `yaml:"id"`
	Timeout time.Duration `yaml:"timeout"`
}

type file struct {
	Version string          `yaml:"version"`
	Trials  int             `yaml:"trials"`
	Steps   []step          `yaml:"steps"`
	Named   map[string]step `yaml:"named"`
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "version: 1.10\nsteps:\n  - id: café\n    timeout: 30s\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{
		clean, utf16, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "---\n" + clean + "---\n",
		"{\n\t\"version\": \"1.10\",\n\t\"steps\": [{\"id\":\"caf\\u00e9\",\"timeout\":\"30s\"}]\n}",
	} {
		got := file{Trials: 5}
		require.NoError(t, yamlfile.Decode("f.yaml", []byte(text), &got), text)
		require.Equal(t, file{Version: "1.10", Trials: 5, Steps: []step{{"café", 30 * time.Second}}}, got)
	}
}

func TestEmptyFileChangesNothing(t *testing.T) {
	for _, text := range []string{"", "\n", "# later\n", "---\n"} {
		got := file{Trials: 5}
		require.NoError(t, yamlfile.Decode("f.yaml", []byte(text), &got))
		require.Equal(t, file{Trials: 5}, got)
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\ntrails: 3":             `f.yaml:2: unknown key "trails"; did you mean "trials"?`,
		"steps:\n  - Timeout: 1s":           `f.yaml:2: unknown key "Timeout" in steps[0]; did you mean "timeout"?`,
		"named:\n  a:\n    colour: red":     `f.yaml:3: unknown key "colour" in named.a; the keys are id, timeout`,
		"steps:\n  - id: a\n  - timeout: 3": `f.yaml:3: steps[1].timeout must be a duration such as 30s or 5m, not "3"`,
		"trials: many":                      `f.yaml:1: trials must be a whole number, not "many"`,
		"steps:\n  id: a":                   `f.yaml:2: steps must be a list, not keys with values`,
		"- a":                               `f.yaml:1: the file must be keys with values, not a list`,
		"trials: 1\ntrials: 2":              `f.yaml:2: mapping key "trials" already defined`,
		"trials: 1\n---\ntrials: 2":         `f.yaml:2: a second document`,
		"trials: 1\nversion: a: b":          `f.yaml:2: mapping values are not allowed`,
		"trials: 1\nversion: caf\xe9 x\n":   `f.yaml:2: invalid`,
	} {
		require.ErrorContains(t, yamlfile.Decode("f.yaml", []byte(text), new(file)), want)
	}
}

func TestAliasesAreBounded(t *testing.T) {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	require.ErrorContains(t, yamlfile.Decode("f.yaml", []byte(text), new(any)), "aliasing")
}

func TestJSONWithEscapedEmoji(t *testing.T) {
	var got []string
	require.NoError(t, yamlfile.Decode("f.json", []byte(`["\ud83d\ude00", "\\ud83d\\ude00", "a\/b"]`), &got))
	require.Equal(t, []string{"😀", `\ud83d\ude00`, "a/b"}, got)
}

func TestAnyJSONStringSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := []string{rapid.String().Draw(t, "text")}
		data, err := json.Marshal(want)
		require.NoError(t, err)
		var got []string
		require.NoError(t, yamlfile.Decode("f.json", data, &got))
		require.Equal(t, want, got)
	})
}

func TestSlipsThatCannotBeSeenAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"steps:\n\t- id: a\n":          "not tabs",
		"```yaml\ntrials: 1\n```\n":    "remove the ```",
		"version:\u00a01\ntrials: 1\n": "no-break space",
	} {
		require.ErrorContains(t, yamlfile.Decode("f.yaml", []byte(text), &file{}), want)
	}
}
