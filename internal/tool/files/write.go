package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/textfile"
)

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func write(ctx context.Context, in writeInput) (string, error) {
	if err := scope.From(ctx).WriteFile(in.Path, []byte(in.Content)); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path), nil
}

type editInput struct {
	Path string `json:"path"`
	Old  string `json:"old_string" jsonschema:"must occur once, unless replace_all"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitempty"`
}

func edit(ctx context.Context, in editInput) (string, error) {
	s := scope.From(ctx)
	if _, err := s.CheckWrite(in.Path); err != nil {
		return "", err
	}
	if in.Old == "" {
		return "", errors.New("old_string is empty; use write_file to create a file")
	}
	data, err := s.ReadFile(in.Path)
	if err != nil {
		return "", err
	}
	text := string(textfile.Decode(data))
	// Models write LF whatever the file has.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && crlf == strings.Count(text, "\n") {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		in.Old, in.New = toCRLF.Replace(in.Old), toCRLF.Replace(in.New)
	}
	count := strings.Count(text, in.Old)
	switch {
	case count == 0:
		return "", fmt.Errorf("old_string is not in %s; read the file and copy the text exactly", in.Path)
	case count > 1 && !in.All:
		return "", fmt.Errorf("old_string occurs %d times in %s; include more of its surroundings, or set replace_all", count, in.Path)
	case len(text)+count*(len(in.New)-len(in.Old)) > scope.MaxFileSize:
		return "", fmt.Errorf("the edit would make %s larger than %d MiB", in.Path, scope.MaxFileSize>>20)
	}
	if err := s.WriteFile(in.Path, textfile.EncodeLike(data, strings.ReplaceAll(text, in.Old, in.New))); err != nil {
		return "", err
	}
	return fmt.Sprintf("Replaced %d in %s.", count, in.Path), nil
}
