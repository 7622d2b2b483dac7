// Package textfile turns the bytes of a file that a person saved into text.
package textfile

import (
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns data as UTF-8. A byte-order mark chooses UTF-8 or UTF-16 and
// is dropped; data without one is returned as it is.
func Decode(data []byte) []byte {
	// The decoders replace what they cannot read, so there is no error to handle.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// Read returns the decoded contents of a file.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return Decode(data), err
}
