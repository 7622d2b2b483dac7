package pdf

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"unicode/utf16"
)

// file is the numbered objects of a PDF file.
type file struct {
	objects    []string
	compressor *zlib.Writer
}

// ref is an object's number. It prints as a reference.
type ref int

func (r ref) String() string { return fmt.Sprintf("%d 0 R", int(r)) }

// reserve numbers n objects that others must refer to before they are set, and returns the first.
func (f *file) reserve(n int) ref {
	f.objects = append(f.objects, make([]string, n)...)
	return ref(len(f.objects) - n + 1)
}

func (f *file) set(r ref, format string, args ...any) ref {
	f.objects[r-1] = fmt.Sprintf(format, args...)
	return r
}

func (f *file) add(format string, args ...any) ref {
	return f.set(f.reserve(1), format, args...)
}

func (f *file) stream(data []byte) ref {
	var packed bytes.Buffer
	f.compressor.Reset(&packed)
	f.compressor.Write(data) //nolint:errcheck // a buffer takes every write
	f.compressor.Close()
	return f.add("<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", packed.Len(), &packed)
}

func (f *file) bytes(catalog, info ref) []byte {
	out := []byte("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(f.objects)+1)
	for i, object := range f.objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(out, "%strailer\n<</Size %d/Root %s/Info %s>>\nstartxref\n%d\n%%%%EOF\n", table, len(f.objects)+1, catalog, info, len(out))
}

// utf16Hex encodes text in a form that needs no escaping.
func utf16Hex(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&out, "%04x", unit)
	}
	return out.String()
}
