//go:build unix

package scope_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/scope"
)

// setUp returns a scope and the folder around its workspace. Files that must
// not be read hold "secret", and those that must not change hold "kept".
func setUp(t *testing.T) (scope.Scope, string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	at := func(rel string) string { return filepath.Join(home, rel) }
	for rel, text := range map[string]string{
		"work/docs/file": "plain", "work/skills/file": "kept", "skill/file": "kept",
		"work/évals/file": "secret", "outside/file": "secret", "work-old/file": "secret",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(at(rel)), 0o755))
		require.NoError(t, os.WriteFile(at(rel), []byte(text), 0o644))
	}
	for link, target := range map[string]string{
		"out": "../outside", "in": at("work/docs"), "peek": "évals", "edit": "skills",
		"dangling": "../outside/new", "config": "knack.yaml", "loop": "loop",
	} {
		require.NoError(t, os.Symlink(target, at("work/"+link)))
	}
	return scope.Scope{
		Workspace: at("work"), Protected: []string{at("work/skills"), at("work/.claude/skills")},
		Hidden: []string{at("work/évals")}, Skills: map[string]string{"demo": at("skill")},
	}, home
}

func TestWhatMayBeRead(t *testing.T) {
	s, home := setUp(t)
	for _, path := range []string{"docs/file", "in/file", "skills/file", home + "/skill/file", home + "/work/docs/../docs/file"} {
		_, err := s.ReadFile(path)
		require.NoError(t, err, path)
	}
	for _, path := range []string{
		"../outside/file", "../outside/missing", "../outside/file/below", "../work-old/file", "out/file", "dangling",
		"évals/file", "ÉVALS/file", "e\u0301vals/file", "peek/file",
	} {
		_, err := s.ReadFile(path)
		require.ErrorIs(t, err, scope.ErrDenied, path)
	}
	_, err := s.ReadFile("docs/missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = scope.From(t.Context()).ReadFile(home + "/work/docs/file")
	require.ErrorIs(t, err, scope.ErrDenied)
}

func TestWhatMayBeWritten(t *testing.T) {
	s, home := setUp(t)
	for _, path := range []string{"new/deep/file", "in/new", "skills-notes", ".gitignore", ".claude/notes"} {
		require.NoError(t, s.WriteFile(path, []byte("x")), path)
	}
	for _, path := range []string{
		"../new", "out/new", "dangling", home + "/skill/file", "skills/file", "SKILLS/new", "edit/new", "évals/new",
		".claude/skills/a/SKILL.md", "knack.yaml", "config", "docs/Knack.YAML", "docs/.git", "a/.GIT/hooks/x", ".git./config",
	} {
		require.ErrorIs(t, s.WriteFile(path, []byte("x")), scope.ErrDenied, path)
	}
}

func TestReplacingKeepsTheModeAndBreaksHardLinks(t *testing.T) {
	s, home := setUp(t)
	require.NoError(t, os.Link(home+"/work/skills/file", home+"/work/hard"))
	require.NoError(t, os.Chmod(home+"/work/hard", 0o755))
	require.NoError(t, s.WriteFile("hard", []byte("changed")))
	info, err := os.Stat(home + "/work/hard")
	require.NoError(t, err)
	require.EqualValues(t, 0o755, info.Mode())
	kept, _ := s.ReadFile("skills/file")
	require.Equal(t, "kept", string(kept))
}

func TestOddFilesFailAtOnce(t *testing.T) {
	s, home := setUp(t)
	require.NoError(t, syscall.Mkfifo(home+"/work/pipe", 0o644))
	for _, path := range []string{"pipe", "pipe/file", "loop", "docs", "", "a\x00b"} {
		_, err := s.ReadFile(path)
		require.Error(t, err, path)
		require.Error(t, s.WriteFile(path, nil), path)
	}
	require.NoError(t, os.Truncate(home+"/work/docs/file", scope.MaxFileSize+1))
	_, err := s.ReadFile("docs/file")
	require.ErrorContains(t, err, "the limit is 64 MiB")
}

func requireUntouched(t require.TestingT, home string) {
	for dir, want := range map[string]string{"work/skills": "kept", "skill": "kept", "work/évals": "secret", "outside": "secret"} {
		entries, _ := os.ReadDir(filepath.Join(home, dir))
		text, _ := os.ReadFile(filepath.Join(home, dir, "file"))
		require.Len(t, entries, 1, dir)
		require.Equal(t, want, string(text), dir)
	}
}

func TestNoPathLeadsPastTheRules(t *testing.T) {
	s, home := setUp(t)
	names := strings.Fields(".. . work outside skill docs skills évals out in peek edit dangling file new")
	rapid.Check(t, func(t *rapid.T) {
		path := strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 5).Draw(t, "names"), "/")
		text, _ := s.ReadFile(path)
		require.NotEqual(t, "secret", string(text))
		_ = s.WriteFile(path, []byte("changed"))
		requireUntouched(t, home)
	})
}

func TestALinkSwappedInMeanwhileIsNotFollowed(t *testing.T) {
	s, home := setUp(t)
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for range 500 {
			for _, name := range []string{"docs", "peek", "docs", "out"} {
				_ = os.Rename(home+"/work/"+name, home+"/work/moving")
				_ = os.Rename(home+"/work/moving", home+"/work/"+name)
			}
		}
	})
	for range 500 {
		text, _ := s.ReadFile("moving/file")
		require.NotEqual(t, "secret", string(text))
	}
	swapper.Wait()
}
