package skill

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// AgentFiles returns the files that an agent may see: all but EvalPaths.
func (s *Skill) AgentFiles() []File {
	hidden := s.EvalPaths()
	return slices.DeleteFunc(slices.Clone(s.Files), func(f File) bool {
		_, found := slices.BinarySearch(hidden, f.Path)
		return found
	})
}

var (
	evalFile  = regexp.MustCompile(`^(?i:evals/.*|eval\.ya?ml|evals\.json|(eval|train|validation|trigger)[_-]queries\.json)$`)
	suiteFile = regexp.MustCompile(`^(?i:(evals/)?eval\.ya?ml)$`)
	pathWord  = regexp.MustCompile(`[\pL\pN_./@+-]+`)
)

// EvalPaths returns, sorted, the paths of the files that would give an eval's
// answers away: evals/, eval.yaml, trigger query files, and the graders, rubrics
// and solutions that eval.yaml names, with the folders that hold them. A file
// that the instructions name is the skill's own, even if a grader runs it too.
func (s *Skill) EvalPaths() []string {
	named := map[string]bool{}
	for _, f := range s.Files {
		if !suiteFile.MatchString(f.Path) {
			continue
		}
		for _, text := range gradingTexts(f.Text()) {
			for _, word := range append(pathWord.FindAllString(text, -1), strings.TrimSpace(text)) {
				s.markGrading(named, path.Clean(word))
				s.markGrading(named, path.Join(path.Dir(f.Path), word))
			}
		}
	}
	var paths []string
	for _, f := range s.Files {
		if evalFile.MatchString(f.Path) || isUnder(named, f.Path) && !s.needs(f.Path) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// markGrading marks a path, and its top folder unless the skill uses that too:
// a grader's expected answers tend to lie beside it.
func (s *Skill) markGrading(named map[string]bool, name string) {
	top, _, nested := strings.Cut(name, "/")
	if nested {
		named[name] = true
	}
	if _, known := named[top]; !known {
		named[top] = !slices.Contains([]string{"scripts", "references", "assets", "schemas", "agents"}, top) &&
			!strings.Contains(s.Body, top+"/")
	}
}

func isUnder(named map[string]bool, name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if named[name] {
			return true
		}
	}
	return false
}

func (s *Skill) needs(name string) bool {
	return isMainFile(name) || isManifest(name) || name == s.InputSchema || name == s.OutputSchema || strings.Contains(s.Body, name)
}

// gradingTexts returns the commands and paths with which a suite grades. If the
// suite cannot be read, any of its text might be one.
func gradingTexts(suite string) []string {
	var config struct {
		Tasks []struct {
			Solution string
			Graders  []struct{ Run, Rubric, Setup string }
		}
	}
	if yaml.Unmarshal([]byte(suite), &config) != nil {
		return []string{suite}
	}
	var texts []string
	for _, task := range config.Tasks {
		texts = append(texts, task.Solution)
		for _, g := range task.Graders {
			texts = append(texts, g.Run, g.Rubric, g.Setup)
		}
	}
	return texts
}
