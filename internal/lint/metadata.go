package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/knack/knack/skill"
)

func checkLoad(c *checker) {
	for _, p := range c.skill.Warnings {
		c.add(p)
	}
}

// checkFormat says each thing once: where the reader has warned of a line, a
// strict check replaces the warning, and any other leaves it at that.
func checkFormat(c *checker) {
	faults, extensions := c.skill.Conformance()
	if c.options.Strict {
		faults = append(faults, extensions...)
	}
	warned := map[int]bool{}
	for _, p := range c.skill.Warnings {
		warned[p.Line] = warned[p.Line] || p.Path == c.skill.Path
	}
	if c.options.Strict {
		faulty := map[int]bool{}
		for _, p := range faults {
			faulty[p.Line] = true
		}
		c.findings = slices.DeleteFunc(c.findings, func(f Finding) bool { return f.Path == c.skill.Path && faulty[f.Line] })
	}
	for _, p := range faults {
		if c.options.Strict {
			c.add(p)
		} else if !warned[p.Line] {
			p.Severity = skill.Warning
			c.add(p)
		}
	}
}

// keysWithEffect are long enough that a word near one of them is a slip.
var keysWithEffect = []string{"description", "allowed-tools", "disallowed-tools", "disable-model-invocation", "user-invocable", "when_to_use"}

func checkKeys(c *checker) {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	for _, key := range slices.Sorted(maps.Keys(c.skill.FrontMatter())) {
		if slices.Contains(keysWithEffect, key) || len(key) < 8 || len(key) > 30 {
			continue
		}
		for _, known := range keysWithEffect {
			if d := levenshtein.ComputeDistance(plain(strings.ToLower(key)), plain(known)); d == 1 || d == 2 {
				c.reportKey(key, "write "+known, "the key %q has no effect", key)
				break
			}
		}
	}
}

// Placeholder marks the text that the author of a new skill must replace.
const Placeholder = "FILL-IN"

func checkPlaceholders(c *checker) {
	c.texts(func(path, text string) {
		if i := strings.Index(text, Placeholder+" "); i >= 0 {
			lines := lineCounter{text: text}
			c.report(path, lines.at(i), "replace each with your own words",
				"%s is left in %d place(s) in this file", Placeholder, strings.Count(text, Placeholder+" "))
		}
	})
}

var genericWords = strings.Fields(`a agent agents ai assistant base basic common core data default demo doc docs document documents
	example examples file files foo general generic helper helpers main manager misc miscellaneous my new other processor sample skill skills
	stuff task tasks temp template test the thing things tmp tool toolkit tools untitled util utilities utility utils workflow`)

func checkName(c *checker) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(c.skill.Name), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !slices.Contains(genericWords, word) {
			return
		}
	}
	c.reportKey("name", "name the job, as in invoice-chaser or release-notes", "the name %q could be any skill's", c.skill.Name)
}

var (
	occasionWords = strings.Fields(`when whenever if trigger triggers triggered triggering activate activates activated invoke invoked
		before after during while once asks asked wants mentions says keywords proactively`)
	occasionPhrase = regexp.MustCompile(`\b(use[ds]?|useful|ideal|best|good|suitable|designed|intended|perfect|appl(y|ies)|load|call|run)( (this|it|the))?( skill)?( only| also)? (for|to|on|in|with|as|at)\b|\bfor (any|all|every|requests|questions|tasks|users)\b|\buse cases?\b`)
	foreignWords   = strings.Fields("de des du la le les el los las para por que und der das für wenn il di che em uma een voor untuk yang")
)

func checkDescription(c *checker) {
	s := c.skill
	if s.ExplicitOnly || s.WhenToUse != "" || c.borrowsDescription() {
		return
	}
	description := strings.ToLower(s.Description)
	for word := range strings.FieldsFuncSeq(description, func(r rune) bool { return !unicode.IsLetter(r) }) {
		// The rule knows only English.
		if slices.Contains(occasionWords, word) || slices.Contains(foreignWords, word) || strings.ContainsFunc(word, isNotASCII) {
			return
		}
	}
	if !occasionPhrase.MatchString(description) {
		c.reportKey("description", `add a sentence such as "Use when the user asks to ..."`, "the description does not say when to use the skill")
	}
}

// borrowsDescription reports whether the first paragraph stands in for a
// description, which the reader has warned of.
func (c *checker) borrowsDescription() bool {
	return slices.ContainsFunc(c.skill.Warnings, func(p skill.Problem) bool { return strings.Contains(p.Message, "the first paragraph stand") })
}

func isNotASCII(r rune) bool { return r > unicode.MaxASCII }
