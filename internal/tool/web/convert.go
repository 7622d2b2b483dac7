package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// convert turns a document into Markdown. An empty contentType is worked out from the data.
func convert(ctx context.Context, data []byte, contentType string, address *url.URL) (Page, error) {
	page := Page{URL: address.String()}
	sniffed := http.DetectContentType(data)
	var err error
	switch {
	case sniffed == "application/pdf":
		page.Markdown, err = readPDF(ctx, data)
	case strings.Contains(strings.ToLower(contentType), "html"), contentType == "" && strings.Contains(sniffed, "html"):
		page.Title, page.Markdown, err = readHTML(decode(data, contentType), address)
	case strings.HasPrefix(sniffed, "text/"), strings.HasPrefix(contentType, "text/"):
		page.Markdown = decode(data, contentType)
	default:
		err = fmt.Errorf("it is %s, not HTML, PDF or text", sniffed)
	}
	page.Markdown = strings.ReplaceAll(page.Markdown, "\r\n", "\n")
	return page, err
}

func decode(data []byte, contentType string) string {
	// A guess rests on the first kilobyte, which is often all ASCII.
	if encoding, _, certain := charset.DetermineEncoding(data, contentType); certain || !utf8.Valid(data) {
		data, _ = encoding.NewDecoder().Bytes(data) // decoders replace what they cannot read
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}

// cut splits off at most size bytes, at the most natural break in their second half.
func cut(text string, size int) (first, rest string) {
	if len(text) <= size {
		return text, ""
	}
	for _, separator := range []string{"\n\n", "\n", " "} {
		if at := strings.LastIndex(text[:size], separator); at > size/2 {
			return text[:at+len(separator)], text[at+len(separator):]
		}
	}
	for end := size; end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end], text[end:]
		}
	}
	return text[:size], text[size:]
}

// split cuts a text into at least one part of at most size bytes.
func split(text string, size int) []string {
	var parts []string
	for text != "" || parts == nil {
		var part string
		part, text = cut(text, size)
		parts = append(parts, part)
	}
	return parts
}
