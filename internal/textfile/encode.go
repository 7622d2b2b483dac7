package textfile

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var encodingByMark = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// EncodeLike undoes Decode: it returns text with the byte-order mark and encoding of original.
func EncodeLike(original []byte, text string) []byte {
	for mark, enc := range encodingByMark {
		if bytes.HasPrefix(original, []byte(mark)) {
			// Every character has a Unicode encoding, so there is no error to handle.
			data, _ := enc.NewEncoder().Bytes([]byte(text))
			return data
		}
	}
	return []byte(text)
}
