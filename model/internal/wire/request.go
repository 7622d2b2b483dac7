package wire

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
)

// prepare returns a copy of req that servers accept whatever model wrote its
// history: they refuse empty replies, and arguments that are not an object.
func prepare(req model.Request) model.Request {
	if len(req.Schema) > 0 {
		// Some servers ignore a schema, and others enforce it without showing it to the model.
		req.System = strings.TrimSpace(req.System + "\n\nYour answer must be only a JSON value of this schema:\n" + string(req.Schema))
	}
	req.Tools = slices.Clone(req.Tools)
	for i, tool := range req.Tools {
		if len(tool.Schema) == 0 {
			req.Tools[i].Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
	}
	req.Messages = slices.DeleteFunc(slices.Clone(req.Messages), func(m model.Message) bool {
		return m.Role == model.Assistant && len(m.ToolCalls) == 0 && strings.TrimSpace(m.Text) == ""
	})
	for i := range req.Messages {
		calls := slices.Clone(req.Messages[i].ToolCalls)
		for j, call := range calls {
			if !IsObject(call.Arguments) {
				calls[j].Arguments = "{}"
			}
		}
		req.Messages[i].ToolCalls = calls
	}
	return req
}

// IsObject reports whether text is a whole JSON object.
func IsObject(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

// simplify takes out of req an optional part that err says the server will not
// have, and reports whether there was one. Signed reasoning, for one, is refused
// once the history before it has been compacted.
func simplify(req *model.Request, err error) bool {
	switch {
	case req.Temperature != nil && Refuses(err, "temperature"):
		req.Temperature = nil
	case len(req.Schema) > 0 && Refuses(err, "schema", "response_format", "output_config", "grammar", "mime type"):
		req.Schema = nil
	case slices.ContainsFunc(req.Messages, func(m model.Message) bool { return m.Native != nil }) &&
		Refuses(err, "thinking", "reasoning", "signature", "encrypted", "extra_content"):
		for i := range req.Messages {
			req.Messages[i].Native = nil
		}
	default:
		return false
	}
	return true
}

var portable = regexp.MustCompile(`^[\w-]{1,64}$`)

// Portable maps a call's id or name, which another model may have made up, to
// one that Anthropic and OpenAI accept.
func Portable(id string) string {
	if portable.MatchString(id) {
		return id
	}
	return fmt.Sprintf("x%.12x", sha256.Sum256([]byte(id)))
}

// Strict reports whether OpenAI's strict mode can take a schema: each of its
// objects is closed, and requires all of its properties.
func Strict(schema json.RawMessage) bool {
	root := gjson.ParseBytes(schema)
	return root.Get("type").Str == "object" && closed(root)
}

func closed(node gjson.Result) bool {
	ok := node.Get("type").Str != "object" || (node.Get("additionalProperties").Type == gjson.False &&
		len(node.Get("required").Array()) == len(node.Get("properties").Map()))
	node.ForEach(func(_, child gjson.Result) bool {
		ok = ok && (child.Type != gjson.JSON || closed(child))
		return ok
	})
	return ok
}
