package lint

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

// mention is a path that a Markdown file points to.
type mention struct {
	written string
	line    int
	link    bool // a Markdown link, as against a path in text or code
}

var (
	linkTarget  = regexp.MustCompile(`^(?:<([^>]+)>|([^\s()]+))(?: +"[^"]*")?\)`)
	bundledPath = regexp.MustCompile(`^(?:references?|scripts|assets)/[\w./-]*\w\.[A-Za-z]\w{0,4}\b`)
	skillDir    = regexp.MustCompile(`(?i)(skill_?(dir|folder|root|path)|basedir)[}>]?/$`)
)

// mentions returns the paths in one of the skill's Markdown files.
func (c *checker) mentions(file skill.File) []mention {
	if found, ok := c.references[file.Path]; ok {
		return found
	}
	text := c.body
	if !strings.EqualFold(file.Path, skill.MainFile) {
		text = readMarkdown(file.Text(), 1)
	}
	var found []mention
	for _, l := range text.prose {
		found = appendPaths(appendLinks(found, l), l)
	}
	for _, b := range text.blocks {
		if b.isShell() {
			for _, l := range b.lines {
				found = appendPaths(found, l)
			}
		}
	}
	if c.references == nil {
		c.references = map[string][]mention{}
	}
	c.references[file.Path] = found
	return found
}

func appendLinks(found []mention, l line) []mention {
	inCode := false
	for rest := l.text; ; {
		before, after, ok := strings.Cut(rest, "](")
		if !ok {
			return found
		}
		rest = after
		inCode = inCode != (strings.Count(before, "`")%2 == 1)
		if inCode || strings.HasPrefix(rest, "http") || strings.HasPrefix(rest, "#") {
			continue
		}
		match := linkTarget.FindStringSubmatch(rest[:min(len(rest), 500)])
		if match == nil {
			continue
		}
		target, err := url.Parse(match[1] + match[2])
		if err == nil && target.Scheme == "" && !strings.HasPrefix(target.Path, "/") && target.Host == "" &&
			strings.ContainsAny(target.Path, "./") && !strings.ContainsAny(target.Path, "{}$*<[") && !containsAny(target.Path, "...", "path/to") {
			found = append(found, mention{target.Path, l.number, true})
		}
	}
}

// appendPaths finds paths under the customary folders, outside longer paths.
func appendPaths(found []mention, l line) []mention {
	if !strings.Contains(l.text, "/") {
		return found
	}
	for _, folder := range []string{"references/", "reference/", "scripts/", "assets/"} {
		for at := 0; ; at += len(folder) {
			i := strings.Index(l.text[at:], folder)
			if i < 0 {
				break
			}
			at += i
			before := strings.TrimSuffix(l.text[max(at-20, 0):at], "./")
			if before != "" && !strings.ContainsAny(before[len(before)-1:], " `\"'*(") && !skillDir.MatchString(before) {
				continue
			}
			if written := bundledPath.FindString(l.text[at:min(at+300, len(l.text))]); written != "" {
				found = append(found, mention{written, l.number, false})
			}
		}
	}
	return found
}

// target returns the file or folder that a mention in from leads to, or "". A
// path may start at its own file's folder, or at the skill's.
func (c *checker) target(from skill.File, m mention) string {
	for _, name := range []string{path.Join(path.Dir(from.Path), m.written), path.Clean(m.written)} {
		if _, found := c.search(name); found || name == "." {
			return name
		}
		if i, _ := c.search(name + "/"); i < len(c.skill.Files) && strings.HasPrefix(c.skill.Files[i].Path, name+"/") {
			return name
		}
	}
	return ""
}

func (c *checker) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c.skill.Files, name, func(f skill.File, name string) int { return strings.Compare(f.Path, name) })
}

// linkedFiles visits the Markdown files that from points to.
func (c *checker) linkedFiles(from skill.File, visit func(skill.File, mention)) {
	for _, m := range c.mentions(from) {
		if i, found := c.search(c.target(from, m)); found && path.Ext(c.skill.Files[i].Path) == ".md" && !strings.EqualFold(c.skill.Files[i].Path, skill.MainFile) {
			visit(c.skill.Files[i], m)
		}
	}
}

// firstLevel returns the main file and the references that it points to.
func (c *checker) firstLevel() []skill.File {
	main, _ := c.skill.File(skill.MainFile)
	files := []skill.File{main}
	seen := map[string]bool{}
	c.linkedFiles(main, func(f skill.File, _ mention) {
		if !seen[f.Path] {
			seen[f.Path] = true
			files = append(files, f)
		}
	})
	return files
}

func checkMissingReferences(c *checker) {
	for i, from := range c.firstLevel() {
		if strings.HasPrefix(from.Path, "assets/") {
			continue // a template's links are for its reader
		}
		reported := map[string]bool{}
		for _, m := range c.mentions(from) {
			name := path.Join(path.Dir(from.Path), m.written)
			if reported[name] || c.target(from, m) != "" || i > 0 && !m.link || !m.link && !c.meansOwnFile(m) {
				continue
			}
			reported[name] = true
			if strings.HasPrefix(name, "../") {
				c.report(c.skill.PathOf(from.Path), m.line, "copy the file into the skill, or list the other skill under composes",
					"%q is outside the skill, where the agent cannot read it", m.written)
			} else {
				c.report(c.skill.PathOf(from.Path), m.line, "add the file, or correct the path", "the skill has no file %q", m.written)
			}
		}
	}
}

// meansOwnFile reports whether a bare path is the skill's and not the user's
// project's. Projects have assets/ too, so that one must exist in the skill.
func (c *checker) meansOwnFile(m mention) bool {
	return !strings.HasPrefix(m.written, "assets/") || c.target(skill.File{}, mention{written: "assets"}) != ""
}

func checkNestedReferences(c *checker) {
	reported := map[string]bool{}
	for _, from := range c.firstLevel()[1:] {
		c.linkedFiles(from, func(f skill.File, m mention) {
			if !reported[f.Path] && !strings.Contains(c.skill.Body, path.Base(f.Path)) {
				reported[f.Path] = true
				c.report(c.skill.PathOf(from.Path), m.line, "link it from "+skill.MainFile+": models often stop after one link",
					"%q can be reached only through this reference", f.Path)
			}
		})
	}
}
