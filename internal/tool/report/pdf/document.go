// Package pdf draws text in the world's main scripts on A4 pages. Lengths are
// in points, from a page's top left corner.
//
// Shaping, bidirectional text and line breaking come from go-text. The file is
// written here because fpdf takes characters and not shaped glyphs: it cannot
// join Arabic, form Indic syllables or show an emoji.
package pdf

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"

	"github.com/go-text/typesetting/shaping"
)

// The size of a page.
const (
	PageWidth  = 595.28
	PageHeight = 841.89
)

// Color is 0xRRGGBB.
type Color uint32

func (c Color) operators() string {
	rgb := fmt.Sprintf("%.3f %.3f %.3f", float64(c>>16&0xff)/255, float64(c>>8&0xff)/255, float64(c&0xff)/255)
	return rgb + " rg " + rgb + " RG"
}

// Document is a PDF in the making. Drawing goes to its last page.
type Document struct {
	pages     []*page
	anchors   map[string]place
	bookmarks []bookmark

	faces     faces
	segmenter shaping.Segmenter
	shaper    shaping.HarfbuzzShaper
	wrapper   shaping.LineWrapper
	codes     map[character]int // an index into drawings
	drawings  []drawing
	missing   []string
}

type page struct {
	content bytes.Buffer
	links   []link
}

type link struct{ target, rectangle string }

type place struct {
	page int
	y    float64
}

type bookmark struct {
	title string
	place
}

// New returns a document with no pages.
func New() *Document {
	return &Document{anchors: map[string]place{}, faces: faces{}, codes: map[character]int{}}
}

// AddPage starts a page and returns its number.
func (d *Document) AddPage() int {
	d.pages = append(d.pages, &page{})
	return len(d.pages)
}

func (d *Document) page() *page { return d.pages[len(d.pages)-1] }

// Fill paints a rectangle.
func (d *Document) Fill(x, y, width, height float64, color Color) {
	fmt.Fprintf(&d.page().content, "%s %.2f %.2f %.2f %.2f re f\n", color.operators(), x, PageHeight-y-height, width, height)
}

// Draw shows a line with its left end at x.
func (d *Document) Draw(line Line, x, baseline float64) {
	page := d.page()
	for _, run := range line.runs {
		style, _ := line.paragraph.styleAt(run.Runes.Offset)
		width, y := points(run.Advance), PageHeight-baseline+style.Rise
		fmt.Fprintf(&page.content, "%s BT %.2f %.2f Td ", style.Color.operators(), x, y)
		d.showRun(&page.content, run, line.paragraph.runes, style)
		page.content.WriteString(" ET\n")
		if style.Strike {
			d.Fill(x, baseline-style.Size*0.3, width, 0.6, style.Color)
		}
		if style.Link != "" {
			rectangle := fmt.Sprintf("%.2f %.2f %.2f %.2f", x, y-style.Size/4, x+width, y+style.Size)
			page.links = append(page.links, link{style.Link, rectangle})
		}
		x += width
	}
}

// Anchor names a place that text can link to.
func (d *Document) Anchor(name string, y float64) {
	d.anchors[name] = place{len(d.pages) - 1, y}
}

// Bookmark adds a place to the outline that a viewer shows.
func (d *Document) Bookmark(title string, y float64) {
	d.bookmarks = append(d.bookmarks, bookmark{title, place{len(d.pages) - 1, y}})
}

// Missing returns the characters that were drawn as boxes because no font has them.
func (d *Document) Missing() []string { return d.missing }

// Bytes returns the finished file.
func (d *Document) Bytes(title string) []byte {
	f := &file{compressor: zlib.NewWriter(nil)}
	tree, first := f.reserve(1), f.reserve(len(d.pages))
	resources := d.writeFonts(f)
	var kids strings.Builder
	for i, p := range d.pages {
		added := f.set(first+ref(i), "<</Type/Page/Parent %s/MediaBox[0 0 %g %g]/Resources %s/Contents %s/Annots[%s]>>",
			tree, PageWidth, PageHeight, resources, f.stream(p.content.Bytes()), d.writeLinks(f, p.links, first))
		fmt.Fprintf(&kids, "%s ", added)
	}
	f.set(tree, "<</Type/Pages/Kids[%s]/Count %d>>", &kids, len(d.pages))
	catalog := f.add("<</Type/Catalog/Pages %s/Outlines %s>>", tree, d.writeOutline(f, first))
	return f.bytes(catalog, f.add("<</Title<feff%s>/Producer(knack)>>", utf16Hex(title)))
}

func (p place) destination(firstPage ref) string {
	return fmt.Sprintf("/Dest[%s/XYZ null %.2f null]", firstPage+ref(p.page), PageHeight-p.y)
}

func (d *Document) writeLinks(f *file, links []link, firstPage ref) string {
	var refs strings.Builder
	for _, l := range links {
		action := fmt.Sprintf("/A<</S/URI/URI<%x>>>", l.target)
		if name, internal := strings.CutPrefix(l.target, "#"); internal {
			action = d.anchors[name].destination(firstPage) // an unknown name leads to the start
		}
		fmt.Fprintf(&refs, "%s ", f.add("<</Type/Annot/Subtype/Link/Border[0 0 0]/Rect[%s]%s>>", l.rectangle, action))
	}
	return refs.String()
}

func (d *Document) writeOutline(f *file, firstPage ref) ref {
	if len(d.bookmarks) == 0 {
		return f.add("<</Type/Outlines>>")
	}
	root, first := f.reserve(1), f.reserve(len(d.bookmarks))
	last := first + ref(len(d.bookmarks)-1)
	for i, b := range d.bookmarks {
		item, siblings := first+ref(i), ""
		if item > first {
			siblings += fmt.Sprintf("/Prev %s", item-1)
		}
		if item < last {
			siblings += fmt.Sprintf("/Next %s", item+1)
		}
		f.set(item, "<</Title<feff%s>/Parent %s%s%s>>", utf16Hex(b.title), root, siblings, b.destination(firstPage))
	}
	return f.set(root, "<</Type/Outlines/First %s/Last %s/Count %d>>", first, last, len(d.bookmarks))
}
