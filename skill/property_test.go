package skill

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// yamlish draws text that is rich in what YAML treats specially.
var yamlish = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"\nname: ", "\ndescription: ", "\nallowed-tools: ", "some words", "more", "true", "1.10", "é", "\u0085", " ", ": ", ":", " #", "\t",
	"\n", "\r\n", "\n  ", `"`, "'", `\n`, `\`, "[", "]", "{", "(", ")", ", ", "- ", "&a ", "*a", ">", "../", "---",
}), 0, 12), func(parts []string) string { return "license: " + strings.Join(parts, "") + "\n" })

func checkFrontMatter(t require.TestingT, front string) {
	if simple, ok := parseSimple(front, 2); ok {
		general, err := parseGeneral(front, 2)
		if err == nil || !strings.Contains(strings.ToLower(front), `\ud`) { // YAML lacks JSON's surrogate pairs
			require.NoError(t, err)
			require.True(t, slices.EqualFunc(simple, general, func(a, b field) bool {
				return a.key == b.key && a.line == b.line && a.value.Value == b.value.Value && a.value.Tag == b.value.Tag
			}), "the two readers disagree on %q", front)
		}
	}

	s, problems := Parse("demo", []File{{Path: MainFile, Data: "---\n" + front + "---\nBody"}})
	require.Equal(t, s == nil, report(problems).failed())
	if s == nil {
		return
	}
	require.NotEmpty(t, s.Description)
	require.True(t, strings.HasSuffix(s.Body, "Body"))
	again, _ := Parse(s.Name+"/"+MainFile, s.Files)
	require.Equal(t, []string{s.Name, s.Version, s.Digest}, []string{again.Name, again.Version, again.Digest})
	_, err := json.Marshal(s.FrontMatter())
	require.NoError(t, err)
	s.Conformance()
	require.Contains(t, s.Instructions("a b", "dir"), "a b")
}

func TestAnyFrontMatterLoadsOrIsReported(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkFrontMatter(t, yamlish.Draw(t, "front")) })
}

func FuzzFrontMatter(f *testing.F) {
	f.Add("name: demo-skill\ndescription: \"Quoted \\\"words\\\" here\"\n")
	f.Add("description: Use when: late\nallowed-tools: [Bash(git *), Read]\nmetadata:\n  a: &a [1]\n  b: *a\n")
	f.Fuzz(func(t *testing.T, front string) { checkFrontMatter(t, front) })
}

func TestBodyIsKeptByteForByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := string(rapid.SliceOf(rapid.ByteMin(1)).Draw(t, "bytes")) + yamlish.Draw(t, "text")
		s, _ := Parse("a", []File{{Path: MainFile, Data: "---\ndescription: d\n---\n" + body}})
		require.Equal(t, body, s.Body)
		require.Equal(t, body, s.Instructions("", ""))
	})
}

func TestSafeNameIsOneFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := SafeName(rapid.OneOf(rapid.String(), rapid.StringMatching(`[-./\\ aK_]{0,6}(con|nul)?[.a]{0,250}`)).Draw(t, "name"))
		require.Equal(t, name, SafeName(name))
		require.True(t, name == "" || filepath.IsLocal(name) && filepath.Base(name) == name && len(name) <= maxNameBytes)
	})
}

func TestDigestDependsOnContentAndNotOrder(t *testing.T) {
	file := rapid.Custom(func(t *rapid.T) File {
		return File{rapid.StringMatching(`[ab ]{1,2}`).Draw(t, "path"), rapid.StringMatching(`[ab]?`).Draw(t, "data"), rapid.Bool().Draw(t, "x")}
	})
	set := rapid.SliceOfNDistinct(file, 0, 2, func(f File) string { return f.Path })
	rapid.Check(t, func(t *rapid.T) {
		a, b := set.Draw(t, "a"), set.Draw(t, "b")
		require.Equal(t, Digest(a), Digest(rapid.Permutation(a).Draw(t, "shuffled")))
		require.Equal(t, slices.Equal(sortedByPath(a), sortedByPath(b)), Digest(a) == Digest(b))
	})
}
