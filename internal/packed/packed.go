// Package packed keeps large arrays of numbers in files, and moves them to and
// from memory without decoding them.
package packed

import "unsafe"

// Number is an element of a packed array.
type Number interface {
	int8 | uint8 | uint16 | uint32 | uint64 | float32
}

// Bytes returns the memory of an array. The byte order is the machine's own:
// little-endian on every platform that knack is built for.
func Bytes[T Number](array []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*sizeOf[T]())
}

func sizeOf[T Number]() int { return int(unsafe.Sizeof(T(0))) }
