package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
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

func readHTML(source string, address *url.URL) (title, markdown string, err error) {
	content, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", "", err
	}
	if element := dom.QuerySelector(content, "title"); element != nil {
		title = excerpt(dom.TextContent(element))
	}
	// Readability would gut a page that is no article, such as a table or an
	// index. And a corpus document has no clutter to lose.
	if address.Scheme != corpusScheme && readability.CheckDocument(content) {
		if article, err := readability.FromDocument(content, address); err == nil && article.Node != nil {
			content = article.Node
		}
	}
	simplify(content, address)
	conv := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip)),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
	text, err := conv.ConvertNode(content)
	return title, string(text), err
}

// simplify removes what costs tokens and tells a model nothing, and makes links absolute.
func simplify(content *html.Node, address *url.URL) {
	dom.RemoveNodes(dom.QuerySelectorAll(content, "nav, img, svg, template, [hidden]"), nil)
	for _, link := range dom.GetElementsByTagName(content, "a") {
		href := strings.TrimSpace(dom.GetAttribute(link, "href"))
		link.Attr = nil
		target, err := address.Parse(href)
		if err == nil && href != "" && href[0] != '#' && slices.Contains([]string{"http", "https", "mailto", corpusScheme}, target.Scheme) {
			dom.SetAttribute(link, "href", target.String())
		}
	}
	// A cell that spans a thousand rows and columns would become a million cells.
	for _, cell := range dom.QuerySelectorAll(content, "[colspan], [rowspan]") {
		cell.Attr = slices.DeleteFunc(cell.Attr, func(a html.Attribute) bool { return len(a.Val) > 2 })
	}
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
