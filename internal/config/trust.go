package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Project is a project's settings file as it was at one moment.
type Project struct {
	Path    string    `json:"path"`
	Trusted bool      `json:"trusted"` // exactly this content, at this path
	Changed bool      `json:"changed"` // other content was trusted
	Guarded []Setting `json:"guarded"` // what counts only with trust

	digest   string
	harmless *yaml.Node
}

// Setting is one key of a file.
type Setting struct {
	Key   string `json:"key"`
	Line  int    `json:"line"`
	Value any    `json:"value"`
}

// Review reads a project's file, and says what trusting it would let in.
func Review(path string) (*Project, error) {
	user, _, err := userSettings()
	if err != nil {
		return nil, err
	}
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return review(f, user), nil
}

func review(f *file, user Settings) *Project {
	p := &Project{Path: f.path, digest: f.digest, Guarded: []Setting{}}
	p.harmless = p.sift(f.top, "", harmless(f, user))
	// A record that cannot be read trusts nothing.
	if record, err := p.record(); err == nil {
		trusted, err := os.ReadFile(record)
		p.Trusted = strings.HasPrefix(string(trusted), p.digest)
		p.Changed = err == nil && !p.Trusted
	}
	return p
}

// sift returns the harmless part of a mapping, and adds the rest to Guarded.
func (p *Project) sift(mapping *yaml.Node, prefix string, harmless map[string]bool) *yaml.Node {
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, value := pair[0], pair[1]
		key := prefix + name.Value
		isSection := slices.ContainsFunc(slices.Collect(maps.Keys(harmless)), func(k string) bool { return strings.HasPrefix(k, key+".") })
		plain := name.Kind == yaml.ScalarNode && name.ShortTag() == "!!str" // an alias is not the key that it reads as
		switch {
		case value.ShortTag() == "!!null":
		case plain && harmless[key]:
			kept.Content = append(kept.Content, name, value)
		case plain && isSection && value.Kind == yaml.MappingNode:
			kept.Content = append(kept.Content, name, p.sift(value, key+".", harmless))
		default:
			setting := Setting{Key: key, Line: name.Line}
			if name.Kind == yaml.AliasNode {
				setting.Key = prefix + name.Alias.Value
			}
			_ = value.Decode(&setting.Value) // the whole file has been decoded before
			p.Guarded = append(p.Guarded, setting)
		}
	}
	return kept
}

// Trust makes all settings of the file count for as long as it has the content
// that was reviewed.
func (p *Project) Trust() error {
	record, err := p.record()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(record), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(record, []byte(p.digest+"  "+p.Path+"\n"), 0o600); err != nil {
		return err
	}
	p.Trusted, p.Changed = true, false
	return nil
}

// Revoke withdraws the trust in the file.
func (p *Project) Revoke() error {
	record, err := p.record()
	if err != nil {
		return err
	}
	if err := os.Remove(record); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.Trusted, p.Changed = false, false
	return nil
}

func (p *Project) record() (string, error) {
	return projectFile(filepath.Dir(p.Path), "trusted")
}

// projectFile returns the path of a file about a project that is kept outside it.
func projectFile(project, name string) (string, error) {
	user, err := UserDir()
	if err != nil {
		return "", err
	}
	if project, err = filepath.Abs(project); err != nil {
		return "", err
	}
	if project, err = filepath.EvalSymlinks(project); err != nil {
		return "", err
	}
	folder := fmt.Sprintf("%.40s-%.12x", strings.Trim(filepath.Base(project), `/\`), sha256.Sum256([]byte(project)))
	return filepath.Join(user, "projects", folder, name), nil
}
