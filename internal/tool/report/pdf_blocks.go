package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"github.com/knack/knack/internal/tool/report/pdf"
)

var (
	headingSizes = map[string]float64{"h1": 21, "h2": 14, "h3": 11.5, "h4": 10, "h5": 10, "h6": 10}
	blockTags    = []string{"p", "ul", "ol", "pre", "blockquote", "table", "hr", "div"}
)

// blocks sets an element's children. Text between blocks, as in a list item, is a paragraph.
func (l *layout) blocks(parent *html.Node, f frame) {
	var loose []pdf.Span
	first := true
	for child := range parent.ChildNodes() {
		if tag := dom.TagName(child); headingSizes[tag] == 0 && !slices.Contains(blockTags, tag) {
			loose = appendSpans(loose, child, f.style)
			continue
		}
		l.paragraph(loose, f)
		if !first {
			l.space(f, gap)
		}
		loose, first = nil, false
		l.block(child, f)
	}
	l.paragraph(loose, f)
}

func (l *layout) block(node *html.Node, f frame) {
	l.anchor(node, f)
	switch node.Data {
	case "p":
		l.blocks(node, f)
	case "ul", "ol":
		l.list(node, f)
	case "pre":
		l.code(dom.TextContent(node), f)
	case "blockquote":
		f.bars, f.style.Color = append(slices.Clip(f.bars), f.x), muted
		l.blocks(node, f.indent(12))
	case "table":
		l.table(node, f)
	case "hr":
		l.reserve(4 * f.lineHeight())
		l.space(f, gap)
		l.rule(f)
	case "div": // the footnotes
		f.style.Size, f.style.Color = 8.5, muted
		l.blocks(node, f)
	default:
		l.heading(node, f)
	}
}

func (l *layout) anchor(node *html.Node, f frame) {
	if id := dom.ID(node); id != "" {
		l.pending = append(l.pending, func(baseline float64) { l.doc.Anchor(id, baseline-3*f.style.Size) })
	}
}

func (l *layout) rule(f frame) {
	l.doc.Fill(f.x, l.y, f.width, 0.6, rule)
	l.y += 0.6
}

func (l *layout) paragraph(spans []pdf.Span, f frame) {
	if !slices.ContainsFunc(spans, func(s pdf.Span) bool { return strings.TrimSpace(s.Text) != "" }) {
		return
	}
	lines := l.doc.Shape(spans...).Wrap(f.width)
	l.reserve(float64(min(len(lines), 2)) * f.lineHeight())
	for _, line := range lines {
		l.draw(line, f.x, f.width, l.nextLine(f), "")
	}
}

func (l *layout) heading(node *html.Node, f frame) {
	const following = 70 // room for the start of what it heads
	f.style.Size, f.style.Bold = headingSizes[node.Data], true
	l.space(f, f.style.Size*0.6)
	l.reserve(f.lineHeight() + following)
	if node.Data <= "h2" {
		l.doc.Bookmark(dom.TextContent(node), l.y)
	}
	l.blocks(node, f)
	l.advance(f, 1)
	switch node.Data {
	case "h1":
		l.doc.Fill(f.x, l.y+4, 40, 3, accent)
		l.advance(f, 12)
	case "h2":
		l.rule(f)
	}
}

func (l *layout) list(node *html.Node, f frame) {
	start, _ := strconv.Atoi(cmp.Or(dom.GetAttribute(node, "start"), "1"))
	items := dom.Children(node)
	inner := f.indent(12 + 6*float64(len(strconv.Itoa(start+len(items)-1))))
	for i, item := range items {
		marker := l.label(markerFor(item, start+i), pdf.Style{Size: f.style.Size, Color: muted})
		l.anchor(item, f)
		l.pending = append(l.pending, func(baseline float64) { l.doc.Draw(marker, inner.x-marker.Width-5, baseline) })
		if i > 0 {
			l.space(f, 2)
		}
		l.blocks(item, inner)
		if len(l.pending) > 0 { // the item was empty
			l.nextLine(f)
		}
	}
}

func markerFor(item *html.Node, number int) string {
	box := dom.FirstElementChild(item)
	if dom.TagName(box) == "p" {
		box = dom.FirstElementChild(box)
	}
	switch {
	case dom.TagName(box) == "input" && dom.HasAttribute(box, "checked"):
		return "☑"
	case dom.TagName(box) == "input":
		return "☐"
	case item.Parent.Data == "ol":
		return strconv.Itoa(number) + "."
	}
	return "•"
}

func (l *layout) code(text string, f frame) {
	const padding = 8
	f.style, f.shaded = pdf.Style{Size: 8.5, Mono: true, Color: ink}, true
	text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    ")
	l.reserve(padding + 2*f.lineHeight())
	l.advance(f, padding)
	for _, line := range l.doc.Shape(pdf.Span{Text: text, Style: f.style}).Wrap(f.width - 2*padding) {
		l.doc.Draw(line, f.x+padding, l.nextLine(f))
	}
	l.advance(f, padding)
}

// appendSpans adds the text in and below a node.
func appendSpans(spans []pdf.Span, node *html.Node, style pdf.Style) []pdf.Span {
	if node.Type == html.TextNode {
		text := node.Data
		if previous := dom.TagName(node.PrevSibling); previous == "br" || previous == "input" {
			text = strings.TrimLeft(text, " \n")
		}
		return append(spans, pdf.Span{Text: strings.ReplaceAll(text, "\n", " "), Style: style})
	}
	switch node.Data {
	case "br":
		return append(spans, pdf.Span{Text: "\n"})
	case "strong", "th":
		style.Bold = true
	case "em":
		style.Italic = true
	case "del":
		style.Strike = true
	case "code":
		style.Mono, style.Size = true, style.Size-0.5
	case "sup":
		style.Size, style.Rise = style.Size-3, 3.5
	case "a":
		if dom.ClassName(node) == "footnote-backref" {
			return spans
		}
		style.Link, style.Color = dom.GetAttribute(node, "href"), accent
	}
	for child := range node.ChildNodes() {
		spans = appendSpans(spans, child, style)
	}
	return spans
}
