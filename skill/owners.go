package skill

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hmarr/codeowners"
)

var codeownersFiles = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"}

// owners is the CODEOWNERS file that covers a tree. Its zero value names nobody.
type owners struct {
	watch
	report
	file   string
	text   string
	prefix string // the tree's path in the repository
	rules  codeowners.Ruleset
}

// findOwners looks for the nearest CODEOWNERS from a tree up to the top of its
// repository. It returns last if that still holds.
func findOwners(t tree, last *owners) *owners {
	for dir := t.real; dir != ""; dir = filepath.Dir(dir) {
		for _, name := range codeownersFiles {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				return readOwners(t, tree{fsys: os.DirFS(dir), label: dir, real: dir}, name, last)
			}
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			break
		}
	}
	return &owners{}
}

func readOwners(t, repository tree, name string, last *owners) *owners {
	prefix := strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(t.real, repository.real)), "/")
	o := &owners{file: repository.path(name), prefix: prefix}
	if last != nil && last.file == o.file && last.prefix == prefix && last.unchanged(repository) {
		return last
	}
	file, err := repository.readSmall(&o.watch, name, MaxBytes)
	if err != nil {
		o.warn(o.file, 1, "cannot be read: "+cause(err), "")
	}
	o.text = file.Text()
	anyOwner := codeowners.WithOwnerMatchers([]codeowners.OwnerMatcher{
		codeowners.OwnerMatchFunc(func(name string) (codeowners.Owner, error) {
			return codeowners.Owner{Value: name}, nil
		}),
	})
	// Line by line, as GitHub does, so that one bad line loses no other.
	for i, line := range strings.Split(o.text, "\n") {
		if line = strings.TrimSpace(line); line == "" || strings.ContainsAny(line[:1], "[^") { // GitLab's sections
			continue
		}
		rules, err := codeowners.ParseFile(strings.NewReader(line), anyOwner)
		if err != nil {
			o.warn(o.file, i+1, "the line was ignored: "+strings.TrimPrefix(err.Error(), "line 1: "), "write a path pattern and then its owners")
		}
		o.rules = append(o.rules, rules...)
	}
	return o
}

// of returns the owners of a name in the tree, as written.
func (o *owners) of(name string) []string {
	if len(o.rules) == 0 {
		return nil
	}
	rule, err := o.rules.Match(path.Join(o.prefix, name))
	if err != nil || rule == nil {
		return nil
	}
	var names []string
	for _, owner := range rule.Owners {
		names = append(names, owner.Value)
	}
	return names
}
