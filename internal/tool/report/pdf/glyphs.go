package pdf

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/shaping"
)

// Text is stored in Type 3 fonts, whose characters are small drawings. That
// needs no font subsetting, and lets one character stand for a whole cluster (a
// ligature, a letter with its marks, an emoji), so that text can be searched and
// copied even where no font has a glyph for it.
const (
	em           = 1000.0 // units in a drawing's font size
	codesPerFont = 256
	glyphBox     = "-1000 -600 3000 1400"
)

// character is one cluster of glyphs. It is comparable, so that each is stored once.
type character struct {
	face     *font.Face
	text     string
	glyphs   string // the glyphs' ids and offsets
	embolden bool
}

type drawing struct {
	text  string
	width float64
	path  []byte
}

// showRun writes the operators that show a run at the current text position.
func (d *Document) showRun(out *bytes.Buffer, run shaping.Output, runes []rune, style Style) {
	scale := em / float64(run.Size)
	embolden := style.Bold && (style.Mono || run.Face != d.faces.family(style).first)
	current := -1
	for rest := run.Glyphs; len(rest) > 0; {
		cluster := rest[:min(max(rest[0].GlyphsCount(), 1), len(rest))]
		rest = rest[len(cluster):]
		text := string(runes[cluster[0].TextIndex():][:cluster[0].RunesCount()])
		code, advance := d.encode(character{face: run.Face, text: text, embolden: embolden}, cluster, scale)
		if code/codesPerFont != current {
			if current >= 0 {
				out.WriteString("] TJ ")
			}
			current = code / codesPerFont
			fmt.Fprintf(out, "/F%d %g Tf [", current, style.Size)
		}
		fmt.Fprintf(out, "<%02x>", code%codesPerFont)
		if kerning := math.Round(d.drawings[code].width - advance); kerning != 0 {
			fmt.Fprint(out, kerning)
		}
	}
	if current >= 0 {
		out.WriteString("] TJ")
	}
}

// encode returns a cluster's code, drawing it if it is new, and its advance.
func (d *Document) encode(c character, cluster []shaping.Glyph, scale float64) (code int, advance float64) {
	type placed struct{ id, x, y int }
	var glyphs []placed
	for _, g := range cluster {
		glyphs = append(glyphs, placed{int(g.GlyphID), int(advance + float64(g.XOffset)*scale), int(float64(g.YOffset) * scale)})
		advance += float64(g.Advance) * scale
	}
	c.glyphs = fmt.Sprint(glyphs)
	if code, ok := d.codes[c]; ok {
		return code, advance
	}
	var path bytes.Buffer
	for _, g := range glyphs {
		outline(&path, c.face, font.GID(g.id), float32(g.x), float32(g.y))
		if g.id == 0 && !slices.Contains(d.missing, c.text) {
			d.missing = append(d.missing, c.text)
		}
	}
	switch {
	case path.Len() == 0:
	case c.embolden:
		path.WriteString("28 w 1 j B")
	default:
		path.WriteString("f")
	}
	d.codes[c] = len(d.drawings)
	d.drawings = append(d.drawings, drawing{text: c.text, width: math.Round(advance), path: path.Bytes()})
	return d.codes[c], advance
}

func outline(out *bytes.Buffer, face *font.Face, id font.GID, x, y float32) {
	glyph, _ := face.GlyphDataOutline(id)
	scale := em / float32(face.Upem())
	var pen opentype.SegmentPoint
	for _, segment := range glyph.Segments {
		args, operator := segment.ArgsSlice(), "c"
		switch segment.Op {
		case opentype.SegmentOpMoveTo:
			operator = "m"
		case opentype.SegmentOpLineTo:
			operator = "l"
		case opentype.SegmentOpQuadTo: // PDF has cubic curves only
			args = []opentype.SegmentPoint{twoThirds(pen, args[0]), twoThirds(args[1], args[0]), args[1]}
		}
		for _, pen = range args {
			fmt.Fprintf(out, "%.0f %.0f ", x+pen.X*scale, y+pen.Y*scale)
		}
		out.WriteString(operator + "\n")
	}
}

func twoThirds(from, to opentype.SegmentPoint) opentype.SegmentPoint {
	return opentype.SegmentPoint{X: (from.X + 2*to.X) / 3, Y: (from.Y + 2*to.Y) / 3}
}

// writeFonts adds the fonts to a file and returns their resource dictionary.
func (d *Document) writeFonts(f *file) ref {
	var fonts []string
	for drawings := range slices.Chunk(d.drawings, codesPerFont) {
		var procedures, names, widths, unicode strings.Builder
		for code, c := range drawings {
			fmt.Fprintf(&procedures, "/g%x %s ", code, f.stream(fmt.Appendf(nil, "%g 0 %s d1\n%s", c.width, glyphBox, c.path)))
			fmt.Fprintf(&names, "/g%x", code)
			fmt.Fprintf(&widths, "%g ", c.width)
			fmt.Fprintf(&unicode, "1 beginbfchar <%02x> <%s> endbfchar\n", code, utf16Hex(c.text))
		}
		toUnicode := f.stream([]byte("/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapType 2 def /CMapName /Text def\n" +
			"1 begincodespacerange <00> <ff> endcodespacerange\n" + unicode.String() +
			"endcmap CMapName currentdict /CMap defineresource pop end end"))
		added := f.add("<</Type/Font/Subtype/Type3/FontBBox["+glyphBox+"]/FontMatrix[.001 0 0 .001 0 0]/CharProcs<<%s>>"+
			"/Encoding<</Differences[0%s]>>/FirstChar 0/LastChar %d/Widths[%s]/ToUnicode %s>>",
			&procedures, &names, len(drawings)-1, &widths, toUnicode)
		fonts = append(fonts, fmt.Sprintf("/F%d %s", len(fonts), added))
	}
	return f.add("<</Font<<%s>>>>", strings.Join(fonts, ""))
}
