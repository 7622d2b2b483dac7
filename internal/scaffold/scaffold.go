// Package scaffold starts a new skill: instructions, settings, a changelog and evals.
package scaffold

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/knack/knack/skill"
)

//go:embed template
var templates embed.FS

var paths = []string{skill.MainFile, skill.ManifestFile, "CHANGELOG.md", "evals/evals.json", "evals/eval_queries.json"}

const blankDescription = "FILL-IN with what the skill does. Use when FILL-IN with the requests that call for it."

// Create writes a new skill into dir, which gives it its name and must not hold
// anything yet. The description and the owners may be empty.
func Create(dir, description string, owners []string) (*skill.Skill, error) {
	name := filepath.Base(dir)
	if !skill.ValidName(name) || skill.SafeName(name) != name {
		suggestion := skill.SafeName(name + " ") // the space makes it a slug
		if !skill.ValidName(suggestion) {
			suggestion = "invoice-chaser"
		}
		return nil, fmt.Errorf("%q cannot be a skill's name: use at most 64 lower-case letters, digits and single hyphens, as in %s", name, suggestion)
	}
	if items, err := os.ReadDir(dir); len(items) > 0 {
		return nil, fmt.Errorf("%s already exists; choose another name, or edit that skill", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files, err := render(map[string]any{
		"Name":        name,
		"Title":       cases.Title(language.English).String(strings.ReplaceAll(name, "-", " ")),
		"Description": cmp.Or(strings.Join(strings.Fields(description), " "), blankDescription),
		"Owners":      owners,
	})
	if err != nil {
		return nil, err
	}
	s, problems := skill.Parse(filepath.Join(dir, skill.MainFile), files)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	return s, skill.WriteFiles(dir, files)
}

func render(values map[string]any) ([]skill.File, error) {
	var files []skill.File
	for _, path := range paths {
		t, err := template.New(filepath.Base(path)+".tmpl").Funcs(template.FuncMap{"json": asJSON, "yaml": asYAML}).ParseFS(templates, "template/"+path+".tmpl")
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		if err := t.Execute(&text, values); err != nil {
			return nil, err
		}
		files = append(files, skill.File{Path: path, Data: text.String()})
	}
	return files, nil
}

func asJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}

// asYAML writes text on one line, quoted only if it must be.
func asYAML(text string) (string, error) {
	data, err := yaml.Dump(text, yaml.WithLineWidth(-1))
	return strings.TrimSpace(string(data)), err
}
