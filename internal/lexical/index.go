// Package lexical ranks documents by the words that they share with a query,
// with field-weighted BM25 over an index in memory.
package lexical

import (
	"cmp"
	"math"
	"slices"
)

const (
	k1 = 5
	b  = 0.85
)

// Field is a part of a document. Its words count Weight times.
type Field struct {
	Text   string
	Weight int
}

// Document is the fields of one thing to be found.
type Document []Field

// Hit is a document, by its place in the indexed list, and its score.
type Hit struct {
	Doc   int
	Score float64
}

type posting struct{ doc, count int }

// Index finds documents. It is safe for concurrent use.
type Index struct {
	postings map[string][]posting
	lengths  []float64
	total    float64
}

// NewIndex indexes documents.
func NewIndex(docs []Document) *Index {
	ix := &Index{postings: map[string][]posting{}, lengths: make([]float64, len(docs))}
	for i, doc := range docs {
		counts := map[string]int{}
		for _, field := range doc {
			for _, word := range Words(field.Text) {
				counts[word] += field.Weight
				ix.lengths[i] += float64(field.Weight)
			}
		}
		ix.total += ix.lengths[i]
		for word, count := range counts {
			ix.postings[word] = append(ix.postings[word], posting{i, count})
		}
	}
	return ix
}

// Search returns at most limit documents that share a word with the query, best first.
func (ix *Index) Search(query string, limit int) []Hit {
	n := float64(len(ix.lengths))
	scores := map[int]float64{}
	for _, word := range Words(query) {
		list := ix.postings[word]
		idf := math.Log(1 + (n-float64(len(list))+0.5)/(float64(len(list))+0.5))
		for _, p := range list {
			tf := float64(p.count)
			scores[p.doc] += idf * tf * (k1 + 1) / (tf + k1*(1-b+b*ix.lengths[p.doc]*n/ix.total))
		}
	}
	hits := make([]Hit, 0, len(scores))
	for doc, score := range scores {
		hits = append(hits, Hit{doc, score})
	}
	slices.SortFunc(hits, func(x, y Hit) int { return cmp.Or(cmp.Compare(y.Score, x.Score), x.Doc-y.Doc) })
	return hits[:min(limit, len(hits))]
}
