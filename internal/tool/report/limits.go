package report

import (
	"fmt"
	"strings"
)

const (
	maxMarkdown = 2 << 20
	maxOpenings = 1000 // links and levels of nesting on one line
	maxCells    = 200_000
)

// checkLimits refuses Markdown that is too long, or whose cost to parse would
// grow with the square of its length.
func checkLimits(markdown string) error {
	if len(markdown) > maxMarkdown {
		return fmt.Errorf("the Markdown is over the limit of %d MB", maxMarkdown>>20)
	}
	var number, columns, cells int
	for line := range strings.Lines(markdown) {
		number++
		prefix := line[:len(line)-len(strings.TrimLeft(line, ">-+*.)0123456789 \t"))]
		if strings.Count(line, "](")+strings.Count(prefix, ">")+len(strings.Fields(prefix)) > maxOpenings {
			return fmt.Errorf("line %d is over the limit of %d links and levels of nesting", number, maxOpenings)
		}
		// Each row of a table is padded to the width of the rule under its header.
		if strings.TrimSpace(line) == "" {
			columns = 0
		} else if strings.Trim(line, ">|-: \t\r\n") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
		if cells += columns; cells > maxCells {
			return fmt.Errorf("at line %d, the tables are over the limit of %d cells", number, maxCells)
		}
	}
	return nil
}
