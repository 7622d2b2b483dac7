package embed

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"github.com/knack/knack/internal/packed"
)

// mixWidth divides the length of every vector that attention sums into.
const mixWidth = 32

// bert is a BERT encoder whose linear layers work on 8-bit integers.
type bert struct {
	width, heads, inner int

	file      *tensors
	wordsAt   int64     // the word table is most of the file, and a text needs few of its rows
	positions []float32 // with the embedding of token type 0 added
	norm      layerNorm
	layers    []layer
}

type layer struct {
	query, key, value, attended, expand, contract linear
	attendedNorm, outputNorm                      layerNorm
}

type layerNorm struct {
	gain, bias []float32
	epsilon    float32
}

// workspace is the memory that encoding one text needs.
type workspace struct {
	x, y, query, key, value, inner, gate, keyColumns, scores []float32

	quantized matrix
	products  []int32
}

// encode returns a vector for each token, laid end to end, in w's memory.
func (b *bert) encode(tokens []int32, w *workspace) ([]float32, error) {
	size := roundUp(len(tokens), tile) * b.width
	for _, buffer := range []*[]float32{&w.x, &w.y, &w.query, &w.key, &w.value} {
		*buffer = resize(*buffer, size)
	}
	w.inner, w.gate = resize(w.inner, tile*b.inner), resize(w.gate, tile*b.inner)
	used := len(tokens) * b.width
	clear(w.x[used:])
	clear(w.y[used:])
	for i, token := range tokens {
		if err := b.file.readAt(w.x[i*b.width:][:b.width], b.wordsAt+4*int64(token)*int64(b.width)); err != nil {
			return nil, err
		}
	}
	b.norm.addAndApply(w.x[:used], b.positions)
	for i := range b.layers {
		l := &b.layers[i]
		l.query.apply(w.query, w.x, w)
		l.key.apply(w.key, w.x, w)
		l.value.apply(w.value, w.x, w)
		b.attend(len(tokens), w)
		l.attended.apply(w.y, w.y, w)
		l.attendedNorm.addAndApply(w.x, w.y)
		b.feedForward(l, w)
		l.outputNorm.addAndApply(w.x, w.y)
	}
	return w.x[:used], nil
}

// attend sets w.y to the result of self-attention among n tokens.
func (b *bert) attend(n int, w *workspace) {
	size, padded := b.width/b.heads, roundUp(n, mixWidth)
	scale := float32(1 / math.Sqrt(float64(size)))
	w.keyColumns, w.scores = resize(w.keyColumns, size*padded), resize(w.scores, n*padded)
	clear(w.keyColumns)
	for head := 0; head < b.width; head += size {
		for t := range n {
			for i, v := range w.key[t*b.width+head:][:size] {
				w.keyColumns[i*padded+t] = v * scale
			}
		}
		for t := range n {
			scores := w.scores[t*padded:][:padded]
			mix(scores, w.query[t*b.width+head:][:size], w.keyColumns, padded)
			f32.AddScalar(scores, scores, -f32.Max(scores[:n]))
		}
		// Weights this small change nothing, and smaller ones would be
		// subnormal numbers, which processors multiply very slowly.
		f32.Clamp(w.scores, w.scores, -30, 0)
		f32.ExpInPlace(w.scores)
		for t := range n {
			weights, out := w.scores[t*padded:][:n], w.y[t*b.width+head:][:size]
			mix(out, weights, w.value[head:], b.width)
			f32.Scale(out, out, 1/f32.Sum(weights))
		}
	}
}

// mixByRow sets dst to a weighted sum of rows that begin stride apart.
func mixByRow(dst, weights, rows []float32, stride int) {
	clear(dst)
	for i, weight := range weights {
		f32.AddScaled(dst, weight, rows[i*stride:][:len(dst)])
	}
}

// feedForward sets w.y to the layer's feed-forward network applied to w.x.
func (b *bert) feedForward(l *layer, w *workspace) {
	step := tile * b.width
	for at := 0; at < len(w.x); at += step {
		l.expand.apply(w.inner, w.x[at:at+step], w)
		gelu(w.inner, w.gate)
		l.contract.apply(w.y[at:], w.inner, w)
	}
}

// gelu applies the usual approximation, x·σ(√(8/π)·(x + 0.044715x³)), in place.
func gelu(x, gate []float32) {
	const slope = 1.5957691
	f32.Mul(gate, x, x)
	f32.Affine(gate, gate, 0.044715*slope, slope)
	f32.Mul(gate, gate, x)
	f32.Clamp(gate, gate, -30, 30)
	f32.SigmoidInPlace(gate)
	f32.Mul(x, x, gate)
}

// addAndApply adds residual to x, and normalizes each token's vector.
func (n layerNorm) addAndApply(x, residual []float32) {
	f32.Add(x, x, residual)
	for v := range slices.Chunk(x, len(n.gain)) {
		f32.AddScalar(v, v, -f32.Mean(v))
		variance := f32.SumOfSquares(v) / float32(len(v))
		f32.Scale(v, v, float32(1/math.Sqrt(float64(variance+n.epsilon))))
		f32.FMA(v, v, n.gain, n.bias)
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// fingerprint tells models apart by weights that any training changes.
func (b *bert) fingerprint() string {
	return string(packed.Bytes(b.layers[len(b.layers)-1].contract.weights.values))
}
