// Package lexical ranks documents by the words that they share with a query,
// with field-weighted BM25 over an index in memory.
package lexical

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/knack/knack/internal/packed"
)

const (
	// A segment with fewer documents is as quick to build as to find in a cache.
	smallSegment = 64
	// Each change adds a small segment. More than this many are built again as one.
	maxSmallSegments = 8
	// Each builder holds a segment's postings unpacked, so their number bounds memory.
	maxBuilders = 4
)

// Field is a part of a document. Its words count Weight times. A field that
// weighs more than 1 is taken for a heading, and is matched by spelling too.
type Field struct {
	Text   string
	Weight int
}

// Document is one thing to be found.
type Document struct {
	Fields []Field
	// Attachment is kept with the index, cache included, and is not searched.
	Attachment []Term
}

// Index finds documents, which it knows by their places in the indexed list.
// It never changes, and is safe for concurrent use. The zero Index is empty.
type Index struct {
	size  int
	parts []part
	homes []home // by place

	perLogSize float64 // 1 / log(2·(size + 1))
	// counted remembers a term and its number of holders, since requests and names reuse their words.
	counted [1 << 13]atomic.Uint64
}

// home is where a document is kept.
type home struct{ part, doc uint16 }

// Attachment returns that of the document at a place. It must not be changed.
func (ix *Index) Attachment(place int) []Term {
	h := ix.homes[place]
	s := ix.parts[h.part].segment
	return s.attachments[s.attachedAt[h.doc]:s.attachedAt[h.doc+1]]
}

// part is a segment's share of one index.
type part struct {
	*segment
	places []int32 // of each document in the index's list, or absent
	live   int     // how many are not absent
	// damping is BM25's k1·(1 - b + b·length/average) for each document.
	damping [channelCount][]float32
}

const absent = -1

// NewIndex indexes documents.
func NewIndex(docs []Document) *Index {
	keys := make([]uint64, len(docs))
	for i := range keys {
		keys[i] = uint64(i)
	}
	ix, _ := new(Index).With(context.Background(), keys, func(i int) Document { return docs[i] }, "")
	return ix
}

// With returns an index of other documents. Each has a key of its own, which
// changes when the document does. It asks, concurrently, only for the documents
// that are in neither the receiver nor the cache. It fails only if ctx ends.
func (ix *Index) With(ctx context.Context, keys []uint64, document func(int) Document, cache packed.Cache) (*Index, error) {
	b := builder{Index: &Index{size: len(keys), homes: make([]home, len(keys)), perLogSize: 1 / math.Log(float64(2*len(keys)+2))}, wanted: make(map[uint64]int32, len(keys))}
	for place, key := range keys {
		b.wanted[key] = int32(place)
	}
	b.reuse(ix, cache)
	var missing []int
	for place, key := range keys {
		if _, ok := b.wanted[key]; ok {
			missing = append(missing, place)
		}
	}
	chunks := slices.Collect(slices.Chunk(missing, segmentSize))
	built := make([]*segment, len(chunks))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxBuilders))
	for i, chunk := range chunks {
		group.Go(func() error {
			if ctx.Err() == nil {
				if built[i] = newSegment(chunk, keys, document); len(chunk) >= smallSegment {
					_ = built[i].save(cache) // without it, the next process only takes longer
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, s := range built {
		b.adopt(s)
	}
	b.setDamping()
	return b.Index, nil
}

type builder struct {
	*Index
	wanted map[uint64]int32 // the places of the documents that no part has yet
}

func (b *builder) reuse(earlier *Index, cache packed.Cache) {
	small := 0
	for _, p := range earlier.parts {
		if len(p.keys) < smallSegment {
			small++
		}
	}
	for _, p := range earlier.parts {
		if (small <= maxSmallSegments || len(p.keys) >= smallSegment) && b.wants(p.keys) {
			b.adopt(p.segment)
		}
	}
	if len(b.wanted) < smallSegment/2 {
		return
	}
	for file := range cache.Files() {
		if b.wants(file.Keys) {
			if s := readSegment(file); file.Intact() {
				b.adopt(s)
			}
		}
	}
}

// wants reports whether at least half of a segment's documents are wanted.
func (b *builder) wants(keys []uint64) bool {
	n := 0
	for _, key := range keys {
		if _, ok := b.wanted[key]; ok {
			n++
		}
	}
	return 2*n >= len(keys)
}

func (b *builder) adopt(s *segment) {
	p := part{segment: s, places: slices.Repeat([]int32{absent}, len(s.keys))}
	for doc, key := range s.keys {
		if place, ok := b.wanted[key]; ok {
			p.places[doc], b.homes[place] = place, home{uint16(len(b.parts)), uint16(doc)}
			p.live++
			delete(b.wanted, key)
		}
	}
	b.parts = append(b.parts, p)
}

func (ix *Index) setDamping() {
	for c, channel := range channels {
		total := 1.0
		for _, p := range ix.parts {
			for doc, place := range p.places {
				if place != absent {
					total += float64(p.lengths[doc*channelCount+c])
				}
			}
		}
		average := float32(total / float64(ix.size))
		for i := range ix.parts {
			p := &ix.parts[i]
			p.damping[c] = make([]float32, len(p.keys))
			for doc := range p.keys {
				p.damping[c][doc] = channel.k1 * (1 - channel.b + channel.b*p.lengths[doc*channelCount+c]/average)
			}
		}
	}
}
