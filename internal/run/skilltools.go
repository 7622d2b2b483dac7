package run

import (
	"context"
	"fmt"
	"strings"

	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/tool"
)

const (
	loadSkillTool    = "load_skill"
	searchSkillsTool = "search_skills"
	// maxActiveSkills keeps instructions, which are never compacted, from filling the context.
	maxActiveSkills = 12
	maxCategories   = 50
)

type loadArguments struct {
	Name string `json:"name"`
	Task string `json:"task,omitempty" jsonschema:"only for a skill that runs apart"`
}

type searchArguments struct {
	Query    string `json:"query,omitempty"    jsonschema:"the job, in plain words; leave out to browse"`
	Category string `json:"category,omitempty"`
}

func skillTools() []tool.Tool {
	return []tool.Tool{
		tool.New(loadSkillTool, "Load a skill's instructions.", loadSkill),
		tool.New(searchSkillsTool, "Find skills for a job, or browse their categories.", searchSkills).InParallel(),
	}
}

// loadSkill activates a skill. Its instructions reach the model as a note.
func loadSkill(ctx context.Context, in loadArguments) (string, error) {
	t, name := turnOf(ctx), strings.TrimSpace(in.Name)
	if t.isActive(name) {
		return fmt.Sprintf("%s is already loaded: follow its instructions above.", name), nil
	}
	found := t.find(name)
	if found == nil || found.ExplicitOnly {
		return "", fmt.Errorf("there is no skill named %q; search_skills finds skills", name)
	}
	if t.forks(found) {
		return t.loadByFork(ctx, found, in.Task)
	}
	if len(t.active) >= maxActiveSkills {
		return "", fmt.Errorf("%d skills are loaded, which is the limit; work with those", maxActiveSkills)
	}
	t.boundary.Load(found)
	if err := t.activate(ctx, found, event.Skill{Via: event.Loaded}); err != nil {
		return "", err
	}
	return fmt.Sprintf("Loaded %s. Follow its instructions above.", name), nil
}

func searchSkills(ctx context.Context, in searchArguments) (string, error) {
	t := turnOf(ctx)
	router, err := t.req.Snapshot.Router(ctx)
	if err != nil {
		return "", err
	}
	filter := t.filter()
	if in.Category != "" {
		// The model may narrow the caller's filter, and never leave it.
		outer := filter
		filter.Category, filter.Allow = in.Category, outer.Admits
	}
	found, err := router.Search(ctx, in.Query, filter, shortlistLength)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, candidate := range found {
		lines = append(lines, catalogEntry(t.find(candidate.Name), entryBudget))
	}
	if strings.TrimSpace(in.Query) == "" {
		categories := router.Categories(filter)
		for _, category := range categories[:min(len(categories), maxCategories)] {
			lines = append(lines, fmt.Sprintf("<category name=%q skills=\"%d\"/>", category.Path, category.Skills))
		}
		if more := len(categories) - maxCategories; more > 0 {
			lines = append(lines, fmt.Sprintf("and %d more categories; give a query to search them all", more))
		}
	}
	if len(lines) == 0 {
		return "No skill matches.", nil
	}
	return strings.Join(lines, "\n"), nil
}
