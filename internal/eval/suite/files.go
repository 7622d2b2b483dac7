package suite

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

var (
	pathWord     = regexp.MustCompile(`[\pL\pN_./@+-]+`)
	documentPath = regexp.MustCompile(`^[\pL\pN_./-]+\.(?i:md|txt)$`)
)

func clean(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

func isLocal(name string) bool { return fs.ValidPath(clean(name)) }

// find returns the file or the folder's files that a suite means by a name. It
// looks beside the suite's file and then at the top, and returns the path found.
func (r *reader) find(name string) (string, []skill.File) {
	for _, base := range []string{path.Dir(r.file), "."} {
		full := path.Join(base, clean(name))
		if file, found := r.folder.File(full); found {
			return file.Path, []skill.File{file}
		}
		if files := r.below(full); len(files) > 0 {
			return full, files
		}
	}
	return "", nil
}

func (r *reader) below(dir string) (files []skill.File) {
	for _, file := range r.folder.Files {
		if strings.HasPrefix(file.Path, dir+"/") && !IsFile(file.Path) {
			files = append(files, file)
		}
	}
	return files
}

func (r *reader) findFile(name string) (skill.File, bool) {
	found, files := r.find(strings.TrimSpace(name))
	if len(files) != 1 || files[0].Path != found {
		return skill.File{}, false
	}
	return files[0], true
}

// textOrFile returns the text of the file that value names, or else value.
func (r *reader) textOrFile(value string) (string, error) {
	value = strings.TrimSpace(value)
	if file, found := r.findFile(value); found {
		return strings.TrimSpace(unixText(file)), nil
	}
	if documentPath.MatchString(value) {
		return "", fmt.Errorf("there is no file %s", value)
	}
	return value, nil
}

// command returns the shell text for a value that is a command or names a script.
func (r *reader) command(value string) string {
	file, found := r.findFile(value)
	switch {
	case !found:
		return strings.TrimSpace(value)
	case strings.HasPrefix(file.Text(), "#!"):
		return "./'" + strings.ReplaceAll(file.Path, "'", `'\''`) + "'"
	}
	return unixText(file)
}

func unixText(file skill.File) string { return strings.ReplaceAll(file.Text(), "\r\n", "\n") }

// addInput adds a file or a folder to the case's workspace.
func (r *reader) addInput(c *Case, src, dest string, executable bool) error {
	found, files := r.find(src)
	switch {
	case blank(src) || len(files) == 0:
		return fmt.Errorf("there is no input file %q in the skill's folder", src)
	case !isLocal(dest):
		return fmt.Errorf("%s is outside the workspace, which is all that a trial can write to; use a relative path", dest)
	}
	for _, file := range files {
		input := File{Path: path.Join(clean(dest), strings.TrimPrefix(file.Path, found)), Data: r.bytesOf(file)}
		if file.Path == found && (input.Path == "." || strings.HasSuffix(dest, "/")) {
			input.Path = path.Join(input.Path, path.Base(found))
		}
		input.Executable = executable || file.Executable
		if has(c.Inputs, input.Path) {
			return fmt.Errorf("two inputs would be saved as %s", input.Path)
		}
		c.Inputs = append(c.Inputs, input)
	}
	return nil
}

// support returns the files that the case's commands name, each with the rest
// of its top folder. It leaves out the agent's own, which would be overwritten:
// its inputs, and a top-level file that the request names.
func (r *reader) support(c Case) (support []File) {
	commands := []string{c.Solution}
	for _, g := range c.Graders {
		if g.Type == Command {
			commands = append(commands, g.Text, g.Setup)
		}
	}
	request := strings.Join(c.Turns, "\n")
	words := pathWord.FindAllString(strings.Join(commands, "\n"), -1)
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		top, _, nested := strings.Cut(clean(word), "/")
		if top == "" || top == "." || !nested && strings.Contains(request, top) {
			continue
		}
		found, files := r.find(top)
		for _, file := range files {
			if name := top + strings.TrimPrefix(file.Path, found); !has(c.Inputs, name) && !has(support, name) {
				support = append(support, r.runnable(name, file))
			}
		}
	}
	return support
}

// runnable mends a script that was saved on Windows.
func (r *reader) runnable(name string, file skill.File) File {
	if strings.HasPrefix(file.Text(), "#!") || path.Ext(name) == ".sh" {
		return File{Path: name, Data: []byte(unixText(file)), Executable: true}
	}
	return File{Path: name, Data: r.bytesOf(file), Executable: file.Executable}
}

// bytesOf lets many cases share one copy of a file.
func (r *reader) bytesOf(file skill.File) []byte {
	if r.copies[file.Path] == nil {
		r.copies[file.Path] = []byte(file.Data)
	}
	return r.copies[file.Path]
}

func has(files []File, name string) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Path == name })
}
