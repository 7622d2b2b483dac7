package rank

import (
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"github.com/knack/knack/skill"
)

const (
	// shortlistSize is how many skills get a closer look.
	shortlistSize = 24
	// firstPassMeaning weighs meaning against words in choosing them.
	firstPassMeaning = 1.8
	// Scores are passed over in blocks of this size, if the best of a block is too low.
	blockSize = 64
)

var buffers = sync.Pool{New: func() any { return new([]float32) }}

// shortlist scores every skill by words and meaning, and keeps the best.
func (ix *Index) shortlist(q *Query, admit func(*skill.Skill) bool) []Candidate {
	n := len(ix.entries)
	buffer := buffers.Get().(*[]float32)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], 3*n)[:3*n]
	words, meaning := (*buffer)[:n], (*buffer)[n:2*n]
	ix.words.Score(words, q.Words)
	totals := words
	if q.HasMeaning() {
		ix.space.Compare(meaning, q.vector, ix.centres)
		totals = append((*buffer)[2*n:2*n], words...)
		f32.AddScaled(totals, firstPassMeaning, meaning)
	}
	places := highest(totals, func(place int) bool { return admit(ix.entries[place].skill) })
	candidates := make([]Candidate, len(places))
	for i, place := range places {
		c := &candidates[i]
		c.entry, c.Skill, c.details = ix.entries[place], ix.entries[place].skill, unpack(ix.words.Attachment(place))
		if c.Signals[Words] = float64(words[place]); q.HasMeaning() {
			c.Signals[Meaning] = float64(meaning[place])
		}
	}
	return candidates
}

// highest returns the places of the highest scores that are admitted, best first.
func highest(scores []float32, admit func(place int) bool) []int {
	best, bar := make([]int, 0, shortlistSize+1), float32(math.Inf(-1))
	for start := 0; start < len(scores); start += blockSize {
		block := scores[start:min(start+blockSize, len(scores))]
		if f32.Max(block) <= bar {
			continue
		}
		for i, score := range block {
			if score <= bar || !admit(start+i) {
				continue
			}
			at := len(best)
			for at > 0 && scores[best[at-1]] < score {
				at--
			}
			if best = slices.Insert(best, at, start+i); len(best) >= shortlistSize {
				best, bar = best[:shortlistSize], scores[best[shortlistSize-1]]
			}
		}
	}
	return best
}
