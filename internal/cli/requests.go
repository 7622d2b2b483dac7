package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/knack/knack/internal/textfile"
)

const maxRequestFileBytes = 256 << 20

// requestLine is a line of a batch or a gold set. Other keys are ignored.
type requestLine struct {
	Request  *string
	Skills   []string
	Active   []string
	Previous string

	number int
}

// readRequests reads JSON Lines from a file, or from standard input for "-".
func readRequests(path string) ([]requestLine, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxRequestFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxRequestFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", path, maxRequestFileBytes>>20)
	}
	var lines []requestLine
	number := 0
	for text := range bytes.Lines(textfile.Decode(data)) {
		if number++; len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		line := requestLine{number: number}
		if err = json.Unmarshal(text, &line); err == nil && line.Request == nil {
			err = errors.New(`it has no "request"`)
		}
		if err != nil {
			return nil, fmt.Errorf(`%s:%d: each line must be like {"request": "...", "skills": ["name"]}: %w`, path, number, err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}
