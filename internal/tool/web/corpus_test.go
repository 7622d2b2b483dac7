package web

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/scope"
)

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func TestACorpusResultCanBeFetched(t *testing.T) {
	source := New(Config{Corpus: writeFiles(t, t.TempDir(), map[string]string{
		"firms/Q1 #2 100%.MD": "\uFEFF# Acme\r\n\r\n" + strings.Repeat("Filler about nothing. ", 100) + "\r\n\r\nRobots were recalled in May.",
		"zenith.html":         "<title>Zenith</title><p>Zenith sells <b>pumps</b>.",
		"utf16.txt":           "\xff\xfev\x00a\x00l\x00v\x00e\x00",
	})})
	for query, want := range map[string]struct{ title, snippet string }{
		"robot recall": {"Acme", "recalled in May"},
		"pump":         {"Zenith", "**pumps**"},
		"valves":       {"utf16.txt", "valve"},
	} {
		results, err := source.Search(t.Context(), query)
		require.NoError(t, err)
		require.Len(t, results, 1)
		require.Equal(t, want.title, results[0].Title)
		require.Contains(t, results[0].Snippet, want.snippet)
		page, err := source.Fetch(t.Context(), results[0].URL)
		require.NoError(t, err)
		require.Contains(t, page.Markdown, want.snippet)
	}
	for _, address := range []string{"corpus://zenith.html", "corpus:zenith.html", "zenith.html"} {
		_, err := source.Fetch(t.Context(), address)
		require.NoError(t, err, address)
	}
}

func TestACorpusFollowsItsFolder(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{"a.md": "pumps", "b.md": "pumps", "c.md": "valves"})
	source := New(Config{Corpus: dir})
	results, err := source.Search(t.Context(), "pumps")
	require.NoError(t, err)
	require.Len(t, results, 2)

	require.NoError(t, os.Remove(filepath.Join(dir, "a.md")))
	writeFiles(t, dir, map[string]string{"b.md": "robots now", "c.md": "pumps now"})
	results, err = source.Search(t.Context(), "pumps")
	require.NoError(t, err)
	require.Equal(t, []Result{{Title: "c.md", URL: "corpus:///c.md", Snippet: "pumps now"}}, results)
}

func TestACorpusReachesNothingElse(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{"outside.md": "private", "docs/.git/notes.md": "private", "docs/a.md": "public"})
	require.NoError(t, os.Symlink("../outside.md", filepath.Join(dir, "docs/link.md")))
	source := New(Config{Corpus: filepath.Join(dir, "docs"), AllowHosts: loopback.AllowHosts})

	results, err := source.Search(t.Context(), "private")
	require.NoError(t, err)
	require.Empty(t, results)
	for _, address := range []string{"corpus:///../outside.md", "corpus:///link.md", "corpus:///.git/notes.md"} {
		_, err := source.Fetch(t.Context(), address)
		require.ErrorContains(t, err, "the corpus has no")
	}
	_, err = source.Fetch(t.Context(), serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the network was used") }))
	require.ErrorIs(t, err, scope.ErrDenied)
}

func TestAnEmptyCorpusIsAnError(t *testing.T) {
	_, err := New(Config{Corpus: t.TempDir()}).Search(t.Context(), "anything")
	require.ErrorContains(t, err, "has no Markdown")
}
