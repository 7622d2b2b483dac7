// Package clip shortens text to a number of bytes without splitting a character.
package clip

import (
	"slices"
	"strings"
)

// End returns text in at most limit bytes, with an ellipsis for what it drops.
func End(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	if limit < len(mark) {
		return ""
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// Middle returns text in at most limit bytes, keeping its start and its end.
func Middle(text string, limit int) string {
	const mark = "\n[…]\n"
	if len(text) <= limit || limit < len(mark) {
		return End(text, limit)
	}
	tail := (limit - len(mark)) / 3
	head := limit - len(mark) - tail
	return strings.ToValidUTF8(text[:head]+mark+text[len(text)-tail:], "")
}

// Share returns the length to which texts must be cut for all of them to fit in
// limit bytes. What short texts leave unused goes to the long ones.
func Share(texts []string, limit int) int {
	lengths := make([]int, len(texts))
	for i, text := range texts {
		lengths[i] = len(text)
	}
	slices.Sort(lengths)
	left := limit
	for i, length := range lengths {
		if share := left / (len(lengths) - i); length > share {
			return share
		}
		left -= length
	}
	return limit
}
