package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FileName is the name of a settings file, the user's and a project's alike.
const FileName = "knack.yaml"

// Notice tells the user of settings that were not applied.
type Notice struct {
	Path    string
	Line    int
	Message string
	// Ignored lists the keys that wait for the user's trust.
	Ignored []string
}

func (n Notice) String() string { return fmt.Sprintf("%s:%d: %s", n.Path, n.Line, n.Message) }

// Load returns the settings for the project in dir. Paths that come from a file
// are absolute. No file needs to exist, but one that does must be valid.
func Load(dir string) (Settings, []Notice, error) {
	s, userPath, err := userSettings()
	if err != nil {
		return Settings{}, nil, err
	}
	notices, err := s.useProject(filepath.Join(dir, FileName), userPath)
	if err != nil {
		return Settings{}, nil, err
	}
	answers, err := savedAnswers(dir)
	if err != nil {
		return Settings{}, nil, err
	}
	s.Policy = s.Policy.With(answers)
	s.useEnvironment()
	return s, notices, nil
}

// LoadFile returns the settings of one file, which is trusted, and of the
// environment. An empty path names no file.
func LoadFile(path string) (s Settings, err error) {
	if path != "" {
		f, err := readFile(path)
		if err != nil {
			return s, err
		}
		s = f.settings
	}
	s.useEnvironment()
	return s, nil
}

// userSettings reads the file that KNACK_CONFIG names, else the one in [UserDir].
func userSettings() (s Settings, path string, err error) {
	named := os.Getenv("KNACK_CONFIG")
	if path = named; named == "" {
		dir, homeless := UserDir()
		if homeless != nil {
			return s, "", nil
		}
		path = filepath.Join(dir, FileName)
	}
	f, err := readFile(path)
	switch {
	case err == nil:
		return f.settings, f.path, nil
	case named == "" && errors.Is(err, fs.ErrNotExist):
		return s, "", nil
	}
	return s, "", err
}

func (s *Settings) useProject(path, userPath string) ([]Notice, error) {
	f, err := readFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return misnamed(path), nil
	case err != nil || f.path == userPath:
		return nil, err
	}
	project := review(f, *s)
	if project.Trusted || len(project.Guarded) == 0 {
		return nil, f.apply(f.top, s)
	}
	notice := Notice{Path: f.path, Line: project.Guarded[0].Line}
	for _, setting := range project.Guarded {
		notice.Ignored = append(notice.Ignored, setting.Key)
	}
	why := "is not trusted"
	if project.Changed {
		why = "has changed since you trusted it"
	}
	notice.Message = fmt.Sprintf("ignoring %s, because this file %s; read it, then run `knack trust`", strings.Join(notice.Ignored, ", "), why)
	return []Notice{notice}, f.apply(project.harmless, s)
}

func misnamed(path string) []Notice {
	other := strings.TrimSuffix(path, "yaml") + "yml"
	if _, err := os.Stat(other); err != nil {
		return nil
	}
	return []Notice{{Path: other, Line: 1, Message: "this file is not read; rename it to " + FileName}}
}
