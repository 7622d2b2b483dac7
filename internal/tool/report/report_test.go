package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-shiori/dom"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/scope"
)

const sample = "# Acme & Co\n\nSales **rose**.[^1] See [the filing](https://example.com/f).\n\n" +
	"| Year | Sales |\n|---|--:|\n| 2025 | 1,200 |\n\n3. third\n   - nested\n\n- [x] done\n\n> quoted\n\n```\nx := 1\n```\n\n" +
	"[^1]: Audited.\n[^2]: Never cited.\n"

// poppler runs one of poppler's readers, and fails if it finds fault with the file.
func poppler(t *testing.T, document []byte, command ...string) string {
	var complaints bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(document), &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "these tests need poppler-utils")
	require.Empty(t, complaints.String())
	return string(out)
}

func pdfText(t *testing.T, markdown string) (text string, missing []string) {
	document, missing, err := PDF(markdown, "")
	require.NoError(t, err)
	return strings.Join(strings.Fields(poppler(t, document, "pdftotext", "-layout", "-", "-")), " "), missing
}

func TestHTMLHasEveryPart(t *testing.T) {
	page, err := HTML(sample, "")
	require.NoError(t, err)
	for _, want := range []string{
		"<title>Acme &amp; Co</title>", "<strong>rose</strong>", `href="https://example.com/f"`,
		`<td align="right">1,200</td>`, `<ol start="3">`, `href="#fn:1"`, "Audited.", "Never cited.",
	} {
		require.Contains(t, string(page), want)
	}
	require.NotContains(t, string(page), "<nav")

	page, err = HTML("## A\n## Б\n## C\n## D", "<Title>")
	require.NoError(t, err)
	require.Contains(t, string(page), "<h1>&lt;Title&gt;</h1>")
	require.Contains(t, string(page), `<a href="#c">C</a>`)
}

func TestUnsafeMarkdownStaysText(t *testing.T) {
	for markdown, want := range map[string]string{
		"<script>go()</script>":                "<p>&lt;script&gt;go()&lt;/script&gt;</p>",
		"[click](JavaScript:go())":             "<p><span>click</span></p>",
		"[notes](corpus:///a.md)":              "<p><span>notes (corpus:///a.md)</span></p>",
		"![chart](https://example.com/c.png)":  `<p><a href="https://example.com/c.png" rel="noreferrer">[chart]</a></p>`,
		"![chart](data:image/png;base64,AAAA)": "<p><span>[chart]</span></p>",
	} {
		got, err := bodyOf(markdown)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestAnyMarkdownRendersAndNoneIsActive(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n\n", " ", "  \n", "\t", "a", "שלום", "世", "🚀", "\u0301", "\u200d", "\x00", "\xff", "# ", "> ", "- ", "1. ", "- [ ] ", "*", "`", "```", "~~", "|",
		"\n|a|b|\n|-|-|\n", "[", "![", "](", ")", "[^1]", "\n[^1]: ", "<", ">", `"`, "javascript:x", "java&#9;script:x", "https://example.com", "<img src=x onerror=y>",
	})
	rapid.Check(t, func(t *rapid.T) {
		markdown := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "pieces"), "")
		_, _, err := PDF(markdown, "")
		require.NoError(t, err)
		fragment, err := bodyOf(markdown)
		require.NoError(t, err)
		root, err := html.Parse(strings.NewReader(fragment))
		require.NoError(t, err)
		require.Empty(t, dom.QuerySelectorAll(root, "img, script, [onerror], [src]"))
		for _, link := range dom.QuerySelectorAll(root, "[href]") {
			require.Regexp(t, "^(#|https:|mailto:)", dom.GetAttribute(link, "href"))
		}
	})
}

