package embed

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/knack/knack/internal/packed"
)

// maxHeader is the limit that the safetensors format sets.
const maxHeader = 100_000_000

// tensors reads a safetensors file. Its first error sticks, so that a loader
// can ask for every tensor and check once.
type tensors struct {
	file   *os.File
	start  int64 // where the data begins
	header map[string]struct {
		Type    string   `json:"dtype"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	err error
}

func openTensors(path string) (*tensors, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var size uint64
	t := &tensors{file: file}
	if err = binary.Read(file, binary.LittleEndian, &size); err == nil {
		err = json.NewDecoder(io.LimitReader(file, int64(min(size, maxHeader)))).Decode(&t.header)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s is not a safetensors file: %w", path, err)
	}
	t.start = 8 + int64(size)
	return t, nil
}

// locate returns where in the file a tensor of n floats begins.
func (t *tensors) locate(name string, n int) int64 {
	entry := t.header[name]
	if t.err == nil && (entry.Type != "F32" || entry.Offsets[1]-entry.Offsets[0] < 4*int64(n)) {
		t.err = fmt.Errorf("%s has no tensor %s of %d 32-bit floats", t.file.Name(), name, n)
	}
	return t.start + entry.Offsets[0]
}

// read fills dst with the start of a tensor, and returns it.
func (t *tensors) read(name string, dst []float32) []float32 {
	if at := t.locate(name, len(dst)); t.err == nil {
		t.err = t.readAt(dst, at)
	}
	return dst
}

func (t *tensors) readAt(dst []float32, at int64) error {
	if _, err := t.file.ReadAt(packed.Bytes(dst), at); err != nil {
		return fmt.Errorf("read %s: %w", t.file.Name(), err)
	}
	return nil
}
