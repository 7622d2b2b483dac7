package skill

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const maxDescriptionLength = 1024 // characters, by the Agent Skills rules

// Parse makes a skill of its files, without touching the disk. The skill is nil
// if any problem is an Error.
//
// path is the skill's folder or its main file. It appears in messages, and names
// a skill whose files do not: Parse(s.Name+"/SKILL.md", s.Files) gives s's name,
// version and digest again.
func Parse(path string, files []File) (*Skill, []Problem) {
	s := &Skill{Files: sortedByPath(files), Path: path}
	main, found := s.File(MainFile)
	if !isMarkdown(path) {
		s.Path = filepath.Join(path, cmp.Or(main.Path, MainFile))
	}
	p := &parser{skill: s, path: s.Path}
	if p.checkFiles(s.Files); !found {
		p.fail(p.path, 1, "the folder has no "+MainFile, "add one, with a name and a description")
	}
	if p.failed() {
		return nil, p.report
	}
	front, intact := p.readMain(main)
	if p.failed() {
		return nil, p.report
	}
	p.readSwitches(front)
	p.readCodexFile()
	manifest := p.readManifest()
	p.setName(front.get("name"), manifest.get("id").text(), folderName(s.Path))
	p.setDescription(front.get("description"), manifest.get("description").text(), intact)
	if p.failed() {
		return nil, p.report
	}
	s.Digest = Digest(s.Files)
	s.Warnings = p.report
	return s, p.report
}

// parser fills in one skill.
type parser struct {
	report
	skill *Skill
	path  string // of the main file
}

// PathOf returns where one of the skill's files was read from.
func (s *Skill) PathOf(file string) string {
	if isMainFile(file) {
		return s.Path
	}
	return filepath.Join(filepath.Dir(s.Path), filepath.FromSlash(file))
}

// readMain sets the body, and returns the front matter and whether it was valid YAML.
func (p *parser) readMain(main File) (front fields, intact bool) {
	if len(main.Data) > maxMainBytes {
		p.fail(p.path, 1, fmt.Sprintf("the file is larger than %d MiB", maxMainBytes>>20), "move details to reference files")
		return nil, false
	}
	text := main.Text()
	if i := strings.IndexByte(text, 0); i >= 0 {
		p.fail(p.path, lineAt(text, i), "the file is not text: it holds a NUL byte", "save it as UTF-8")
		return nil, false
	}
	doc := splitDocument(text)
	if !utf8.ValidString(text) {
		p.warn(p.path, lineAt(text, strings.IndexRune(text, utf8.RuneError)), "the file is not valid UTF-8, so some characters are unreadable", "save it as UTF-8")
	}
	if doc.opened && !doc.closed {
		p.fail(p.path, doc.frontLine-1, "the front matter is never closed", "add a line of --- after its last key")
		return nil, false
	}
	p.skill.Body, p.skill.BodyLine = doc.body, doc.bodyLine
	return p.readYAML(p.path, doc.front, doc.frontLine)
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:offset], "\n")
}

func (p *parser) setName(written field, id, folder string) {
	name := cmp.Or(id, written.text())
	s := p.skill
	s.Name = cmp.Or(SafeName(name), SafeName(folder))
	switch {
	case s.Name == "":
		p.fail(p.path, written.line, "the skill has no usable name", "add a name such as invoice-chaser to the front matter")
	case name == "":
		if s.BodyLine > 1 { // missing front matter is reported with the description
			p.warn(p.path, 1, "there is no name, so the folder's is used", "add name: "+s.Name)
		}
	case s.Name != name:
		s.Title = cmp.Or(s.Title, name)
		p.warn(p.path, written.line, fmt.Sprintf("the name %.80q cannot be a folder's, so the skill is loaded as %s", name, s.Name), "write name: "+s.Name)
	case !ValidName(name):
		p.warn(p.path, written.line, fmt.Sprintf("the name %q breaks the Agent Skills rules", name), nameRules)
	case written.text() != "" && written.text() != name:
		p.warn(p.path, written.line, fmt.Sprintf("the name %.80q differs from the id in %s, %q, which counts", written.text(), ManifestFile, id), "make them the same")
	case name != folder:
		p.warn(p.path, written.line, fmt.Sprintf("the name %q is not the folder's, %q", name, folder), "rename one of them")
	}
}

