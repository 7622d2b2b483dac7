package rank

import (
	"regexp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/internal/lexical"
	"github.com/knack/knack/skill"
)

const (
	// A description shorter than this is topped up from the body before it is embedded.
	shortDescription = 200
	// Embedding takes time in proportion to the text, and a description's tail adds little.
	maxEmbedded = 700
)

var (
	sentenceEnd = regexp.MustCompile(`[.!?;]\s+|\n\s*\n|\n\s*[-*]\s|[。！？；]`)
	// exclusion starts a clause about what a skill is not for.
	exclusion = regexp.MustCompile(`(?i)\b(?:(?:do not|don['’]t|never|should not|must not|not to)(?: be)? (?:use|trigger|invoke|apply|activate|load|call)\w*` +
		`|(?:not|never) (?:for|when|intended|meant|suitable)|(?:does not|doesn['’]t) (?:cover|handle|apply)|except (?:for|when)` +
		`|(?:skip|avoid|refuse)(?: it| this| this skill)? (?:for|when|if))\b|^not\b|不适用于?|不適用於?|不要?用于|不要?用於`)
	// restriction starts a clause about the one case that a skill is for.
	restriction = regexp.MustCompile(`(?i)(?:(?:^|[,(:—-]|\bbut|\b(?:use|invoke|trigger|activate|load|run)[ds]?(?: it| this| this skill)?) *only` +
		`|\bonly (?:use|invoke|trigger|activate|load|run)(?: it| this| this skill)?) (?:when|if|for)\b`)
	codeBlock = regexp.MustCompile("(?s)```.*?(```|$)")
	markup    = strings.NewReplacer("#", " ", "*", " ", "`", " ", "|", " ", ">", " ", "_", " ", "-", " ")
	// phrasing is how descriptions speak of a request, whatever its subject.
	phrasing = termsOf("use user users ask asks explicitly explicit specifically request name want mention say need invoke skill task when if only not")
)

// profile is a skill's description, taken apart.
type profile struct {
	name       string   // with spaces
	claims     []string // the sentences that say what it is for
	exclusions []string
	conditions []string
}

func profileOf(s *skill.Skill) profile {
	p := profile{name: markup.Replace(s.Name)}
	for _, sentence := range sentences(s.Description + "\n\n" + s.WhenToUse) {
		if at := exclusion.FindStringIndex(sentence); at != nil {
			excluded, exception, _ := strings.Cut(sentence[at[1]:], " unless ")
			p.exclusions, p.conditions = append(p.exclusions, excluded), append(p.conditions, exception)
			sentence = strings.Trim(sentence[:at[0]]+exception, " ,(—-")
		} else if at := restriction.FindStringIndex(sentence); at != nil {
			p.conditions = append(p.conditions, sentence[at[1]:])
		}
		if sentence != "" {
			p.claims = append(p.claims, sentence)
		}
	}
	return p
}

func sentences(text string) []string {
	var found []string
	for _, sentence := range sentenceEnd.Split(text, -1) {
		if words := strings.Fields(sentence); len(words) > 0 {
			found = append(found, strings.Join(words, " "))
		}
	}
	return found
}

// embedded returns the texts whose vectors add up to the skill's. Sentences are
// embedded apart, as the model was trained, and so that none drowns the others.
func (p profile) embedded(s *skill.Skill) []string {
	texts, left := []string{p.name}, maxEmbedded
	for _, claim := range p.claims {
		if left > 0 {
			texts, left = append(texts, claim), left-len(claim)
		}
	}
	if used := maxEmbedded - left; used < shortDescription {
		opening := strings.Fields(markup.Replace(codeBlock.ReplaceAllString(clip.End(s.Body, 2000), " ")))
		if text := strings.Join(opening, " "); len(text) > used+len(p.name) && !exclusion.MatchString(clip.End(text, 350)) {
			texts = append(texts, clip.End(text, 350))
		}
	}
	return texts
}

// terms is a sorted set.
type terms []lexical.Term

// termsOf returns the terms of the words that are not grammar.
func termsOf(texts ...string) terms { return contentOf(lexical.Words(strings.Join(texts, "\n"))) }

func contentOf(words []lexical.Word) terms {
	set := make(terms, 0, len(words))
	for _, word := range words {
		if !word.Stop {
			set = append(set, word.Term)
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func (t terms) has(term lexical.Term) bool {
	_, found := slices.BinarySearch(t, term)
	return found
}

func (t terms) without(other terms) terms { return slices.DeleteFunc(t, other.has) }

// eachShared visits the place in t of each term that other has too.
func (t terms) eachShared(other terms, visit func(i int)) {
	for i, j := 0, 0; i < len(t) && j < len(other); {
		switch {
		case t[i] < other[j]:
			i++
		case t[i] > other[j]:
			j++
		default:
			visit(i)
			i++
		}
	}
}

// overlap is Dice's coefficient: 1 for equal sets, 0 for disjoint ones.
func (t terms) overlap(other terms) float64 {
	shared := 0
	t.eachShared(other, func(int) { shared++ })
	return 2 * float64(shared) / float64(max(len(t)+len(other), 1))
}
