package lint

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// secretShape is a kind of credential that can be told by how it starts.
type secretShape struct {
	kind, prefix string
	rest         *regexp.Regexp
}

func shape(kind, prefix, rest string) secretShape {
	return secretShape{kind, prefix, regexp.MustCompile("^(?:" + rest + ")")}
}

var secretShapes = []secretShape{
	shape("an AWS access key", "AKIA", `[A-Z0-9]{16}\b`),
	shape("an AWS access key", "ASIA", `[A-Z0-9]{16}\b`),
	shape("a GitHub token", "gh", `[pousr]_[A-Za-z0-9]{36,}`),
	shape("a GitHub token", "github_pat_", `\w{50,}`),
	shape("a GitLab token", "glpat-", `[\w-]{20,}`),
	shape("a model provider's API key", "sk-", `(?:ant|proj|or|svcacct)-[\w-]{32,}|[A-Za-z0-9]{32,}`),
	shape("a Stripe key", "sk_live_", `[A-Za-z0-9]{20,}`),
	shape("a Google API key", "AIza", `[\w-]{35}`),
	shape("a Slack token", "xox", `[abprs]-\d{8,}-[\w-]{16,}`),
	shape("a Slack webhook", "hooks.slack.com/services/", `T\w+/B\w+/\w{20,}`),
	shape("a Hugging Face token", "hf_", `[A-Za-z0-9]{34,}`),
	shape("an npm token", "npm_", `[A-Za-z0-9]{36,}`),
	shape("a private key", "-----BEGIN ", `[A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+[A-Za-z0-9+/]{40,}`),
}

const longestSecret = 300

func checkSecrets(c *checker) {
	c.texts(func(path, text string) {
		for _, s := range secretShapes {
			lines := lineCounter{text: text}
			for at := 0; ; {
				i := strings.Index(text[at:], s.prefix)
				if i < 0 {
					break
				}
				start := at + i
				if at = start + len(s.prefix); start > 0 && isWordByte(text[start-1]) {
					continue
				}
				if rest := s.rest.FindString(text[at:min(at+longestSecret, len(text))]); rest != "" && !isDummy(rest) {
					c.report(path, lines.at(start), "revoke it, remove it, and declare secret:NAME under permissions", "this looks like %s", s.kind)
				}
			}
		}
	})
}

func isWordByte(b byte) bool {
	return b < utf8.RuneSelf && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}

// isDummy reports whether a key is of the kind that documentation shows.
func isDummy(key string) bool {
	return containsAny(strings.ToLower(key), "example", "xxxxx", "your", "placeholder", "redacted", "00000000")
}

// checkHiddenCharacters reports the first such character on each line.
func checkHiddenCharacters(c *checker) {
	c.texts(func(path, text string) {
		lines, reported := lineCounter{text: text}, 0
		for i := 0; i < len(text); i++ {
			if b := text[i]; b >= ' ' && b < 0x7F || b == '\n' {
				continue
			}
			r, size := utf8.DecodeRuneInString(text[i:])
			if r == '\U0001F3F4' {
				size = max(size, len(regionFlag.FindString(text[i:])))
			} else if isHidden(r, text[:i], text[i+size:]) && lines.at(i) != reported {
				reported = lines.at(i)
				c.report(path, reported, "delete it, or write it as an escape", "the invisible character %U is here", r)
			}
			i += size - 1
		}
	})
}

// regionFlag matches the flags of England, Scotland and Wales, the one honest use of tag characters.
var regionFlag = regexp.MustCompile(`^\x{1F3F4}\x{E0067}\x{E0062}[\x{E0061}-\x{E007A}]{3}\x{E007F}`)

// isHidden reports whether r is invisible and has no job between its neighbours.
func isHidden(r rune, before, after string) bool {
	previous, _ := utf8.DecodeLastRuneInString(before)
	switch {
	case r == '\t' || r == '\r' || r == '\f' || r == '\u00AD':
		return false
	case r == '\u200B' && strings.HasPrefix(after, "```"): // a common way to show a fence inside a fence
		return false
	case r >= '\u200B' && r <= '\u200F' || r == '\u061C' || unicode.Is(unicode.Variation_Selector, r):
		// Emoji and many scripts need one of these after a visible character.
		keycap := r == '\uFE0F' && strings.HasPrefix(after, "\u20E3")
		joinsEmoji := r == '\u200D' && previous == '\uFE0F'
		next, _ := utf8.DecodeRuneInString(after)
		marksDirection := r >= '\u200E' && r <= '\u200F' && unicode.In(next, unicode.Arabic, unicode.Hebrew)
		return !keycap && !joinsEmoji && !marksDirection && (previous <= unicode.MaxASCII || unicode.In(previous, unicode.Cf, unicode.Variation_Selector))
	}
	return unicode.In(r, unicode.Cc, unicode.Cf) && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) || r == '\u3164'
}
