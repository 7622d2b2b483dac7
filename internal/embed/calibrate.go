package embed

import (
	"context"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// probes are requests, each followed by what is said of the skill that serves it.
var probes = [][]string{
	{"will I need an umbrella in Oslo tomorrow", "weather forecast", "Reports rain, wind and temperature for a city."},
	{"my tests fail since the last merge", "debug build", "Finds the commit that broke a test suite."},
	{"what can I cook with eggs and spinach", "recipe ideas", "Suggests meals from a list of ingredients."},
	{"this customer has not paid last month's bill", "invoice reminder", "Chases overdue payments by email."},
	{"say good morning in Portuguese", "translate", "Translates text between languages."},
	{"find me a cheap way to fly to Lima", "book travel", "Searches for flights and compares fares."},
	{"is this clause of the lease enforceable", "contract review", "Checks legal agreements for risky terms."},
	{"make the photo smaller and crop it", "edit image", "Resizes, rotates and converts pictures."},
}

// The mean cosines that the default model gives a probe and its own skill, and
// a probe and the others.
const (
	relatedCosine   = 0.50
	unrelatedCosine = 0.05
)

// calibrate finds the line that takes this model's cosines to the default
// model's. Models differ widely: some put unrelated texts at 0, some at 0.7.
func (s *Space) calibrate(ctx context.Context) error {
	var groups []Group
	var keys []uint64
	for _, probe := range probes {
		for _, texts := range [][]string{probe[:1], probe[1:]} {
			key := xxhash.Sum64String(strings.Join(texts, "\n"))
			groups, keys = append(groups, Group{key, texts}), append(keys, key)
		}
	}
	s.Load(keys)
	if err := s.Add(ctx, groups); err != nil {
		return err
	}
	var related, unrelated float32
	n := float32(len(probes))
	for i := range probes {
		for j := range probes {
			if cosine := s.Get(keys[2*i]).dot(Centre(s.Get(keys[2*j+1]))); i == j {
				related += cosine / n
			} else {
				unrelated += cosine / (n * (n - 1))
			}
		}
	}
	s.width, s.slope = len(s.Get(keys[0]).values), 1
	if related-unrelated > 0.03 { // else the model makes nothing of English, and the probes say nothing of it
		s.slope = (relatedCosine - unrelatedCosine) / (related - unrelated)
		s.offset = unrelatedCosine - unrelated*s.slope
	}
	return nil
}

// Reads reports whether the model can read most of a text.
func (s *Space) Reads(text string) bool {
	if !s.englishOnly {
		return true
	}
	balance := 0
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Latin, r):
			balance++
		case unicode.IsLetter(r):
			balance -= 2 // a character of Chinese says more than a Latin letter
		}
	}
	return balance >= 0
}
