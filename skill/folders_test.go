package skill_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/knack/knack/skill"
)

func named(name string) string {
	return "---\nname: " + name + "\ndescription: Does " + name + ".\n---\nBody\n"
}

func folder(t *testing.T, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, skill.WriteFiles(dir, files(pairs...)))
	return dir
}

func names(library *skill.Library) []string {
	var all []string
	for _, s := range library.Skills {
		all = append(all, s.Name)
	}
	return all
}

func problems(library *skill.Library) string { return filepath.ToSlash(fmt.Sprint(library.Problems)) }

func TestLayouts(t *testing.T) {
	dir := folder(t,
		"plain/SKILL.md", named("plain"), "lower/skill.md", named("lower"), "a/b/deep/Skill.MD", named("deep"),
		"side/SKILL.md", "Body", "side/skill.yaml", "description: Beside",
		"flat.md", "---\nname: flat\ndescription: Flat\n---\n", "README.md", named("readme"), "notes.md", "Notes",
		"node_modules/x/SKILL.md", named("x"), "plain/.DS_Store", "",
		"routing.json", "\uFEFF"+`{"plain": ["do it"], "_none": ["hello"]}`,
		".github/CODEOWNERS", "* @org/all\n/a/ @ann finance # money\n")
	library := skill.NewFolders(dir).Scan()
	require.Empty(t, library.Problems)
	require.Equal(t, []string{"deep", "flat", "lower", "plain", "side"}, names(library))
	require.Equal(t, map[string][]string{"plain": {"do it"}}, library.Examples)
	require.Equal(t, []string{"hello"}, library.None)
	require.Equal(t, "a/b", library.Find("deep").Category)
	require.Equal(t, []string{"@ann", "finance"}, library.Find("deep").Owners)
	require.Equal(t, []string{"@org/all"}, library.Find("flat").Owners)
	require.Len(t, library.Find("plain").Files, 1)
	require.Nil(t, library.Find("absent"))

	for _, s := range library.Skills {
		read, _ := skill.Read(s.Path)
		stored, _ := skill.Parse(s.Name+"/SKILL.md", s.Files)
		require.Equal(t, []string{s.Name, s.Digest, s.Name, s.Digest}, []string{read.Name, read.Digest, stored.Name, stored.Digest})
		require.Equal(t, s.Owners, read.Owners)
	}
	t.Chdir(filepath.Join(dir, "side"))
	require.Equal(t, []string{"side"}, names(skill.NewFolders(".").Scan()))
}

func TestNothingVanishesSilently(t *testing.T) {
	pairs := []string{
		"broken/SKILL.md", "---\nname: broken\ndescription: \"open\n---\n",
		"good0/inner/SKILL.md", named("inner"), "good0/.env", "KEY=1",
		"lonely/skill.yaml", "id: lonely", "notepad/SKILL.md.txt", named("notepad"), "group/stray.md", named("stray"),
		"bare.md", "---\nname: bare\n---\nBody", "routing.json", "{\n\"good0\": 5}",
		strings.Repeat("d/", 20) + "SKILL.md", named("d"),
	}
	for i := range 10 {
		pairs = append(pairs, fmt.Sprintf("good%d/SKILL.md", i), named(fmt.Sprint("good", i)))
	}
	dir := folder(t, append(pairs, "huge/SKILL.md", named("huge"), "huge/data", "")...)
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge", "data"), skill.MaxBytes))
	library := skill.NewFolders(dir, filepath.Join(dir, "mistyped")).Scan()
	require.Len(t, library.Skills, 10)
	for _, want := range []string{
		"broken/SKILL.md:3: error", "inner/SKILL.md:1: warning", ".env:1: warning", "lonely/SKILL.md:1: error", "notepad/SKILL.md:1: error",
		"stray.md:1: warning", "bare.md:1: warning", "routing.json:2: warning", "more than 16 folders deep", "larger than 64 MiB", "mistyped:1: error",
	} {
		require.Contains(t, problems(library), want)
	}
	_, found := library.Find("good0").File(".env")
	require.False(t, found)
}

