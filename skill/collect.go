package skill

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// collector gathers the files of one skill.
type collector struct {
	*entry
	tree  tree
	top   string // the skill's folder in the tree
	label string // its main file, for messages
	files []File
	count int
	bytes int64
}

// isClutter reports whether a name is one that tools leave behind in folders.
func isClutter(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache",
		"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini":
		return true
	}
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".swp")
}

func holdsSecrets(name string) bool {
	return name == ".env" || strings.HasPrefix(name, ".env.") && strings.HasSuffix(name, ".local")
}

// collect adds the items of a folder. It returns false once the skill is lost.
func (c *collector) collect(dir string, items []fs.DirEntry, depth int) bool {
	for _, item := range items {
		rel := path.Join(dir, item.Name())
		name := path.Join(c.top, rel)
		c.count++
		switch {
		case isClutter(item.Name()):
		case !c.checkSize(c.label, c.count, c.bytes):
			return false
		case !validPath(rel):
			c.warn(c.tree.path(name), 1, "left out: its name has a backslash, a control character or invalid UTF-8", "rename it")
		case holdsSecrets(item.Name()):
			c.warn(c.tree.path(name), 1, "left out: such a file holds secrets", "declare secret:NAME under permissions instead")
		case item.IsDir() && depth >= maxDepth:
			c.fail(c.tree.path(name), 1, fmt.Sprintf("the skill's folders are nested more than %d deep", maxDepth), "flatten them")
			return false
		case item.IsDir():
			if items, ok := c.list(c.tree, name); !ok || !c.collect(rel, items, depth+1) {
				return false
			}
		case !c.addFile(rel, name, item.Type()&fs.ModeSymlink != 0):
			return false
		}
	}
	return true
}

func (c *collector) addFile(rel, name string, link bool) bool {
	info, err := c.stat(c.tree, name)
	switch {
	case link && (err != nil || info.IsDir() || !c.leadsInside(name)):
		c.warn(c.tree.path(name), 1, "the link was not followed: it does not lead to a file of this skill", "copy what it points to into the skill")
		return true
	case err != nil:
		c.unreadable(c.tree, name, err)
		return false
	case !info.Mode().IsRegular():
		c.warn(c.tree.path(name), 1, "left out: it is not a regular file", "remove it")
		return true
	}
	if c.bytes += info.Size(); !c.checkSize(c.label, c.count, c.bytes) {
		return false
	}
	file, err := c.tree.read(name, info)
	if err != nil {
		c.unreadable(c.tree, name, err)
		return false
	}
	if isMainFile(path.Base(rel)) && !isMainFile(rel) && !evalFile.MatchString(rel) {
		c.warn(c.tree.path(name), 1, "this is inside another skill's folder, so it is a file of that skill and not a skill", "move its folder out, if it should be one")
	}
	file.Path = rel
	c.files = append(c.files, file)
	return true
}

func (c *collector) leadsInside(name string) bool {
	top, err := c.tree.resolve(c.top)
	if err != nil {
		return false
	}
	target, err := c.tree.resolve(name)
	if err != nil {
		return false
	}
	rel, err := filepath.Rel(top, target)
	return err == nil && filepath.IsLocal(rel) &&
		!slices.ContainsFunc(strings.Split(filepath.ToSlash(rel), "/"), func(part string) bool { return isClutter(part) || holdsSecrets(part) })
}
