package install

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/knack/knack/skill"
)

// ClientFolders says where each client looks for skills, in a project or a home folder.
var ClientFolders = map[string]string{
	"claude": ".claude/skills", "codex": ".agents/skills", "cursor": ".agents/skills", "gemini": ".agents/skills",
}

// Link makes a link in dir to a skill's folder, and replaces nothing. A relative
// link survives a move of the project.
func Link(s *skill.Skill, dir string, relative bool) Outcome {
	if !strings.EqualFold(filepath.Base(s.Path), skill.MainFile) {
		return refused(s.Name, "other clients read only folders: move %s to %s/%s", s.Path, s.Name, skill.MainFile)
	}
	path := filepath.Join(dir, s.Name)
	outcome := Outcome{Name: s.Name, Status: Added, Path: path}
	target, err := realPath(filepath.Dir(s.Path))
	if err := cmp.Or(err, os.MkdirAll(dir, 0o755)); err != nil {
		return refused(s.Name, "%v", err)
	}
	if there, err := realPath(path); err == nil && there == target {
		outcome.Status = Unchanged
		return outcome
	}
	if exists(path) {
		return refused(s.Name, "%s exists already, and was left as it is", path)
	}
	if from, err := realPath(dir); err == nil && relative {
		if inner, err := filepath.Rel(from, target); err == nil {
			target = inner
		}
	}
	if err := os.Symlink(target, path); err != nil {
		return refused(s.Name, "%v", err)
	}
	return outcome
}