func TestLinks(t *testing.T) {
	elsewhere := folder(t, "linked/SKILL.md", named("linked"), "secret.txt", "private")
	dir := folder(t, "own/SKILL.md", named("own"), "own/a.md", "inside")
	for link, target := range map[string]string{
		"linked": filepath.Join(elsewhere, "linked"), "again": "own", "loop": ".", "dangling": "nowhere",
		"own/out.txt": filepath.Join(elsewhere, "secret.txt"), "own/dir": elsewhere, "own/b.md": "a.md",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	library := skill.NewFolders(dir, elsewhere).Scan()
	require.Equal(t, []string{"linked", "own"}, names(library))
	require.Equal(t, files("SKILL.md", named("own"), "a.md", "inside", "b.md", "inside"), library.Find("own").Files)
	require.Len(t, library.Problems, 3)
	require.Contains(t, problems(library), "out.txt:1: warning: the link was not followed")
	require.Contains(t, problems(library), "dangling:1: error")
}

func TestClashHasAFixedWinner(t *testing.T) {
	first := folder(t, "a-copy/SKILL.md", named("review"), "review/SKILL.md", named("review"))
	second := folder(t, "review/SKILL.md", named("review"))
	library := skill.NewFolders(first, second).Scan()
	winner := filepath.Join(first, "review", "SKILL.md")
	require.Equal(t, winner, library.Find("review").Path)
	require.Len(t, library.Shadowed, 2)
	last := library.Problems[len(library.Problems)-1]
	require.Equal(t, skill.Warning, last.Severity)
	require.Equal(t, filepath.Join(second, "review", "SKILL.md"), last.Path)
	require.Contains(t, last.Message, winner)
}

func TestRescanSeesEveryChangeAndKeepsOldSnapshots(t *testing.T) {
	dir := folder(t, "a/SKILL.md", named("a"), "a/references/r.md", "old", "b/SKILL.md", named("b"))
	folders := skill.NewFolders(dir)
	old := folders.Scan()
	require.Same(t, old, folders.Scan())

	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("a/references/r.md", "new")
	write("a/SKILL.md", named("a")+"More")
	edited := folders.Scan()
	require.Equal(t, "new", edited.Find("a").Files[1].Data)
	require.Same(t, old.Find("b"), edited.Find("b"))
	require.Equal(t, "Body\n", old.Find("a").Body)
	require.Equal(t, "old", old.Find("a").Files[1].Data)

	time.Sleep(60 * time.Millisecond) // lets the stamps settle, so that they alone must tell
	require.Same(t, edited, folders.Scan())
	write("a/references/r.md", "now")
	require.Equal(t, "now", folders.Scan().Find("a").Files[1].Data)
	write("CODEOWNERS", "b/ @bo")
	require.Equal(t, []string{"@bo"}, folders.Scan().Find("b").Owners)
	write("c.md", named("c"))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "b")))
	require.Equal(t, []string{"a", "c"}, names(folders.Scan()))
}

func TestConcurrentScansSeeTheirOwnWrites(t *testing.T) {
	dir := t.TempDir()
	folders := skill.NewFolders(dir)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			name := fmt.Sprint("s", i)
			assert.NoError(t, skill.WriteFiles(filepath.Join(dir, name), files("SKILL.md", named(name))))
			assert.NotNil(t, folders.Scan().Find(name))
		})
	}
	group.Wait()
}

func TestReadFSTakesAShebangAsExecutable(t *testing.T) {
	library := skill.ReadFS(fstest.MapFS{
		"a/SKILL.md": {Data: []byte(named("a"))}, "a/scripts/run": {Data: []byte("#!/bin/sh\n")},
	}, "bundled")
	s := library.Find("a")
	require.Equal(t, filepath.Join("bundled", "a", "SKILL.md"), s.Path)
	require.Equal(t, []bool{false, true}, []bool{s.Files[0].Executable, s.Files[1].Executable})
}
