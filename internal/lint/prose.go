package lint

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxLines = 500

	minProseSteps  = 3  // sentences of one paragraph that start with a word of order
	minBuriedLines = 30 // in a shorter body nothing is far from the top
	minCommands    = 5
)

func checkLength(c *checker) {
	if lines := c.body.last - c.body.first + 1; lines > maxLines {
		c.report(c.skill.Path, c.body.first+maxLines, "move details to files under references/, and say when to read each",
			"the instructions have %d lines; over %d they crowd out the task", lines, maxLines)
	}
}

var orderWord = regexp.MustCompile(`(?:^|[.;:!] +)(First|Then|Next(,| you| we)|After (that|this)|Afterwards?|Finally|Lastly|Once (that|this|it) is done|(Start|Begin) by),? [^A-Z]|(,| and) (then|finally|after that),? [^A-Z]`)

func checkProseSteps(c *checker) {
	for paragraph := range c.body.paragraphs {
		if !slices.ContainsFunc(paragraph, func(l line) bool { return containsAny(l.text, "Then", "First", "Finally", "Next", "After that") }) {
			continue
		}
		var text []string
		for _, l := range paragraph {
			text = append(text, l.text)
		}
		if n := len(orderWord.FindAllStringIndex(strings.Join(text, " "), -1)); n >= minProseSteps {
			c.report(c.skill.Path, paragraph[0].number, "make it a numbered list, one action to a step", "this paragraph holds a procedure of at least %d steps", n)
		}
	}
}

var (
	rulesHeading = regexp.MustCompile(`^(?i:(critical|important|hard|strict|mandatory|golden|iron|absolute|safety|non-negotiable)( (rules?|constraints|requirements|laws?|warnings?|instructions))?|non-negotiables|guardrails|rules|never do( this)?)\b\W*(\(.*)?$`)
	loudWords    = []string{"CRITICAL", "IMPORTANT", "NEVER", "MUST", "ALWAYS", "WARNING"}
)

// statesRules reports whether a line heads critical rules, or shouts one.
func statesRules(l line) bool {
	text := strings.TrimLeftFunc(l.text, func(r rune) bool { return r < 'A' || r > 'z' || r == '_' })
	if l.isHeading() {
		return len(text) < 60 && rulesHeading.MatchString(text)
	}
	for _, word := range []string{"CRITICAL", "IMPORTANT", "NEVER"} {
		if rest, ok := strings.CutPrefix(text, word); ok && (word == "NEVER" || strings.HasPrefix(strings.TrimLeft(rest, "*"), ":")) {
			return true
		}
	}
	return false
}

// checkBuriedRules reports a skill whose first critical rule is in its last quarter.
func checkBuriedRules(c *checker) {
	length := c.body.last - c.body.first + 1
	if length < minBuriedLines {
		return
	}
	lastQuarter := c.body.first + length*3/4
	for i, l := range c.body.prose {
		if l.number < lastQuarter || !statesRules(l) {
			continue
		}
		for _, earlier := range c.body.prose[:i] {
			if statesRules(earlier) || earlier.number < c.body.first+length/4 && containsAny(earlier.text, loudWords...) {
				return
			}
		}
		c.report(c.skill.Path, l.number, "move them above the steps: the end of a long text gets the least attention",
			"the first critical rules come after %d of %d lines", l.number-c.body.first, length)
		return
	}
}

var (
	// variation marks a block as a menu of commands, or as one that the model must adapt.
	variation   = regexp.MustCompile(`<[\w -]+>|\{\{|\.\.\.|(?i:\b(or|option|alternative(ly)?|examples?|e\.g|macos|ubuntu|windows|your)\b|path/to)`)
	forPeople   = regexp.MustCompile(`(?i)install|quick ?start|usage|reference`)
	notProgram  = regexp.MustCompile(`^[-*├│└]|^\[\w|[:/]$`)
	saysInOrder = regexp.MustCompile(`(?i)\bin (this |that |exact )*(order|sequence)\b|\brun (these|the following|exactly)\b`)
)

func checkCommandRuns(c *checker) {
	for _, b := range c.body.blocks {
		if !b.isShell() || len(b.lines) < minCommands {
			continue
		}
		if n := fixedCommands(b); n >= minCommands {
			c.report(c.skill.Path, b.number, "put them in a file under scripts/, and tell the model to run that",
				"these %d commands are the same every time, yet the model must retype them", n)
		}
	}
}

// fixedCommands counts a block's commands, if they are all meant to run as written and in order.
func fixedCommands(b codeBlock) int {
	programs := map[string]bool{}
	commands, remarks, continued := 0, 0, false
	for _, l := range b.lines {
		switch {
		case l.text == "":
		case strings.HasPrefix(l.text, "#!") || strings.Contains(l.text, "<<"):
			return 0 // a file's contents
		case l.text[0] == '#':
			remarks++
		case !continued:
			program, _, _ := strings.Cut(l.text, " ")
			if notProgram.MatchString(program) {
				return 0 // options, settings or a list of files
			}
			if strings.Count(l.text, `"`)%2 == 1 || strings.Count(l.text, "'")%2 == 1 {
				return 0 // the next lines are a string
			}
			if strings.Contains(l.text, " # ") {
				remarks++
			}
			if !strings.Contains(program, "=") && program != "export" && (program != l.text || strings.HasPrefix(program, "./") || !strings.ContainsAny(program, "./")) {
				commands++
				programs[program] = true
			}
		}
		continued = strings.HasSuffix(l.text, `\`) || strings.HasSuffix(l.text, "|")
	}
	// Commands that each have a remark, or all call one program, are mostly a menu.
	if commands < minCommands || variation.MatchString(b.intro) ||
		(remarks > 1 || len(programs) < 3 || forPeople.MatchString(b.intro)) && !saysInOrder.MatchString(b.intro) {
		return 0
	}
	for _, l := range b.lines {
		if variation.MatchString(l.text) {
			return 0
		}
	}
	return commands
}
