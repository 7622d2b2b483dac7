package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/tool"
)

// partSize keeps one fetch to about 3,000 tokens, so that several fit a small model's context.
const partSize = 12_000

type searchInput struct {
	Query string `json:"query"`
}

type fetchInput struct {
	URL  string `json:"url"`
	Part int    `json:"part,omitempty" jsonschema:"of a long page, from 1"`
}

// Tools returns web_search and web_fetch.
func Tools(config Config) []tool.Tool {
	configured := New(config)
	var corpora sync.Map
	source := func(ctx context.Context) Source {
		folder := scope.From(ctx).Corpus
		if folder == "" {
			return configured
		}
		found, _ := corpora.LoadOrStore(folder, New(Config{Corpus: folder}))
		return found.(Source)
	}
	where := "the web"
	if config.Corpus != "" {
		where = "the user's documents"
	} else if s, _ := chooseService(config); s.name == "wikipedia" {
		where = "Wikipedia"
	}
	return []tool.Tool{
		tool.New("web_search", "Search "+where+" with a few keywords. Returns titles, URLs and snippets.",
			func(ctx context.Context, in searchInput) (string, error) { return search(ctx, source(ctx), in) }).InParallel(),
		tool.New("web_fetch", "Read the page or PDF at a URL as Markdown.",
			func(ctx context.Context, in fetchInput) (string, error) { return fetch(ctx, source(ctx), in) }).InParallel(),
	}
}

func search(ctx context.Context, source Source, in searchInput) (string, error) {
	if strings.TrimSpace(in.Query) == "" {
		return "", errors.New("the query is empty")
	}
	results, err := source.Search(ctx, in.Query)
	if err != nil {
		return "", err
	}
	if scope.From(ctx).ForProgram {
		return asJSON(append([]Result{}, results...))
	}
	if len(results) == 0 {
		return "No results. Try fewer or different words.", nil
	}
	entries := make([]string, len(results))
	for i, r := range results {
		entries[i] = fmt.Sprintf("%d. %s\n%s\n%s", i+1, r.Title, r.URL, r.Snippet)
	}
	return strings.Join(entries, "\n\n"), nil
}

func fetch(ctx context.Context, source Source, in fetchInput) (string, error) {
	page, err := source.Fetch(ctx, in.URL)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(page.Markdown) == "" {
		return "", fmt.Errorf("%s has no text; it may be a scan or need JavaScript", page.URL)
	}
	if scope.From(ctx).ForProgram {
		return asJSON(page)
	}
	parts, n := split(page.Markdown, partSize), max(in.Part, 1)
	if n > len(parts) {
		return "", fmt.Errorf("there is no part %d; the last is %d", n, len(parts))
	}
	text := "URL: " + page.URL + "\n\n" + strings.TrimRight(parts[n-1], "\n")
	if page.Title != "" {
		text = "Title: " + page.Title + "\n" + text
	}
	if n < len(parts) {
		text += fmt.Sprintf("\n\n[Part %d of %d. For more, fetch again with part %d.]", n, len(parts), n+1)
	}
	return text, nil
}

func asJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}
