package compat

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

// maxEventLines bounds an event that is spread over several data lines.
const maxEventLines = 1000

// readReply reads server-sent events, or the plain JSON of a server that does
// not stream. Servers mislabel both, so the content type plays no part.
func readReply(provider string, body io.Reader, onDelta func(model.Delta)) (model.Reply, error) {
	reply := &builder{onDelta: onDelta}
	plain, err := readEvents(body, reply)
	switch {
	case err != nil:
	case reply.started || strings.TrimSpace(plain) == "":
	case gjson.Valid(plain):
		reply.done, err = true, reply.add(plain)
		if err == nil && !reply.started {
			err = notCompletion(plain)
		}
	case !strings.HasPrefix(strings.TrimSpace(plain), "{"):
		err = notCompletion(plain)
	}
	if err != nil {
		return model.Reply{}, err
	}
	return reply.build(provider)
}

func notCompletion(body string) error {
	return &model.Error{Err: fmt.Errorf("the server's answer is not a chat completion; check the base URL: %s", body)}
}

// readEvents adds each event to reply, and returns the lines that belong to no
// event. An event ends as soon as it is whole JSON: not every server sends the
// blank line.
func readEvents(body io.Reader, reply *builder) (string, error) {
	var plain strings.Builder
	var pending []string
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, wire.MaxReplyBytes+1)
	for lines.Scan() {
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		field, data, _ := strings.Cut(line, ":")
		switch field {
		case "", "event", "id", "retry":
			continue
		case "error": // older llama.cpp
			return "", wire.Failure(0, data)
		case "data":
		default:
			plain.WriteString(line + "\n")
			continue
		}
		data = strings.TrimSpace(data)
		if reply.done = data == "[DONE]"; reply.done {
			break
		}
		if len(pending) == 0 && !strings.HasPrefix(data, "{") {
			continue // a keep-alive
		}
		pending = append(pending, data)
		if event := strings.Join(pending, "\n"); gjson.Valid(event) {
			if err := reply.add(event); err != nil {
				return "", err
			}
			pending = pending[:0]
		} else if len(pending) > maxEventLines {
			break
		}
	}
	err := lines.Err()
	if len(pending) > 0 {
		err = cmp.Or(err, errors.New("an event is not JSON"))
	}
	if reply.finish != "" {
		err = nil // the reply is whole; at most its token counts are lost
	}
	return plain.String(), err
}
