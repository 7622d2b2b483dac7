package grade

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"html"
	"image"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/knack/knack/internal/schema"
	"github.com/knack/knack/internal/textfile"
	"github.com/knack/knack/internal/yamlfile"
)

var (
	webLink = regexp.MustCompile("https?://[^\\s<>\"'`\\\\)\\]|]+")
	// Addresses in markup that are no one's source.
	namespace = regexp.MustCompile(`^https?://(www\.w3\.org|json-schema\.org)/`)
	htmlEnd   = regexp.MustCompile(`(?is)<(!doctype html|html).*</html>\s*$`)
)

// outputSchema checks that the answer, or its one code block, is JSON of the schema.
func (g *grading) outputSchema(text string) (finding, error) {
	wanted, err := schema.Parse("the output schema", text)
	if err != nil {
		return finding{}, err
	}
	_, err = wanted.Read(g.attempt.Answer)
	return holds(err == nil, "%v", err), nil
}

// citationQuality checks that the work cites a link or an input file, and no
// link that the agent was not shown.
func (g *grading) citationQuality() (finding, error) {
	artifacts, err := g.artifacts()
	if err != nil {
		return finding{}, err
	}
	written := []string{g.attempt.Answer}
	for _, file := range artifacts {
		if utf8.Valid(file.Data) {
			written = append(written, html.UnescapeString(string(file.Data)))
		}
	}
	work := strings.Join(written, "\n")
	cited, seen := linksIn(work), g.linksSeen()
	for _, link := range cited {
		if slices.Contains(seen, link) {
			continue
		}
		if g.attempt.Opaque {
			return finding{}, errOpaque
		}
		return holds(false, "it cites %s, which is in no request, input or tool result", link), nil
	}
	for _, input := range g.of.Inputs {
		if strings.Contains(work, path.Base(input.Path)) {
			return finding{score: 1}, nil
		}
	}
	return holds(len(cited) > 0, "it cites no source"), nil
}

func (g *grading) linksSeen() (links []string) {
	for _, input := range g.of.Inputs {
		links = append(links, linksIn(string(textfile.Decode(input.Data)))...)
	}
	for _, step := range g.attempt.Steps {
		worked := step.Kind == Tool && !step.Failed
		if worked || step.Kind == User {
			links = append(links, linksIn(step.Text)...)
		}
		if worked && step.Tool == "web_fetch" {
			links = append(links, linksIn(step.Arguments)...)
		}
	}
	return links
}

func linksIn(text string) (links []string) {
	for _, link := range webLink.FindAllString(text, -1) {
		if link, _, _ = strings.Cut(link, "#"); !namespace.MatchString(link) {
			links = append(links, strings.TrimRight(link, ".,;:!?*_/"))
		}
	}
	return links
}

// artifactFormat checks that the agent wrote a file, and that each is what its name says.
func (g *grading) artifactFormat() (finding, error) {
	artifacts, err := g.artifacts()
	for _, file := range artifacts {
		if fault := checkFormat(file.Path, file.Data); fault != nil {
			return holds(false, "%s: %v", file.Path, fault), nil
		}
	}
	return holds(len(artifacts) > 0, "no file was written"), err
}

func checkFormat(name string, data []byte) (err error) {
	text := textfile.Decode(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("it is empty")
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".json":
		err = json.Unmarshal(text, new(any))
	case ".yaml", ".yml":
		_, err = yamlfile.Parse(name, data)
	case ".csv":
		_, err = csv.NewReader(bytes.NewReader(text)).ReadAll()
	case ".png", ".jpg", ".jpeg":
		_, _, err = image.DecodeConfig(bytes.NewReader(data))
	case ".zip", ".docx", ".xlsx", ".pptx":
		_, err = zip.NewReader(bytes.NewReader(data), int64(len(data)))
	case ".html", ".htm":
		if !htmlEnd.Match(text) {
			err = errors.New("it is not a whole HTML page")
		}
	case ".pdf":
		if !bytes.HasPrefix(data, []byte("%PDF-")) || !bytes.Contains(data, []byte("%%EOF")) {
			err = errors.New("it is not a whole PDF")
		}
	}
	return err
}
