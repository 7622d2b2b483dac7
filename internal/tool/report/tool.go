package report

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/textfile"
	"github.com/knack/knack/tool"
)

const maxMissingShown = 20

type input struct {
	Path     string `json:"path" jsonschema:"ends in .html or .pdf"`
	Markdown string `json:"markdown,omitempty"`
	Source   string `json:"source,omitempty" jsonschema:"a Markdown file, in place of markdown"`
	Title    string `json:"title,omitempty"`
}

// Tool returns render_report.
func Tool() tool.Tool {
	return tool.New("render_report", "Write Markdown as a styled HTML page or a PDF.", render)
}

func render(ctx context.Context, in input) (string, error) {
	files := scope.From(ctx)
	if _, err := files.CheckWrite(in.Path); err != nil {
		return "", err
	}
	markdown, err := in.text(files)
	if err != nil {
		return "", err
	}
	var data []byte
	var missing []string
	switch strings.ToLower(filepath.Ext(in.Path)) {
	case ".html", ".htm":
		data, err = HTML(markdown, in.Title)
	case ".pdf":
		data, missing, err = PDF(markdown, in.Title)
	default:
		err = fmt.Errorf("the path %q must end in .html or .pdf", in.Path)
	}
	if err != nil {
		return "", err
	}
	if err := files.WriteFile(in.Path, data); err != nil {
		return "", err
	}
	result := fmt.Sprintf("Wrote %s (%d bytes).", in.Path, len(data))
	if len(missing) > 0 {
		result += fmt.Sprintf(" No font has %d of its characters, which show as boxes: %s. An HTML report would use the reader's fonts.",
			len(missing), strings.Join(missing[:min(len(missing), maxMissingShown)], " "))
	}
	return result, nil
}

// text returns the Markdown to render. Small models fill in every field, so
// source is only read when there is no markdown.
func (in input) text(files scope.Scope) (string, error) {
	if strings.TrimSpace(in.Markdown) != "" {
		return in.Markdown, nil
	}
	if in.Source == "" {
		return "", errors.New("give the report's text in markdown, or a Markdown file in source")
	}
	data, err := files.ReadFile(in.Source)
	text := string(textfile.Decode(data))
	if err == nil && strings.TrimSpace(text) == "" {
		err = fmt.Errorf("%s is empty", in.Source)
	}
	return text, err
}
