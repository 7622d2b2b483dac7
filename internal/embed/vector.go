package embed

import (
	"math"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/i8"
)

// Vector is the meaning of one or more texts. The zero Vector is like nothing.
type Vector struct {
	values []int8
	scale  float32
}

// IsZero reports whether v is the zero Vector.
func (v Vector) IsZero() bool { return v.values == nil }

// sum adds up vectors, after scaling each to unit length in place.
func sum(vectors [][]float32) Vector {
	total := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		f32.Normalize(v, v)
		f32.Add(total, total, v)
	}
	return newVector(total)
}

func newVector(floats []float32) Vector {
	values := make([]int8, len(floats))
	return Vector{values, quantize(values, floats)}
}

// Centre returns the direction of the sum of some vectors, at unit length.
func Centre(vectors ...Vector) Vector {
	v := vectors[0]
	if len(vectors) > 1 {
		total, term := make([]float32, len(v.values)), make([]float32, len(v.values))
		for _, v := range vectors {
			i8.Dequantize(term, v.values, v.scale, 0)
			f32.Add(total, total, term)
		}
		v = newVector(total)
	}
	v.scale = float32(1 / math.Sqrt(max(1, float64(i8.DotProduct(v.values, v.values)))))
	return v
}

func (v Vector) dot(w Vector) float32 {
	return float32(i8.DotProduct(v.values, w.values)) * v.scale * w.scale
}
