package lint

import "strings"

// line is one line of Markdown, without the space around it.
type line struct {
	text   string
	number int
}

// codeBlock is a fenced block.
type codeBlock struct {
	language string
	number   int // of the opening fence
	lines    []line
	intro    string // the last line of prose before it
}

// markdown is a text cut into prose and fenced code. The rules need no more
// structure than that, and a full parse would cost more than all of them.
type markdown struct {
	prose       []line // without blank lines
	blocks      []codeBlock
	first, last int // line numbers
}

func readMarkdown(text string, firstLine int) markdown {
	m := markdown{first: firstLine, last: firstLine - 1}
	all := make([]line, 0, strings.Count(text, "\n")+1)
	m.prose = make([]line, 0, cap(all))
	fence := ""
	for text := range strings.Lines(text) {
		m.last++
		l := line{strings.TrimSpace(text), m.last}
		switch marks, info := cutFence(l.text); {
		case fence != "" && strings.HasPrefix(marks, fence) && info == "":
			fence = ""
		case fence != "":
			block := &m.blocks[len(m.blocks)-1]
			all = append(all, l)
			block.lines = all[len(all)-len(block.lines)-1:]
		case marks != "":
			fence = marks
			language, _, _ := strings.Cut(strings.ToLower(info), " ")
			block := codeBlock{language: language, number: l.number}
			if len(m.prose) > 0 {
				block.intro = m.prose[len(m.prose)-1].text
			}
			m.blocks = append(m.blocks, block)
		case l.text != "":
			m.prose = append(m.prose, l)
		}
	}
	return m
}

// cutFence splits a fence line into its marks and its info string.
func cutFence(text string) (marks, info string) {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(text, text[:1])
	if strings.Contains(info, "`") {
		return "", ""
	}
	return text[:len(text)-len(info)], strings.TrimSpace(info)
}

func (l line) isHeading() bool {
	return strings.HasPrefix(l.text, "#") && strings.HasPrefix(strings.TrimLeft(l.text, "#"), " ")
}

// isParagraph reports whether the line is running text: no heading, item, quote or table row.
func (l line) isParagraph() bool {
	if rest := strings.TrimLeft(l.text, "0123456789"); rest != l.text {
		return !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, ")")
	}
	return !strings.ContainsAny(l.text[:1], "#|>-+<") && !strings.HasPrefix(l.text, "* ")
}

// paragraphs yields each run of running text that is not part of a list item.
func (m markdown) paragraphs(yield func([]line) bool) {
	for start, end := 0, 1; start < len(m.prose); start, end = end, end+1 {
		if m.prose[start].isHeading() {
			continue
		}
		for end < len(m.prose) && m.prose[end].number == m.prose[end-1].number+1 && m.prose[end].isParagraph() {
			end++
		}
		if m.prose[start].isParagraph() && !yield(m.prose[start:end]) {
			return
		}
	}
}

func (b codeBlock) isShell() bool {
	return b.language == "bash" || b.language == "sh" || b.language == "shell" || b.language == "zsh"
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
