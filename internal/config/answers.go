package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/yamlfile"
)

// An answer is one "always": a line of a project's answers file.
type answer struct {
	Skill string      `json:"skill,omitempty" yaml:"skill"`
	Allow policy.List `json:"allow"           yaml:"allow"`
}

// AnswersFile returns the path of the file that [Grant] adds to.
func AnswersFile(dir string) (string, error) { return projectFile(dir, "answers.yaml") }

// Grant saves a person's "always" for a skill, or with no skill for the defaults.
// It counts only in the project in dir: elsewhere, the name may be a stranger's skill.
func Grant(dir, skill string, rules []string) error {
	path, err := AnswersFile(dir)
	if err != nil {
		return err
	}
	line, err := json.Marshal(answer{skill, rules})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// One appended line needs no lock between processes.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "\n- %s", line)
	return errors.Join(err, f.Close())
}

func savedAnswers(dir string) (policy.Config, error) {
	saved := policy.Config{Exceptions: map[string]policy.List{}}
	path, homeless := AnswersFile(dir)
	if homeless != nil {
		return saved, nil
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return saved, err
	}
	var answers []answer
	if err := yamlfile.Decode(path, data, &answers); err != nil {
		return saved, err
	}
	for _, a := range answers {
		if a.Skill == "" {
			saved.Defaults = append(saved.Defaults, a.Allow...)
		} else {
			saved.Exceptions[a.Skill] = append(saved.Exceptions[a.Skill], a.Allow...)
		}
	}
	return saved, nil
}
