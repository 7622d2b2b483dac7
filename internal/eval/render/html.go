package render

import (
	_ "embed" // for the page
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/knack/knack/internal/eval"
)

//go:embed report.html
var pageText string

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"minus":   func(a, b float64) float64 { return a - b },
		"seconds": func(millis int64) string { return fmt.Sprintf("%.1f s", float64(millis)/1000) },
	}).Parse(pageText))
})

// HTML writes a self-contained page, with every trial and the two arms side by side.
func HTML(w io.Writer, r *eval.Report) error { return page().Execute(w, r) }
