package skill

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/unicode/norm"
)

const maxCompatibilityLength = 500

var specKeys = []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}

// Conformance holds the skill to the Agent Skills format, as its reference
// validator does. Faults break the format's rules. Extensions are keys and YAML
// forms that the validator refuses, though most clients accept them.
func (s *Skill) Conformance() (faults, extensions []Problem) {
	var bad, extra report
	if name := filepath.Base(s.Path); name != MainFile && name != strings.ToLower(MainFile) {
		extra.fail(s.Path, 1, "an Agent Skill is a folder with a file named "+MainFile, fmt.Sprintf("move this file to %s/%s", s.Name, MainFile))
	}
	doc := s.document()
	if !doc.opened {
		bad.fail(s.Path, 1, "there is no front matter, which other clients need", "start the file with name and description between two lines of ---")
		return bad, extra
	}
	if doc.frontLine > 2 {
		bad.fail(s.Path, 1, "the front matter does not start on the first line", "move what comes before it into the body")
	}
	front, _ := bad.readYAML(s.Path, doc.front, doc.frontLine)
	known := map[string]field{}
	for _, f := range front {
		if !slices.Contains(specKeys, f.key) {
			extra.fail(s.Path, f.line, fmt.Sprintf("%.80q is not an Agent Skills key", f.key), "move it to "+ManifestFile+" if that has such a key; under metadata it has no effect")
			continue
		}
		known[f.key] = f
		if !isBlockYAML(f.value) {
			extra.fail(s.Path, f.line, f.key+" uses [lists], {mappings}, anchors or tags, which the reference validator refuses", "write plain text, or one item to a line")
		}
	}
	bad.checkName(s.Path, known["name"])
	if bad.checkText(s.Path, "description", known["description"]) {
		bad.checkLength(s.Path, known["description"], maxDescriptionLength)
	}
	if f := known["compatibility"]; f.value != nil && (f.is(yaml.ScalarNode) || bad.checkText(s.Path, f.key, f)) {
		bad.checkLength(s.Path, f, maxCompatibilityLength)
	}
	for i := range bad {
		bad[i].Severity = Error
	}
	return bad, extra
}

func isBlockYAML(node *yaml.Node) bool {
	return node.Style&(yaml.FlowStyle|yaml.TaggedStyle) == 0 && node.Anchor == "" && node.Kind != yaml.AliasNode &&
		!slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !isBlockYAML(child) })
}

func (r *report) checkText(path, key string, f field) bool {
	switch {
	case f.value != nil && !f.is(yaml.ScalarNode):
		r.fail(path, f.line, key+" must be text, not a list or a mapping", "write it as one line of text")
	case f.value == nil || strings.TrimSpace(f.value.Value) == "":
		r.fail(path, f.line, "the front matter has no "+key, "add one")
	default:
		return true
	}
	return false
}

func (r *report) checkLength(path string, f field, limit int) {
	if length := utf8.RuneCountInString(f.value.Value); length > limit {
		r.fail(path, f.line, fmt.Sprintf("%s has %d characters; the limit is %d", f.key, length, limit), "shorten it")
	}
}

func (r *report) checkName(path string, f field) {
	if !r.checkText(path, "name", f) {
		return
	}
	name := norm.NFKC.String(strings.TrimSpace(f.value.Value))
	switch folder := norm.NFKC.String(folderName(path)); {
	case !ValidName(name):
		r.fail(path, f.line, fmt.Sprintf("the name %.80q breaks the Agent Skills rules", name), nameRules)
	case name != folder:
		r.fail(path, f.line, fmt.Sprintf("the name %q is not the folder's, %q", name, folder), "rename one of them")
	}
}
