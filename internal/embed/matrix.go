package embed

import (
	"slices"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/i8"
)

// tile is how many rows of each matrix a product works on at once.
const tile = 4

// Matrix holds vectors as 8-bit integers, each with a scale of its own. That
// takes a quarter of the memory of floats, and multiplies several times faster.
type Matrix struct {
	Width  int
	Values []int8
	Scales []float32
}

// Append adds vectors of the matrix's width, laid end to end.
func (m *Matrix) Append(vectors []float32) {
	at := len(m.Values)
	m.Values = slices.Grow(m.Values, len(vectors))[:at+len(vectors)]
	for vector := range slices.Chunk(vectors, m.Width) {
		scale := max(f32.MaxAbs(vector), 1e-12) / 127
		i8.Quantize(m.Values[at:], vector, scale, 0)
		m.Scales = append(m.Scales, scale)
		at += m.Width
	}
}

// Row returns the integers of one vector.
func (m *Matrix) Row(i int) []int8 { return m.Values[i*m.Width : (i+1)*m.Width] }

// Dot returns the dot product of row i with row j of another matrix.
func (m *Matrix) Dot(i int, other *Matrix, j int) float32 {
	return float32(i8.DotProduct(m.Row(i), other.Row(j))) * m.Scales[i] * other.Scales[j]
}

// linear is a fully connected layer.
type linear struct {
	weights Matrix
	rows    [][]int8 // the rows of weights
	bias    []float32
}

func newLinear(weights, bias []float32) linear {
	m := Matrix{Width: len(weights) / len(bias)}
	m.Append(weights)
	return linear{m, slices.Collect(slices.Chunk(m.Values, m.Width)), bias}
}

// apply sets dst to x·weightsᵀ + bias, for a whole number of tiles of tokens.
func (l *linear) apply(dst, x []float32, w *workspace) {
	in, n := &w.quantized, len(l.bias)
	w.products = resize(w.products, tile*n)
	for tokens := range slices.Chunk(x, tile*l.weights.Width) {
		*in = Matrix{l.weights.Width, in.Values[:0], in.Scales[:0]}
		in.Append(tokens)
		l.multiply(w.products, in)
		for t, scale := range in.Scales {
			f32.Int32ToFloat32Scale(dst[:n], w.products[t*n:], scale)
			f32.FMA(dst[:n], dst[:n], l.weights.Scales, l.bias)
			dst = dst[n:]
		}
	}
}

// multiplyByRow sets dst to the dot product of each row of x with each row of weights.
func (l *linear) multiplyByRow(dst []int32, x *Matrix) {
	for t := range x.Scales {
		i8.DotProductBatch(dst[t*len(l.rows):], l.rows, x.Row(t))
	}
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
