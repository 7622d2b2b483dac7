package skill

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxDepth = 16 // of folders below a library folder, and below a skill's

// Read reads one skill from its folder, its SKILL.md or a flat NAME.md. The
// skill is nil if any problem is an Error. Its category, if it states none, is
// the folders between it and one named "skills".
func Read(path string) (*Skill, []Problem) {
	var problems report
	t, start, err := openRoot(path)
	if err != nil {
		problems.fail(path, 1, "cannot be read: "+cause(err), "")
		return nil, problems
	}
	e := &entry{}
	if start.kind == flatFile {
		e.readFlat(t, start.name)
	} else if items, ok := e.list(t, "."); ok {
		e.readFolder(t, ".", items)
	}
	if e.skill == nil && !e.failed() {
		e.fail(path, 1, "this is not a skill", "add front matter with a description")
	}
	if e.skill != nil {
		owners := findOwners(t, nil)
		e.place(categoryOnDisk(t, start), owners.of(e.main))
		e.report = append(e.report, owners.report...)
	}
	return e.skill, e.report
}

// openRoot opens a folder, or the folder of a file, and says where to start in it.
func openRoot(root string) (tree, candidate, error) {
	info, err := os.Stat(root)
	if err != nil {
		return tree{}, candidate{}, err
	}
	start := candidate{name: ".", kind: folder}
	if !info.IsDir() {
		if name := filepath.Base(root); !isMainFile(name) && !isManifest(name) {
			start = candidate{name: name, kind: flatFile}
		}
		root = filepath.Dir(root)
	}
	t, err := diskTree(root)
	start.real = filepath.Join(t.real, start.name)
	return t, start, err
}

func categoryOnDisk(t tree, start candidate) string {
	above := strings.Split(filepath.ToSlash(filepath.Dir(filepath.Join(t.real, start.name))), "/")
	for i := len(above) - 1; i >= max(len(above)-4, 0); i-- {
		if above[i] == "skills" {
			return path.Join(above[i+1:]...)
		}
	}
	return ""
}

// entry is what one folder or file of a library turned out to be.
type entry struct {
	watch
	report
	real        string
	skill       *Skill
	main        string              // the name of the skill's main file in the tree
	routing     map[string][]string // of a routing.json
	routingPath string
	children    []candidate // of a folder that is no skill
}

// place gives the skill what comes from outside its own bytes.
func (e *entry) place(category string, owners []string) {
	if e.skill.Category == "" && category != "." {
		e.skill.Category = category
	}
	if len(e.skill.Owners) == 0 {
		e.skill.Owners = owners
	}
}

// unreadable reports a failure that may pass, and so is tried again at each scan.
func (e *entry) unreadable(t tree, name string, err error) {
	e.unsure = true
	e.fail(t.path(name), 1, "cannot be read: "+cause(err), "")
}

func (e *entry) list(t tree, dir string) ([]fs.DirEntry, bool) {
	var items []fs.DirEntry
	_, err := e.stat(t, dir)
	if err == nil {
		items, err = fs.ReadDir(t.fsys, dir)
	}
	if err != nil {
		e.unreadable(t, dir, err)
	}
	return items, err == nil
}

// readFlat reads a Markdown file, which is a skill if its front matter has a description.
func (e *entry) readFlat(t tree, name string) {
	file, err := t.readSmall(&e.watch, name, MaxBytes)
	if err != nil {
		e.unreadable(t, name, err)
		return
	}
	if !splitDocument(file.Text()).opened {
		return
	}
	file.Path, file.Executable = MainFile, false
	s, problems := Parse(t.path(name), []File{file})
	described := s != nil && s.frontFields().get("description").text() != ""
	switch nested := strings.Contains(name, "/"); {
	case nested && described:
		e.warn(t.path(name), 1, "this looks like a skill, but was not loaded: a flat skill must be directly in the library folder",
			"move it there, or make it the "+MainFile+" of its own folder")
	case nested:
	case s != nil && !described:
		e.warn(t.path(name), 1, "not loaded: a flat skill needs a description in its front matter", "add one, if this is a skill")
	default:
		e.skill, e.main, e.report = s, name, problems
	}
}

// readFolder reads the skill in dir, whose items are already listed.
func (e *entry) readFolder(t tree, dir string, items []fs.DirEntry) {
	c := collector{entry: e, tree: t, top: dir, label: filepath.Join(t.path(dir), MainFile)}
	if c.collect("", items, 0); e.failed() {
		return
	}
	mainPath := c.label
	if main, ok := findFile(c.files, MainFile); ok && main.Path != MainFile {
		mainPath = t.path(path.Join(dir, main.Path))
	}
	if t.real != "" && strings.Trim(folderName(mainPath), ".") == "" { // "." does not tell the folder's name
		mainPath = filepath.Join(t.real, filepath.Base(mainPath))
	}
	e.main = path.Join(dir, filepath.Base(mainPath))
	s, problems := Parse(mainPath, c.files)
	e.skill, e.report = s, append(problems, e.report...)
	if s != nil {
		s.Warnings = slices.Clip(e.report)
	}
}
