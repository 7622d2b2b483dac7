package lexical

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A text is matched in three ways. Each is a BM25 score of its own.
const (
	stems     = iota // its words
	pairs            // neighbouring words, which tell "write tests" from "test writes"
	spellings        // runs of four letters, which match compounds, misspellings and any language's endings
	channelCount
)

var channels = [channelCount]struct{ weight, k1, b float32 }{
	stems:     {weight: 1, k1: 3, b: 0.85},
	pairs:     {weight: 0.35, k1: 2, b: 0.8},
	spellings: {weight: 0.07, k1: 1.6, b: 0.6},
}

const (
	gramSize = 4
	// Pairs are most of an index, and those late in a long text add little.
	maxPairs = 250
)

// bag is the terms of a text in each channel, with repeats.
type bag [channelCount][]Term

// add counts the words of one field, weight times.
func (b *bag) add(words []Word, weight int, spelled bool) {
	var before [channelCount]int
	for c := range b {
		before[c] = len(b[c])
	}
	if spelled {
		for i := range words {
			b[spellings] = appendSpellings(b[spellings], words, i)
		}
		b.addStemsAndPairs(words, len(words))
	} else {
		b.addStemsAndPairs(words, maxPairs)
	}
	for c := range b {
		added := b[c][before[c]:]
		for range weight - 1 {
			b[c] = append(b[c], added...)
		}
	}
}

func (b *bag) addStemsAndPairs(words []Word, pairLimit int) {
	before := len(b[stems])
	for _, word := range words {
		if word.Stop {
			continue
		}
		if n := len(b[stems]) - before; n > 0 && n <= pairLimit {
			b[pairs] = append(b[pairs], combine(pairs, b[stems][len(b[stems])-1], word.Term))
		}
		b[stems] = append(b[stems], word.Term)
	}
}

func appendSpellings(terms []Term, words []Word, i int) []Term {
	word := words[i]
	if word.character && i > 0 && words[i-1].character {
		return append(terms, combine(spellings, words[i-1].Term, word.Term))
	}
	if word.character || word.Stop {
		return terms
	}
	window := [gramSize]Term{gramSize - 1: ' '}
	skip := min(gramSize-2, utf8.RuneCountInString(word.Text))
	for _, r := range word.Text + " " {
		window = [gramSize]Term{window[1], window[2], window[3], Term(r)}
		if skip--; skip < 0 {
			terms = append(terms, combine(spellings, window[:]...))
		}
	}
	return terms
}

// combine hashes parts into a term of a channel.
func combine(channel int, parts ...Term) Term {
	hash := uint64(channel)
	for _, part := range parts {
		hash = (bits.RotateLeft64(hash, 32) ^ uint64(part)) * 0x9e3779b97f4a7c15
	}
	return Term(hash >> 32)
}

// eachCount sorts terms, and visits each one with the number of its repeats.
func eachCount(terms []Term, visit func(term Term, count int)) {
	slices.Sort(terms)
	for start, end := 0, 1; start < len(terms); end++ {
		if end == len(terms) || terms[end] != terms[start] {
			visit(terms[start], end-start)
			start = end
		}
	}
}