func (p *parser) setDescription(written field, fromManifest string, intact bool) {
	const fix = "add a description to the front matter that says what the skill does and when to use it"
	s := p.skill
	s.Description = cmp.Or(written.text(), fromManifest)
	p.warnOfComment(p.path, written)
	if length := utf8.RuneCountInString(s.Description); length > maxDescriptionLength {
		p.warn(p.path, written.line, fmt.Sprintf("the description has %d characters; the limit is %d", length, maxDescriptionLength), "shorten it")
	}
	if s.Description != "" || p.failed() {
		return
	}
	s.Description = strings.ToValidUTF8(firstParagraph(s.Body), "\uFFFD")
	switch {
	case !intact:
		p.fail(p.path, p.report[0].Line, "the front matter is not valid YAML, and no description can be read from it", fix)
	case s.Description == "":
		p.fail(p.path, written.line, "there is no description, and no text to take one from", fix)
	case s.BodyLine == 1:
		p.warn(p.path, 1, "there is no front matter, so the folder's name and the first paragraph stand in", fix)
	default:
		p.warn(p.path, written.line, "there is no description, so the first paragraph stands in", fix)
	}
}

// readSwitches reads the optional keys of the front matter, other clients' included.
func (p *parser) readSwitches(front fields) {
	s := p.skill
	metadata := front.get("metadata")
	s.Version = cmp.Or(metadata.get("version").text(), front.get("version").text())
	s.Tags = append(front.get("tags").list(), metadata.get("tags").list()...)
	s.WhenToUse = front.get("when_to_use").text()
	s.Fork = strings.EqualFold(front.get("context").text(), "fork")
	s.ExplicitOnly = p.isSet(p.path, front.get("disable-model-invocation"), true)
	s.ModelOnly = p.isSet(p.path, front.get("user-invocable"), false)
	if f := front.get("allowed-tools"); !f.empty() {
		s.Permissions = p.limits(p.path, f)
	}
	if f := front.get("disallowed-tools"); !f.empty() {
		s.Disallowed = p.limits(p.path, f)
	}
	if f := front.get("arguments"); !f.empty() {
		s.arguments = f.entries()
	}
	s.takesArguments = len(s.arguments) > 0 || !front.get("argument-hint").empty()
}

// readCodexFile reads agents/openai.yaml.
func (p *parser) readCodexFile() {
	file, ok := p.skill.File("agents/openai.yaml")
	if !ok {
		return
	}
	path := p.skill.PathOf(file.Path)
	fs, _ := p.readYAML(path, file.Text(), 1)
	p.skill.Title = fs.get("interface").get("display_name").text()
	if p.isSet(path, fs.get("policy").get("allow_implicit_invocation"), false) {
		p.skill.ExplicitOnly = true
	}
}

// isSet reports whether a switch has its restricting value. One that cannot be
// read is taken to restrict.
func (p *parser) isSet(path string, f field, restricting bool) bool {
	if f.empty() {
		return false
	}
	switch strings.ToLower(f.text()) {
	case "true", "yes", "on", "1":
		return restricting
	case "false", "no", "off", "0":
		return !restricting
	}
	p.warn(path, f.line, fmt.Sprintf("%s is neither true nor false, and is taken as %t", f.key, restricting), "write true or false")
	return true
}

// limits reads a list that confines the skill, which must not be guessed at.
func (p *parser) limits(path string, f field) []string {
	if f.is(yaml.MappingNode) {
		p.fail(path, f.line, f.key+" must be a list, not a mapping", fmt.Sprintf("write %s: [first, second]", f.key))
	}
	return f.entries()
}
