package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/tool/report"
	"github.com/knack/knack/tool"
)

func call(t *testing.T, tl tool.Tool, arguments map[string]any) (string, error) {
	encoded, err := json.Marshal(arguments)
	require.NoError(t, err)
	return tl.Run(t.Context(), encoded)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveFile(t *testing.T, contentType, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		fmt.Fprint(w, body)
	})
}

var loopback = Config{AllowHosts: []string{"127.0.0.1"}}

func webFetch(t *testing.T, address string, part int) (string, error) {
	return call(t, Tools(loopback)[1], map[string]any{"url": address, "part": part})
}

func TestFetchKeepsTheArticleAndDropsTheClutter(t *testing.T) {
	prose := "<p>" + strings.Repeat("Acme makes robots for warehouses, and sells the software that runs them. ", 6) + "</p>"
	address := serveFile(t, "text/html", `<title>About Acme</title><nav>Home</nav><div class="sidebar">Subscribe now</div>
		<article>`+prose+prose+`<h2>Results</h2><p>See the <a href="/ar?y=1">annual report</a>.<img src="x.png"><script>track()</script></p>
		<table><tr><th>Year<th>Sales<tr><td>2025<td>12</table></article>`)
	text, err := webFetch(t, address, 0)
	require.NoError(t, err)
	for _, want := range []string{"Title: About Acme", "## Results", "[annual report](" + address + "/ar?y=1)", "| 2025 | 12 |"} {
		require.Contains(t, text, want)
	}
	for _, clutter := range []string{"Home", "Subscribe", "track()", "x.png"} {
		require.NotContains(t, text, clutter)
	}
}

func TestFetchReadsWhatServersSend(t *testing.T) {
	for name, c := range map[string]struct{ contentType, body, want string }{
		"charset in the header": {"text/html; charset=windows-1251", "<p>\xcf\xf0\xe8\xe2\xe5\xf2", "Привет"},
		"charset in the page":   {"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		"late UTF-8":            {"text/html", strings.Repeat(" ", 2000) + "<p>café", "café"},
		"UTF-16":                {"text/plain", "\xff\xfeh\x00i\x00", "\n\nhi"},
		"no type":               {"", "<html><h1>Hello</h1>", "# Hello"},
		"JSON":                  {"application/json", `{"a": "<b>"}`, `{"a": "<b>"}`},
		"a list in a table":     {"text/html", "<table><tr><th>Sales<td>12<td>13<tr><th>Sites<td><ul><li>Oslo</ul></table>", "Sales | 12 | 13"},
		"huge spans":            {"text/html", "<table>" + strings.Repeat("<tr><td colspan=999 rowspan=999>a<td>b", 50), "a | b"},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := webFetch(t, serveFile(t, c.contentType, c.body), 0)
			require.NoError(t, err)
			require.Contains(t, text, c.want)
		})
	}
}

func TestFetchReadsAPDF(t *testing.T) {
	document, _, err := report.PDF("Sales rose in Москва.", "")
	require.NoError(t, err)
	// Compiling PDFium on a busy machine may take longer than a fetch is given.
	_, err = readPDF(t.Context(), []byte("%PDF-1.7 cut short"))
	require.ErrorContains(t, err, "does not open")

	text, err := webFetch(t, serveFile(t, "application/octet-stream", string(document)), 0)
	require.NoError(t, err)
	require.Contains(t, text, "Sales rose in Москва.")
}

func TestALongPageComesInParts(t *testing.T) {
	address := serveFile(t, "text/plain", strings.Repeat("word ", partSize/4)+"end")
	first, err := webFetch(t, address, 0)
	require.NoError(t, err)
	require.Contains(t, first, "Part 1 of 2")
	second, err := webFetch(t, address, 2)
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(second, "end"))
	require.Equal(t, partSize/4, strings.Count(first+second, "word"))
	_, err = webFetch(t, address, 3)
	require.ErrorContains(t, err, "the last is 2")
}

func TestSplittingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, size := rapid.StringOf(rapid.RuneFrom([]rune("a \né世🚀"))).Draw(t, "text"), rapid.IntRange(8, 20).Draw(t, "size")
		parts := split(text, size)
		require.Equal(t, text, strings.Join(parts, ""))
		for _, part := range parts {
			require.True(t, len(part) <= size && utf8.ValidString(part), "%q", part)
		}
	})
}

func TestFetchSaysWhyItFailed(t *testing.T) {
	inflating := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = packed.Write(make([]byte, maxSize+1))
	})
	circular := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) })
	for address, want := range map[string]string{
		"file:///notes.txt":     "http:// or https://",
		serve(t, http.NotFound): "404 Not Found",
		inflating:               "limit of 32 MB",
		circular:                "redirects",
		serveFile(t, "image/png", "\x89PNG\r\n\x1a\n"):      "image/png",
		serveFile(t, "text/html", "<script>app()</script>"): "need JavaScript",
	} {
		_, err := webFetch(t, address, 0)
		require.ErrorContains(t, err, want)
	}
}

func TestFetchRefusesLoopbackByDefault(t *testing.T) {
	address := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") })
	_, err := call(t, Tools(Config{})[1], map[string]any{"url": address})
	require.ErrorIs(t, err, scope.ErrDenied)
	require.ErrorContains(t, err, "web.allow_hosts")
}

func TestFetchStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := New(loopback).Fetch(ctx, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	require.ErrorIs(t, err, context.Canceled)
}
