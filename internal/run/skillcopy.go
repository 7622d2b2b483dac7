package run

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/knack/knack/skill"
)

// copyOf returns the folder that holds the agent's copy of a skill. It is named
// by digest, so the prompt that mentions it is the same in every process.
func (p Places) copyOf(s *skill.Skill) (string, error) {
	files := s.AgentFiles()
	parent := filepath.Join(p.Cache, "skills")
	digest := skill.Digest(files) // a flow's step may be given only some of the skill's
	dir := filepath.Join(parent, s.Name+"-"+digest[len(digest)-20:])
	if holds(dir, files) {
		return realPath(dir), nil
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(parent, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if !holds(dir, files) {
		if err := errors.Join(os.RemoveAll(dir), skill.WriteFiles(dir, files)); err != nil {
			return "", err
		}
	}
	return realPath(dir), nil
}

// holds checks a copy at each use, so that the bytes that run are the bytes of the digest.
func holds(dir string, files []skill.File) bool {
	return !slices.ContainsFunc(files, func(file skill.File) bool {
		data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(file.Path)))
		return err != nil || string(data) != file.Data
	})
}
