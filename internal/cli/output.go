package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"github.com/knack/knack/internal/clip"
)

// plainText drops control characters, so that text from a skill, a page or a
// model cannot drive the terminal.
type plainText struct{ to io.Writer }

func (p plainText) Write(text []byte) (int, error) {
	_, err := p.to.Write(bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
	return len(text), err
}

// printf writes results.
func (in *invocation) printf(format string, args ...any) { fmt.Fprintf(in.stdout, format, args...) }

// progressf writes everything else.
func (in *invocation) progressf(format string, args ...any) { fmt.Fprintf(in.stderr, format, args...) }

// show writes a result: as one line of JSON with --json, else by calling text.
func (in *invocation) show(value any, text func()) error {
	if !in.json {
		text()
		return nil
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// table writes rows in aligned columns.
func (in *invocation) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	columns.Flush()
	in.printf("%s", text.String())
}

// oneLine fits text into a cell of a table or a line of progress.
func oneLine(text string, limit int) string {
	return clip.End(strings.Join(strings.Fields(text), " "), limit)
}

// count writes a number with its noun, such as "1 skill" or "2 skills".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
