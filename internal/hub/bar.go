package hub

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	barWidth = 25
	// A file smaller than this arrives before a bar could be read.
	smallFile = 1 << 20
)

// bar shows a download's progress: redrawn in place on a terminal, and as a
// line for each quarter in a log.
type bar struct {
	out      io.Writer
	name     string
	total    int64
	terminal bool
	shown    int64 // percent; -1 before the first drawing
}

func newBar(out io.Writer, name string, total int64) *bar {
	file, ok := out.(*os.File)
	return &bar{out: out, name: name, total: total, terminal: ok && term.IsTerminal(int(file.Fd())), shown: -1}
}

func (b *bar) update(done int64) {
	if b.total < smallFile {
		return
	}
	percent, format := min(done*100/b.total, 100), "\r%s"
	if !b.terminal {
		percent, format = percent/25*25, "%s\n"
	}
	if percent == b.shown {
		return
	}
	b.shown = percent
	filled := strings.Repeat("#", int(percent)*barWidth/100)
	// Cut the name so that the line fits 80 columns and can be redrawn.
	fmt.Fprintf(b.out, format, fmt.Sprintf("Downloading %.22s [%-*s] %3d%% of %s",
		b.name, barWidth, filled, percent, humanize.Bytes(uint64(b.total))))
}

func (b *bar) finish() {
	if b.terminal && b.shown >= 0 {
		fmt.Fprintln(b.out)
	}
}
