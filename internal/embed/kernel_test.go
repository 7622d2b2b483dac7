package embed

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheKernelsAgreeWithThePortableCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	floats := func(n int, extreme bool) []float32 {
		values := make([]float32, n)
		for i := range values {
			if values[i] = float32(random.NormFloat64()); extreme {
				values[i] = float32(1 - 2*random.IntN(2))
			}
		}
		return values
	}
	for round := range 50 {
		width, rows := 32*(1+random.IntN(12)), 2*(1+random.IntN(20))
		l, x := newLinear(floats(rows*width, round%2 == 0), floats(rows, false)), &matrix{width: width}
		x.add(floats(tile*width, round%2 == 0))
		got, want := make([]int32, tile*rows), make([]int32, tile*rows)
		l.multiply(got, x)
		l.multiplyByRow(want, x)
		require.Equal(t, want, got)

		weights, table := floats(rows, false), floats(rows*width, false)
		mixed, expected := make([]float32, width), make([]float32, width)
		mix(mixed, weights, table, width)
		mixByRow(expected, weights, table, width)
		require.InDeltaSlice(t, expected, mixed, 1e-4)
	}
}
