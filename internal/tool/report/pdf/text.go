package pdf

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/shaping"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/bidi"
)

// The shaper takes whole sizes only, so it works in half points.
const unitsPerPoint = 2

func units(points float64) fixed.Int26_6 { return fixed.Int26_6(points * unitsPerPoint * 64) }
func points(units fixed.Int26_6) float64 { return float64(units) / unitsPerPoint / 64 }

// Style is how text looks.
type Style struct {
	Size                       float64 // a multiple of 0.5
	Rise                       float64 // above the baseline
	Color                      Color
	Bold, Italic, Mono, Strike bool
	Link                       string // a URL, or # and an anchor's name
}

// Span is text in one style. A newline in it ends a line.
type Span struct {
	Text string
	Style
}

// Text is shaped text, ready to be broken into lines.
type Text struct {
	wrapper    *shaping.LineWrapper
	paragraphs []*paragraph
}

// paragraph is the text between two newlines.
type paragraph struct {
	runes     []rune
	styles    []Style
	ends      []int // where each style ends among the runes
	direction di.Direction
	runs      []shaping.Output
}

// Line is one line of text.
type Line struct {
	Width       float64
	RightToLeft bool
	paragraph   *paragraph
	runs        []shaping.Output // from left to right
}

// Shape chooses fonts and glyphs for spans.
func (d *Document) Shape(spans ...Span) Text {
	paragraphs := []*paragraph{{}}
	for _, span := range spans {
		for i, part := range strings.Split(span.Text, "\n") {
			if i > 0 {
				paragraphs = append(paragraphs, &paragraph{})
			}
			paragraphs[len(paragraphs)-1].add(part, span.Style)
		}
	}
	for _, p := range paragraphs {
		d.shape(p)
	}
	return Text{&d.wrapper, paragraphs}
}

func (p *paragraph) add(text string, style Style) {
	if text == "" {
		return
	}
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			r = ' '
		}
		p.runes = append(p.runes, r)
	}
	p.styles, p.ends = append(p.styles, style), append(p.ends, len(p.runes))
}

// styleAt returns the style of a rune, and where that style ends.
func (p *paragraph) styleAt(position int) (Style, int) {
	i, _ := slices.BinarySearch(p.ends, position+1)
	return p.styles[i], p.ends[i]
}

// shape splits a paragraph by direction and script, then style, then font.
func (d *Document) shape(p *paragraph) {
	if len(p.runes) == 0 {
		return
	}
	p.direction = directionOf(p.runes)
	whole := shaping.Input{Text: p.runes, RunEnd: len(p.runes), Direction: p.direction}
	for _, segment := range d.segmenter.Split(whole, oneFace{d.faces.family(Style{}).first}) {
		for piece := segment; piece.RunStart < segment.RunEnd; piece.RunStart = piece.RunEnd {
			style, end := p.styleAt(piece.RunStart)
			piece.RunEnd, piece.Size, piece.Face = min(end, segment.RunEnd), units(style.Size), nil
			for _, input := range shaping.SplitByFace(piece, d.faces.family(style)) {
				run := d.shaper.Shape(input)
				if run.Face == d.faces["NotoEmoji"] {
					narrowSpaces(&run, p.runes)
				}
				p.runs = append(p.runs, run)
			}
		}
	}
}

// narrowSpaces mends the emoji font, in which a space is as wide as an emoji.
func narrowSpaces(run *shaping.Output, runes []rune) {
	for i, glyph := range run.Glyphs {
		if runes[glyph.TextIndex()] == ' ' {
			run.Glyphs[i].Advance = run.Size / 4
		}
	}
	run.RecomputeAdvance()
}

// directionOf returns the direction of the first letter.
func directionOf(runes []rune) di.Direction {
	for _, r := range runes {
		switch properties, _ := bidi.LookupRune(r); properties.Class() {
		case bidi.L:
			return di.DirectionLTR
		case bidi.R, bidi.AL:
			return di.DirectionRTL
		}
	}
	return di.DirectionLTR
}

// Wrap breaks the text into lines, within a word if it must.
func (t Text) Wrap(width float64) []Line {
	return t.wrap(width, shaping.WhenNecessary)
}

// Widths returns the width of the widest word, and of the text if it is not wrapped.
func (t Text) Widths() (least, most float64) {
	for _, line := range t.wrap(1, shaping.Never) {
		least = max(least, line.Width)
	}
	for _, p := range t.paragraphs {
		most = max(most, widthOf(p.runs))
	}
	return least, most
}

func (t Text) wrap(width float64, policy shaping.LineBreakPolicy) []Line {
	var lines []Line
	for _, p := range t.paragraphs {
		if len(p.runs) == 0 {
			lines = append(lines, Line{})
			continue
		}
		// Trimming would change the glyphs, which may be wrapped again.
		config := shaping.WrapConfig{Direction: p.direction, BreakPolicy: policy, DisableTrailingWhitespaceTrim: true}
		wrapped, _ := t.wrapper.WrapParagraphF(config, units(width), p.runes, shaping.NewSliceIterator(p.runs))
		for _, line := range wrapped {
			runs := slices.SortedStableFunc(slices.Values(line), func(a, b shaping.Output) int { return cmp.Compare(a.VisualIndex, b.VisualIndex) })
			lines = append(lines, Line{Width: widthOf(runs), RightToLeft: p.direction == di.DirectionRTL, paragraph: p, runs: runs})
		}
	}
	return lines
}

func widthOf(runs []shaping.Output) (width float64) {
	for _, run := range runs {
		width += points(run.Advance)
	}
	return width
}
