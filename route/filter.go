package route

import (
	"maps"
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

// Filter narrows a library before ranking. A skill must pass every field that
// is set; letter case does not matter.
type Filter struct {
	Category string // a category, with those below it
	Tag      string
	Owner    string
	Allow    func(*skill.Skill) bool // the host's own rule, such as the caller's role
}

// Admits reports whether a skill passes the filter.
func (f Filter) Admits(s *skill.Skill) bool {
	return (f.Category == "" || inCategory(s.Category, f.Category)) &&
		(f.Tag == "" || containsFold(s.Tags, f.Tag)) &&
		(f.Owner == "" || containsFold(s.Owners, f.Owner)) &&
		(f.Allow == nil || f.Allow(s))
}

func inCategory(category, parent string) bool {
	parent = strings.Trim(parent, "/")
	if parent == "" {
		return true
	}
	n := len(parent)
	return len(category) >= n && strings.EqualFold(category[:n], parent) && (len(category) == n || category[n] == '/')
}

func containsFold(list []string, want string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, want) })
}

// Category is a branch of the library's hierarchy.
type Category struct {
	Path   string `json:"path"`
	Skills int    `json:"skills"` // in it and below it
}

// Categories returns, sorted, the categories one level below the filter's own
// that hold a skill which passes the filter.
func (r *Router) Categories(f Filter) []Category {
	depth := 1
	if parent := strings.Trim(f.Category, "/"); parent != "" {
		depth += strings.Count(parent, "/") + 1
	}
	counts := map[string]int{}
	for s := range r.index.Skills {
		if parts := strings.Split(s.Category, "/"); s.Category != "" && len(parts) >= depth && f.Admits(s) {
			counts[strings.Join(parts[:depth], "/")]++
		}
	}
	categories := make([]Category, 0, len(counts))
	for _, path := range slices.Sorted(maps.Keys(counts)) {
		categories = append(categories, Category{path, counts[path]})
	}
	return categories
}
