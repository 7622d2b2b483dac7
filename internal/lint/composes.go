package lint

import (
	"slices"
	"strings"

	"github.com/knack/knack/skill"
)

// find returns the skill that an entry of composes, name or name@version, means.
// The skill being checked stands in for any other version of itself.
func (c *checker) find(entry string) *skill.Skill {
	name, _, _ := strings.Cut(entry, "@")
	if name == c.skill.Name {
		return c.skill
	}
	if c.library != nil {
		if s := c.library.Find(name); s != nil {
			return s
		}
	}
	if c.options.Elsewhere != nil {
		return c.options.Elsewhere(name)
	}
	return nil
}

func checkUnknownComposes(c *checker) {
	for _, entry := range c.skill.Composes {
		if c.find(entry) == nil {
			c.reportKey("composes", "correct the name, or add that skill first", "there is no skill %q to compose", entry)
		}
	}
}

func checkCircularComposes(c *checker) {
	cameFrom := map[string]string{}
	for queue := []*skill.Skill{c.skill}; len(queue) > 0; queue = queue[1:] {
		for _, entry := range queue[0].Composes {
			next := c.find(entry)
			if next == nil || cameFrom[next.Name] != "" {
				continue
			}
			if cameFrom[next.Name] = queue[0].Name; next == c.skill {
				c.reportKey("composes", "remove one link, or move what they share to a skill of its own",
					"the skills compose each other in a circle: %s", circle(c.skill.Name, cameFrom))
				return
			}
			queue = append(queue, next)
		}
	}
}

func circle(start string, cameFrom map[string]string) string {
	names := []string{start}
	for name := cameFrom[start]; name != start; name = cameFrom[name] {
		names = append(names, name)
	}
	slices.Reverse(names)
	return start + " > " + strings.Join(names, " > ")
}
