package pdf

import (
	"bytes"
	"compress/gzip"
	"embed"
	"io"
	"sync"

	"github.com/go-text/typesetting/font"
)

// The fonts are built in, so a document looks the same on a machine that has none.
//
//go:embed fonts/*.gz
var fontFiles embed.FS

// fallbacks are tried in order for a character that a style's own font lacks.
var fallbacks = []string{
	"NotoSans", "NotoSansMath", "NotoSansSymbols2", "NotoEmoji", "NotoSansArabic", "NotoSansHebrew",
	"NotoSansDevanagari", "NotoSansBengali", "NotoSansGujarati", "NotoSansGurmukhi", "NotoSansTamil",
	"NotoSansTelugu", "NotoSansKannada", "NotoSansMalayalam", "NotoSansSinhala", "NotoSansThai", "NotoSansLao",
	"NotoSansKhmer", "NotoSansMyanmar", "NotoSansEthiopic", "NotoSansArmenian", "NotoSansGeorgian",
	"WenQuanYiMicroHei",
}

var parsedFonts sync.Map // name to *font.Font

// loadFont panics on failure, which would mean that the program was built wrongly.
func loadFont(name string) *font.Font {
	if parsed, ok := parsedFonts.Load(name); ok {
		return parsed.(*font.Font)
	}
	file := must(gzip.NewReader(must(fontFiles.Open("fonts/" + name + ".gz"))))
	parsed := must(font.ParseTTC(bytes.NewReader(must(io.ReadAll(file)))))[0].Font
	parsedFonts.Store(name, parsed)
	return parsed
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// faces holds one document's views of the fonts, which unlike fonts cannot be shared.
type faces map[string]*font.Face

func (f faces) named(name string) *font.Face {
	if f[name] == nil {
		f[name] = font.NewFace(loadFont(name))
	}
	return f[name]
}

// family chooses the font for each character of one style.
type family struct {
	faces faces
	first *font.Face
}

func (f faces) family(style Style) family {
	name := "NotoSans"
	switch {
	case style.Mono:
		name += "Mono"
	case style.Bold && style.Italic:
		name += "-BoldItalic"
	case style.Bold:
		name += "-Bold"
	case style.Italic:
		name += "-Italic"
	}
	return family{f, f.named(name)}
}

func (f family) ResolveFace(r rune) *font.Face {
	if _, ok := f.first.NominalGlyph(r); ok {
		return f.first
	}
	for _, name := range fallbacks {
		if _, ok := f.faces.named(name).NominalGlyph(r); ok {
			return f.faces[name]
		}
	}
	return f.first
}

// oneFace is a font map for splitting by direction and script alone.
type oneFace struct{ face *font.Face }

func (o oneFace) ResolveFace(rune) *font.Face { return o.face }
