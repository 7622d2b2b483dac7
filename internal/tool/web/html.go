package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

func readHTML(source string, address *url.URL) (title, markdown string, err error) {
	content, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", "", err
	}
	if element := dom.QuerySelector(content, "title"); element != nil {
		title = excerpt(dom.TextContent(element))
	}
	dom.RemoveNodes(dom.QuerySelectorAll(content, `script, style, nav, img, svg, template, [hidden]:not([hidden="until-found"])`), nil)
	resolveLinks(content, address)
	if address.Scheme != corpusScheme { // the user's own documents have no clutter to lose
		content = mainContent(content, address)
	}
	for _, element := range dom.GetElementsByTagName(content, "table") {
		simplifyTable(element)
	}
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

// mainContent returns a page's article, or the whole page if it is mostly
// something else, such as an index or a thread.
func mainContent(page *html.Node, address *url.URL) *html.Node {
	if !readability.CheckDocument(page) {
		return page
	}
	words := func(node *html.Node) int { return len(strings.Fields(dom.TextContent(node))) }
	article, err := readability.FromDocument(page, address)
	if err != nil || article.Node == nil || words(article.Node) < words(page)/3 {
		return page
	}
	return article.Node
}

// resolveLinks makes links absolute, and leaves only the text of those that lead to no other document.
func resolveLinks(content *html.Node, address *url.URL) {
	for _, link := range dom.GetElementsByTagName(content, "a") {
		href := strings.TrimSpace(dom.GetAttribute(link, "href"))
		link.Attr = nil
		target, err := address.Parse(href)
		if err == nil && href != "" && href[0] != '#' && slices.Contains([]string{"http", "https", "mailto", corpusScheme}, target.Scheme) {
			dom.SetAttribute(link, "href", target.String())
		}
	}
}

// simplifyTable turns a table that Markdown cannot hold into a paragraph for
// each row. The converter would run its cells together.
func simplifyTable(element *html.Node) {
	const blocks = "table, ul, ol, blockquote, pre, hr, h1, h2, h3, h4, h5, h6"
	var rows []*html.Node
	for _, group := range dom.Children(element) {
		if group.Data != "caption" {
			rows = append(rows, dom.Children(group)...)
		}
	}
	holdsBlocks := slices.ContainsFunc(rows, func(row *html.Node) bool { return dom.QuerySelector(row, blocks) != nil })
	if !holdsBlocks && !sparse(rows) && dom.GetAttribute(element, "role") != "presentation" {
		return
	}
	element.Data = "div"
	for _, row := range rows {
		row.Data, row.Parent.Data = "p", "div"
		for i, cell := range dom.Children(row) {
			cell.Data = "span"
			if i > 0 {
				row.InsertBefore(dom.CreateTextNode(" | "), cell)
			}
		}
	}
}

// sparse reports whether spans or one wide row would make a grid far larger than its cells.
func sparse(rows []*html.Node) bool {
	span := func(cell *html.Node, name string) int {
		n, _ := strconv.Atoi(dom.GetAttribute(cell, name))
		return min(max(n, 1), 1<<15)
	}
	var cells, area, widest int
	for _, row := range rows {
		width := 0
		for _, cell := range dom.Children(row) {
			columns := span(cell, "colspan")
			cells, area, width = cells+1, area+columns*span(cell, "rowspan"), width+columns
		}
		widest = max(widest, width)
	}
	return max(area, widest*len(rows)) > 10*cells
}
