package skill

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// A placeholder is matched with all that could make it a price or a longer name.
	placeholder = regexp.MustCompile(`\\?\$(\{CLAUDE_SKILL_DIR\}|ARGUMENTS\[\d+\]|\d+([.,]\d+)*\w*|[A-Za-z_]\w*)`)
	argument    = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)
	inlineCode  = regexp.MustCompile("`[^`]*`")
	awkProgram  = regexp.MustCompile(`\b[gm]?awk\b[^'"]*('[^']*'|"[^"]*")|\{[^{}]*\}`)
)

// Instructions returns the body as the model should read it. dir, the folder in
// which the agent finds the skill's files, replaces ${CLAUDE_SKILL_DIR}.
//
// args is what followed the skill's name in an explicit call; pass "" for any
// other load, which leaves every other dollar sign alone. It replaces $ARGUMENTS,
// and its words replace $ARGUMENTS[N], $N and declared names. If the body has no
// $ARGUMENTS, args is appended. Commands embedded in the body are never run.
func (s *Skill) Instructions(args, dir string) string {
	args = strings.TrimSpace(args)
	values := map[string]string{}
	if dir != "" {
		values["${CLAUDE_SKILL_DIR}"] = dir
	}
	words := splitArguments(args)
	if args != "" {
		values["$ARGUMENTS"] = args
	}
	for i, word := range words {
		values["$ARGUMENTS["+strconv.Itoa(i)+"]"] = word
		if i < len(s.arguments) {
			values["$"+s.arguments[i]] = word
		}
	}
	positions := s.positions(len(words))

	var out strings.Builder
	done, placed := 0, args == ""
	for _, match := range placeholder.FindAllStringIndex(s.Body, -1) {
		token := s.Body[match[0]:match[1]]
		value, ok := values[token]
		if n, positional := positions[match[0]]; positional && len(token) == 2 {
			value, ok = words[n], true
		}
		if ok {
			out.WriteString(s.Body[done:match[0]])
			out.WriteString(value)
			done, placed = match[1], placed || token == "$ARGUMENTS"
		}
	}
	out.WriteString(s.Body[done:])
	if !placed {
		out.WriteString("\n\nARGUMENTS: " + args)
	}
	return out.String()
}

func splitArguments(args string) []string {
	var words []string
	for _, match := range argument.FindAllStringSubmatch(args, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	return words
}

// positions returns, by offset in the body, each $N that stands for one of count
// arguments and not for a price or a script's own variable. Such placeholders are
// outside code blocks and awk programs, and count up from $0 without a gap. A
// skill that declares arguments may also start at $1, and use them in inline code.
func (s *Skill) positions(count int) map[int]int {
	found := map[int]int{}
	var used [10]bool
	offset, fenced := 0, false
	for line := range strings.Lines(s.Body) {
		fenced = fenced != isFence(line)
		if !fenced && count > 0 && strings.Contains(line, "$") {
			prose := awkProgram.ReplaceAllStringFunc(line, blank)
			if !s.takesArguments {
				prose = inlineCode.ReplaceAllStringFunc(prose, blank)
			}
			for _, match := range placeholder.FindAllStringIndex(prose, -1) {
				if digit := prose[match[0]+1]; match[1]-match[0] == 2 && '0' <= digit && digit <= '9' {
					found[offset+match[0]], used[digit-'0'] = int(digit-'0'), true
				}
			}
		}
		offset += len(line)
	}
	used[0] = used[0] || s.takesArguments
	if gap := slices.Index(used[:], false); gap >= 0 {
		count = min(count, gap)
	}
	for offset, n := range found {
		if n >= count {
			delete(found, offset)
		}
	}
	return found
}

func blank(text string) string { return strings.Repeat(" ", len(text)) }
