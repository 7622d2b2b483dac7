package install

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/knack/knack/skill"
)

// Export writes a skill into a new folder of its name, under dir, and returns that
// folder. Its bytes are kept, unless other clients could not read them: then the
// front matter is written afresh, with the name and description that knack uses.
func Export(s *skill.Skill, dir string) (path string, rewritten bool, err error) {
	path = filepath.Join(dir, s.Name)
	if exists(path) {
		return "", false, fmt.Errorf("%s exists already", path)
	}
	files, front := slices.Clone(s.Files), s.FrontMatter()
	main := slices.IndexFunc(files, func(f skill.File) bool { return strings.EqualFold(f.Path, skill.MainFile) })
	plain, _ := skill.Parse(filepath.Join(path, skill.MainFile), []skill.File{{Path: skill.MainFile, Data: files[main].Data}})
	if rewritten = plain == nil || files[main].Data != files[main].Text(); !rewritten {
		faults, _ := plain.Conformance()
		rewritten = len(faults) > 0
	}
	if rewritten {
		front["name"], front["description"] = s.Name, s.Description
		text, err := yaml.Marshal(front)
		if err != nil {
			return "", false, err
		}
		files[main].Data = fmt.Sprintf("---\n%s---\n%s", text, s.Body)
	}
	rewritten = rewritten || files[main].Path != skill.MainFile
	files[main].Path = skill.MainFile
	return path, rewritten, skill.WriteFiles(path, files)
}
