package report

import (
	"bytes"
	_ "embed"
	"html/template"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"
)

const minContents = 4 // sections that earn a table of contents

//go:embed page.html
var pageTemplate string

// HTML returns Markdown as a page that needs no other file. The title may be empty.
func HTML(markdown, title string) ([]byte, error) {
	body, title, err := parseReport(markdown, title)
	if err != nil {
		return nil, err
	}
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	for _, table := range dom.GetElementsByTagName(body, "table") {
		scroller := dom.CreateElement("figure")
		dom.ReplaceChild(table.Parent, scroller, table)
		scroller.AppendChild(table)
	}
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{"Title": title, "Contents": contents(body), "Body": template.HTML(dom.InnerHTML(body))})
	return out.Bytes(), err
}

type section struct{ ID, Title string }

func contents(body *html.Node) []section {
	var sections []section
	for _, heading := range dom.QuerySelectorAll(body, "body > h2") {
		sections = append(sections, section{dom.ID(heading), dom.TextContent(heading)})
	}
	if len(sections) < minContents {
		return nil
	}
	return sections
}
