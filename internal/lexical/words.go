package lexical

import (
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// Words returns the lower-case stems of the words of a text.
func Words(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	env := snowballstem.NewEnv("")
	for i, word := range words {
		env.SetCurrent(word)
		english.Stem(env)
		words[i] = env.Current()
	}
	return words
}
