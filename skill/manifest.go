package skill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var manifestKeys = []string{
	"id", "name", "version", "description", "owners", "category", "tags", "permissions",
	"composes", "triggers", "guards", "input_schema", "output_schema", "evals", "disable-model-invocation",
}

func isManifest(name string) bool {
	return strings.EqualFold(name, ManifestFile) || strings.EqualFold(name, "skill.yml")
}

func (s *Skill) manifest() (File, bool) {
	i := slices.IndexFunc(s.Files, func(f File) bool { return isManifest(f.Path) })
	if i < 0 {
		return File{}, false
	}
	return s.Files[i], true
}

// readManifest applies skill.yaml, which overrides the front matter, and returns its keys.
func (p *parser) readManifest() fields {
	s := p.skill
	file, ok := s.manifest()
	if !ok {
		return nil
	}
	path := s.PathOf(file.Path)
	fs, intact := p.readYAML(path, file.Text(), 1)
	if !intact && len(fs) == 0 && !p.failed() {
		p.fail(path, 1, "nothing in the file can be read, so the skill's limits are unknown", `write lines of the form "key: value"`)
	}
	for _, f := range fs {
		if !slices.ContainsFunc(manifestKeys, func(key string) bool { return sameKey(f.key, key) }) {
			p.warn(path, f.line, fmt.Sprintf("the key %.80q is unknown, and was ignored", f.key), "use one of "+strings.Join(manifestKeys, ", "))
		}
	}
	s.Title = cmp.Or(fs.get("name").text(), s.Title)
	s.Version = cmp.Or(fs.get("version").text(), s.Version)
	s.Category = strings.Trim(fs.get("category").text(), "/")
	s.Owners = fs.get("owners").list()
	s.Composes = fs.get("composes").list()
	s.Checks = fs.get("evals").list()
	if tags := fs.get("tags").list(); tags != nil {
		s.Tags = tags
	}
	if f := fs.get("permissions"); f.value != nil {
		s.Permissions = p.limits(path, f)
	}
	if f := fs.get("guards"); !f.empty() {
		s.Guards = p.limits(path, f)
	}
	s.ExplicitOnly = p.isSet(path, fs.get("disable-model-invocation"), true) || s.ExplicitOnly
	s.InputSchema = p.schemaPath(path, fs.get("input_schema"))
	s.OutputSchema = p.schemaPath(path, fs.get("output_schema"))
	p.readTriggers(path, fs.get("triggers"))
	return fs
}

func (p *parser) readTriggers(path string, triggers field) {
	if !triggers.is(yaml.MappingNode) {
		p.skill.Examples = triggers.items()
		return
	}
	for _, f := range fieldsOf(triggers.value, 0) {
		switch {
		case sameKey(f.key, "examples"):
			p.skill.Examples = f.items()
		case sameKey(f.key, "not"):
			p.skill.NotExamples = f.items()
		default:
			p.warn(path, triggers.line, fmt.Sprintf("the key %.80q under triggers is unknown, and was ignored", f.key), "use examples or not")
		}
	}
}

func (p *parser) schemaPath(path string, f field) string {
	if f.empty() {
		return ""
	}
	if !f.is(yaml.ScalarNode) {
		p.fail(path, f.line, f.key+" must be the path of a JSON Schema file", "move the schema to a file such as schemas/output.json")
		return ""
	}
	if file, ok := p.skill.File(f.text()); ok {
		return file.Path
	}
	if f.text() != "" {
		p.warn(path, f.line, fmt.Sprintf("%s names %.200q, which is not a file of the skill", f.key, f.text()), "add the file, or correct the path")
	}
	return f.text()
}
