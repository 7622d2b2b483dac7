//go:build !amd64

package embed

func (l *linear) multiply(dst []int32, x *matrix) { l.multiplyByRow(dst, x) }

func mix(dst, weights, rows []float32, stride int) { mixByRow(dst, weights, rows, stride) }
