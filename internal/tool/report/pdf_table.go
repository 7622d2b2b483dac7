package report

import (
	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"github.com/knack/knack/internal/tool/report/pdf"
)

const (
	cellPadding = 5.0
	tallRow     = 12 // lines; a taller row may break across pages
)

type column struct {
	cells       []pdf.Text // the header's first
	align       string
	least, most float64 // the widths of its widest word and its widest cell
	width       float64
}

// table sets a table. One too wide for the page is set in several parts, each
// of which repeats the first column.
func (l *layout) table(node *html.Node, f frame) {
	f.style.Size = 9
	columns := l.measure(node, f)
	part, needed := []column{columns[0]}, columns[0].least
	for _, c := range columns[1:] {
		if needed+c.least > f.width {
			l.tablePart(part, f)
			l.space(f, gap)
			part, needed = []column{columns[0]}, columns[0].least
		}
		part, needed = append(part, c), needed+c.least
	}
	l.tablePart(part, f)
	l.space(f, gap/2)
}

func (l *layout) measure(table *html.Node, f frame) []column {
	const room = 2*cellPadding + 1
	var columns []column
	for _, row := range dom.GetElementsByTagName(table, "tr") {
		for i, cell := range dom.Children(row) {
			if i == len(columns) {
				columns = append(columns, column{align: dom.GetAttribute(cell, "align")})
			}
			c, text := &columns[i], l.doc.Shape(appendSpans(nil, cell, f.style)...)
			least, most := text.Widths()
			c.cells = append(c.cells, text)
			// A long URL is broken rather than given the whole table, and prose gets room for several words.
			c.least = max(c.least, min(max(least, min(most/4, 70))+room, f.width/4))
			c.most = max(c.most, min(most+room, f.width), c.least)
		}
	}
	return columns
}

// share gives each column its least width, and the rest by how much more it could use.
func share(columns []column, width float64) {
	var least, most float64
	for _, c := range columns {
		least, most = least+c.least, most+c.most
	}
	for i, c := range columns {
		if most <= width {
			columns[i].width = c.most * width / most
		} else {
			columns[i].width = c.least + (c.most-c.least)*(width-least)/(most-least)
		}
	}
}

// row is the lines of each cell in a row.
type row struct {
	cells [][]pdf.Line
	lines int
}

func wrapRow(columns []column, index int) row {
	var r row
	for _, c := range columns {
		lines := c.cells[index].Wrap(c.width - 2*cellPadding)
		r.cells, r.lines = append(r.cells, lines), max(r.lines, len(lines))
	}
	return r
}

func (r row) height(f frame) float64 {
	return float64(min(r.lines, tallRow))*f.lineHeight() + 2*cellPadding
}

func (l *layout) tablePart(columns []column, f frame) {
	share(columns, f.width)
	header, shaded := wrapRow(columns, 0), f
	shaded.shaded = true
	rows := make([]row, len(columns[0].cells)-1)
	for i := range rows {
		rows[i] = wrapRow(columns, i+1)
	}
	opening := header.height(f)
	if len(rows) > 0 {
		opening += rows[0].height(f)
	}
	l.reserve(opening)
	l.row(header, columns, shaded)
	for _, r := range rows {
		if l.reserve(r.height(f)) && header.lines <= tallRow {
			l.row(header, columns, shaded)
		}
		l.row(r, columns, f)
	}
}

func (l *layout) row(r row, columns []column, f frame) {
	l.advance(f, cellPadding-1)
	for n := range r.lines {
		x, baseline := f.x, l.nextLine(f)
		for i, c := range columns {
			if n < len(r.cells[i]) {
				l.draw(r.cells[i][n], x+cellPadding, c.width-2*cellPadding, baseline, c.align)
			}
			x += c.width
		}
	}
	l.advance(f, cellPadding-1)
	l.rule(f)
}
