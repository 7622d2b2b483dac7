// Package report turns Markdown into an HTML page or a PDF. The Markdown may
// come from a model or a stranger: its HTML stays text, only web and mail links
// are live, and nothing is loaded from elsewhere.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/go-shiori/dom"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// parse returns the body element that both formats are made from.
func parse(markdown string, options ...parser.Option) (*html.Node, error) {
	if err := checkLimits(markdown); err != nil {
		return nil, err
	}
	rendered := bytes.NewBufferString("<body>")
	if err := newConverter(options).Convert([]byte(strings.ToValidUTF8(markdown, "\uFFFD")), rendered); err != nil {
		return nil, err
	}
	root, err := html.Parse(rendered)
	if err != nil {
		return nil, fmt.Errorf("the Markdown is nested too deeply: %w", err)
	}
	body := dom.QuerySelector(root, "body")
	for _, image := range dom.GetElementsByTagName(body, "img") {
		imageToLink(image)
	}
	for _, link := range dom.GetElementsByTagName(body, "a") {
		disarm(link)
	}
	return body, nil
}

func newConverter(options []parser.Option) goldmark.Markdown {
	// Without its two HTML parsers, goldmark reads tags as text.
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(append(options,
			parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
			parser.WithASTTransformers(util.Prioritized(keepFootnotes{}, 1)),
		)...)),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Linkify, extension.Strikethrough, extension.TaskList, extension.Footnote,
		),
	)
}

// keepFootnotes numbers the footnotes that nothing refers to, which goldmark would drop.
type keepFootnotes struct{}

func (keepFootnotes) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		note, isNote := node.(*extast.Footnote)
		if list, inList := node.Parent().(*extast.FootnoteList); isNote && inList && note.Index < 0 {
			list.Count++
			note.Index = list.Count
		}
		return ast.WalkContinue, nil
	})
}

// imageToLink keeps a report from calling a server when it is opened.
func imageToLink(image *html.Node) {
	link := dom.CreateElement("a")
	dom.SetTextContent(link, "["+cmp.Or(dom.GetAttribute(image, "alt"), "image")+"]")
	if source := dom.GetAttribute(image, "src"); image.Parent.Data != "a" && !strings.HasPrefix(source, "data:") {
		dom.SetAttribute(link, "href", source)
	}
	dom.ReplaceChild(image.Parent, link, image)
}

// disarm turns any link but a web, mail or in-page one into text that shows its target.
func disarm(link *html.Node) {
	href := dom.GetAttribute(link, "href")
	if strings.HasPrefix(href, "#") {
		return
	}
	if u, err := url.Parse(href); err == nil && slices.Contains([]string{"http", "https", "mailto"}, u.Scheme) {
		dom.SetAttribute(link, "rel", "noreferrer")
		return
	}
	if href != "" && href != dom.TextContent(link) {
		link.AppendChild(dom.CreateTextNode(" (" + href + ")"))
	}
	link.Data, link.DataAtom, link.Attr = "span", 0, nil
}

// parseReport is parse for a whole report. The title heads a text that does not
// start with its own; the first heading is the title of a report that has none.
func parseReport(markdown, title string) (*html.Node, string, error) {
	body, err := parse(markdown, parser.WithAutoHeadingID())
	if err != nil {
		return nil, "", err
	}
	if title != "" && dom.TagName(dom.FirstElementChild(body)) != "h1" {
		heading := dom.CreateElement("h1")
		dom.SetTextContent(heading, title)
		body.InsertBefore(heading, body.FirstChild)
	}
	if heading := dom.QuerySelector(body, "h1, h2"); title == "" && heading != nil {
		title = dom.TextContent(heading)
	}
	return body, cmp.Or(title, "Report"), nil
}