func TestPDFHasEveryPart(t *testing.T) {
	text, _ := pdfText(t, sample)
	for _, want := range []string{"Acme & Co", "Year Sales 2025 1,200", "3. third • nested", "☑ done", "quoted", "x := 1", "1. Audited. 2. Never cited."} {
		require.Contains(t, text, want)
	}
	document, _, err := PDF(sample, "Отчёт")
	require.NoError(t, err)
	require.Contains(t, poppler(t, document, "pdfinfo", "-"), "Отчёт")
	require.Contains(t, poppler(t, document, "pdfinfo", "-url", "-"), "https://example.com/f")
}

func TestPDFNeedsNoInstalledFonts(t *testing.T) {
	words := []string{"Привет", "Ελλάδα", "Việt", "中文报告", "テキスト", "한국어", "שלום", "مرحبا", "हिन्दी", "ภาษาไทย", "🚀", "✅", "office"}
	text, missing := pdfText(t, strings.Join(words, "\n\n"))
	require.Empty(t, missing)
	for _, word := range words {
		require.Contains(t, text, word)
	}
}

func TestLargeTablesLoseNothing(t *testing.T) {
	const columns, rows = 14, 60
	markdown := strings.Repeat("|Heading", columns) + "\n" + strings.Repeat("|-", columns) + "\n"
	for row := range rows {
		for column := range columns {
			markdown += fmt.Sprintf("|r%dc%dx", row, column)
		}
		markdown += "\n"
	}
	text, _ := pdfText(t, markdown+"|tall|"+strings.Repeat("word ", 2000))
	for cell := range rows * columns {
		require.Contains(t, text, fmt.Sprintf("r%dc%dx", cell/columns, cell%columns))
	}
	require.Equal(t, 2000, strings.Count(text, "word"))
	require.Greater(t, strings.Count(text, "Heading"), 2*columns-1, "the header repeats on each page")
}

func TestLimitsAreStated(t *testing.T) {
	for markdown, want := range map[string]string{
		strings.Repeat("a", maxMarkdown+1):                     "2 MB",
		"ok\n" + strings.Repeat("[a](", 5000):                  "line 2",
		strings.Repeat(">", 600) + " a":                        "nested too deeply",
		strings.Repeat("|-", 900) + strings.Repeat("\nx", 900): "cells",
	} {
		_, err := HTML(markdown, "")
		require.ErrorContains(t, err, want)
	}
}

func TestTool(t *testing.T) {
	workspace, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	ctx := scope.With(t.Context(), scope.Scope{Workspace: workspace})
	run := func(arguments string) (string, error) { return Tool().Run(ctx, json.RawMessage(arguments)) }
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(workspace, name))
		require.NoError(t, err)
		return data
	}

	require.NoError(t, os.WriteFile(filepath.Join(workspace, "notes.md"), []byte("\xff\xfe#\x00 \x00H\x00i\x00\r\x00\n\x00"), 0o644))
	_, err = run(`{"path": "out/Report.HTML", "source": "notes.md"}`)
	require.NoError(t, err)
	require.Contains(t, string(read("out/Report.HTML")), "<title>Hi</title>")

	result, err := run(`{"path": "r.pdf", "markdown": "Cherokee Ꮳ"}`)
	require.NoError(t, err)
	require.Contains(t, result, "show as boxes: Ꮳ")
	require.Contains(t, poppler(t, read("r.pdf"), "pdftotext", "-", "-"), "Cherokee Ꮳ")

	_, err = run(`{"path": "notes.md", "markdown": "a"}`)
	require.ErrorContains(t, err, ".html or .pdf")
	_, err = run(`{"path": "r.html"}`)
	require.ErrorContains(t, err, "in markdown")
	for _, outside := range []string{`{"path": "../r.html", "markdown": "a"}`, `{"path": "r.html", "source": "../notes.md"}`} {
		_, err = run(outside)
		require.ErrorIs(t, err, scope.ErrDenied)
	}
}

func bodyOf(markdown string) (string, error) {
	body, err := parse(markdown)
	if err != nil {
		return "", err
	}
	return dom.InnerHTML(body), nil
}
