// Package embed turns texts into vectors whose nearness is nearness of meaning,
// with a sentence encoder that runs in process or behind an endpoint.
package embed

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tphakala/simd/i8"
)

// source computes a vector for each text.
type source interface {
	embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Space is one model's vectors. It computes each once, and keeps it in memory
// and in a cache. It is safe for concurrent use.
type Space struct {
	source source
	store  store
	// englishOnly is set for a model that has no words for other scripts.
	englishOnly bool
	// These put the model's cosines on a common scale: see calibrate.
	width         int
	slope, offset float32

	mu    sync.RWMutex
	known map[uint64]Vector
}

// Group is some texts, of which there is one vector: the sum of theirs.
type Group struct {
	Key   uint64 // changes when the texts do
	Texts []string
}

// Sums returns the vector of each group, and does not keep them.
func (s *Space) Sums(ctx context.Context, groups []Group) ([]Vector, error) {
	var texts []string
	places := map[string]int{} // libraries repeat their stock sentences
	for _, group := range groups {
		for _, text := range group.Texts {
			if _, ok := places[text]; !ok {
				places[text], texts = len(texts), append(texts, text)
			}
		}
	}
	floats, err := s.source.embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	if s.width != 0 && len(floats[0]) != s.width {
		return nil, fmt.Errorf("the model now gives vectors of %d numbers, not %d: delete %s", len(floats[0]), s.width, s.store)
	}
	vectors := make([]Vector, len(groups))
	for i, group := range groups {
		var parts [][]float32
		for _, text := range group.Texts {
			parts = append(parts, floats[places[text]])
		}
		vectors[i] = sum(parts)
	}
	return vectors, nil
}

// Add computes and keeps the vectors of the groups that have none.
func (s *Space) Add(ctx context.Context, groups []Group) error {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return !s.Get(g.Key).IsZero() })
	if len(groups) == 0 {
		return nil
	}
	vectors, err := s.Sums(ctx, groups)
	if err != nil {
		return err
	}
	added := make(map[uint64]Vector, len(groups))
	s.mu.Lock()
	for i, group := range groups {
		added[group.Key], s.known[group.Key] = vectors[i], vectors[i]
	}
	s.mu.Unlock()
	_, _ = s.store.write(added) // without the cache, the next process only takes longer
	return nil
}

// Load brings into memory those of some vectors that the cache has.
func (s *Space) Load(keys []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := map[uint64]bool{}
	for _, key := range keys {
		if s.known[key].IsZero() {
			wanted[key] = true
		}
	}
	if len(wanted) > 0 {
		s.store.read(wanted, s.known)
	}
}

// Get returns the vector that was added or loaded under a key, or the zero Vector.
func (s *Space) Get(key uint64) Vector {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.known[key]
}

// Likeness is the cosine of two unit vectors on the default model's scale: near
// 0 for unrelated texts, about 0.5 for a request and what serves it, 1 for equals.
func (s *Space) Likeness(a, b Vector) float32 { return min(1, a.dot(b)*s.slope+s.offset) }

// Compare sets likeness[i] to the [Space.Likeness] of query and vectors[i].
func (s *Space) Compare(likeness []float32, query Vector, vectors []Vector) {
	const batch = 256
	var rows [batch][]int8
	var products [batch]int32
	for chunk := range slices.Chunk(vectors, batch) {
		for i, v := range chunk {
			rows[i] = v.values
		}
		i8.DotProductBatch(products[:len(chunk)], rows[:], query.values)
		for i, v := range chunk {
			likeness[i] = min(1, float32(products[i])*query.scale*v.scale*s.slope+s.offset)
		}
		likeness = likeness[len(chunk):]
	}
}
