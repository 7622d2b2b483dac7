package embed

import (
	"maps"
	"os"
	"slices"

	"github.com/knack/knack/internal/packed"
)

const (
	// Each edit of a skill leaves a small file. More than maxSmallFiles are merged.
	smallFile     = 128
	maxSmallFiles = 32
)

// store keeps one model's vectors on disk.
type store packed.Cache

func (s store) write(vectors map[uint64]Vector) (path string, err error) {
	keys := slices.Sorted(maps.Keys(vectors))
	var scales []float32
	var values []int8
	for _, key := range keys {
		scales, values = append(scales, vectors[key].scale), append(values, vectors[key].values...)
	}
	return packed.Cache(s).Write(keys, packed.Bytes(scales), packed.Bytes(values))
}

// read adds to vectors every file that holds a wanted one.
func (s store) read(wanted map[uint64]bool, vectors map[uint64]Vector) {
	small := 0
	for file := range packed.Cache(s).Files() {
		if len(file.Keys) < smallFile {
			small++
		}
		if slices.ContainsFunc(file.Keys, func(key uint64) bool { return wanted[key] && vectors[key].IsZero() }) {
			readVectors(file, vectors)
		}
	}
	if small > maxSmallFiles {
		s.mergeSmallFiles()
	}
}

func readVectors(file *packed.File, vectors map[uint64]Vector) {
	scales, values := packed.Read[float32](file), packed.Read[int8](file)
	if !file.Intact() {
		return
	}
	for i, key := range file.Keys {
		width := len(values) / len(scales)
		vectors[key] = Vector{values[i*width : (i+1)*width], scales[i]}
	}
}

// mergeSmallFiles writes before it deletes, so that at worst another process
// misses a vector and computes it again.
func (s store) mergeSmallFiles() {
	var paths []string
	vectors := map[uint64]Vector{}
	for file := range packed.Cache(s).Files() {
		if len(file.Keys) < smallFile {
			readVectors(file, vectors)
			paths = append(paths, file.Path)
		}
	}
	merged, err := s.write(vectors)
	for _, path := range paths {
		if err == nil && path != merged {
			_ = os.Remove(path)
		}
	}
}
