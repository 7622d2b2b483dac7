package report

import (
	"strconv"

	"github.com/knack/knack/internal/tool/report/pdf"
)

const (
	margin  = 60.0
	bottom  = pdf.PageHeight - 68
	leading = 1.5 // a line's height, in font sizes
	gap     = 7.0 // between blocks
)

// The colours of page.html.
const (
	ink    pdf.Color = 0x1c2430
	muted  pdf.Color = 0x5b6675
	accent pdf.Color = 0x1a56b8
	rule   pdf.Color = 0xd9dee5
	tint   pdf.Color = 0xf3f5f8
)

// PDF returns Markdown as an A4 document. The title may be empty. Characters
// that no built-in font has are drawn as boxes, and returned in missing.
func PDF(markdown, title string) (data []byte, missing []string, err error) {
	body, title, err := parseReport(markdown, title)
	if err != nil {
		return nil, nil, err
	}
	l := &layout{doc: pdf.New()}
	l.newPage()
	l.blocks(body, frame{x: margin, width: pdf.PageWidth - 2*margin, style: pdf.Style{Size: 10, Color: ink}})
	return l.doc.Bytes(title), l.doc.Missing(), nil
}

// layout fills pages from the top down.
type layout struct {
	doc     *pdf.Document
	y       float64
	pending []func(baseline float64) // list markers and anchors that wait for the next line
}

// frame is the column that a block is set in.
type frame struct {
	x, width float64
	style    pdf.Style
	bars     []float64 // the left edges of the quotations around it
	shaded   bool
}

func (f frame) lineHeight() float64 { return f.style.Size * leading }

// indent narrows a frame, unless deep nesting has left it little room.
func (f frame) indent(by float64) frame {
	if f.width > pdf.PageWidth/3 {
		f.x, f.width = f.x+by, f.width-by
	}
	return f
}

func (l *layout) newPage() {
	number := l.label(strconv.Itoa(l.doc.AddPage()), pdf.Style{Size: 8, Color: muted})
	l.doc.Draw(number, (pdf.PageWidth-number.Width)/2, pdf.PageHeight-38)
	l.y = margin
}

func (l *layout) label(text string, style pdf.Style) pdf.Line {
	return l.doc.Shape(pdf.Span{Text: text, Style: style}).Wrap(pdf.PageWidth)[0]
}

// reserve starts a new page, and reports it, if this one lacks the height.
func (l *layout) reserve(height float64) bool {
	full := l.y+height > bottom && l.y > margin
	if full {
		l.newPage()
	}
	return full
}

// advance moves down, painting the frame's background on the way.
func (l *layout) advance(f frame, height float64) {
	const overlap = 0.4 // hides the seams between strips
	if f.shaded {
		l.doc.Fill(f.x, l.y, f.width, height+overlap, tint)
	}
	for _, x := range f.bars {
		l.doc.Fill(x, l.y, 2, height+overlap, accent)
	}
	l.y += height
}

// space leaves a gap, except at the top of a page.
func (l *layout) space(f frame, height float64) {
	if l.y > margin {
		l.advance(f, height)
	}
}

// nextLine makes room for one line of text and returns its baseline.
func (l *layout) nextLine(f frame) float64 {
	l.reserve(f.lineHeight())
	l.advance(f, f.lineHeight())
	baseline := l.y - f.style.Size*0.4
	for _, draw := range l.pending {
		draw(baseline)
	}
	l.pending = nil
	return baseline
}

// draw shows a line between x and x+width. With no alignment, it follows its script.
func (l *layout) draw(line pdf.Line, x, width, baseline float64, align string) {
	switch {
	case align == "center":
		x += (width - line.Width) / 2
	case align == "right", align == "" && line.RightToLeft:
		x += width - line.Width
	}
	l.doc.Draw(line, x, baseline)
}
