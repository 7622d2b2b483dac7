package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/knack/knack/tool"
)

// Every provider takes names of up to this many of these characters.
const maxNameLength = 64

var unportable = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// adapt turns a server's tools into ours, sorted by name.
func (c *client) adapt(listed []*sdk.Tool) []tool.Tool {
	byName := map[string]*sdk.Tool{}
	for _, t := range listed {
		byName[t.Name] = t
	}
	spellings := map[string]int{}
	for name := range byName {
		spellings[unportable.ReplaceAllString(name, "_")]++
	}
	var tools []tool.Tool
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t, portable := byName[name], unportable.ReplaceAllString(name, "_")
		full := "mcp__" + c.name + "__" + portable
		if len(full) > maxNameLength || portable != name && spellings[portable] > 1 {
			full = fmt.Sprintf("%.*s_%.4x", maxNameLength-9, full, sha256.Sum256([]byte(name)))
		}
		tools = append(tools, tool.Tool{
			Name:        full,
			Description: cmp.Or(t.Description, t.Title, name),
			Schema:      portableSchema(t.InputSchema),
			Parallel:    t.Annotations != nil && t.Annotations.ReadOnlyHint,
			Run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				result, err := c.call(ctx, name, arguments)
				if err != nil {
					return "", err
				}
				return resultText(result)
			},
		})
	}
	return tools
}

// portableSchema returns a plain object schema. Providers reject a whole request
// over one tool with anything else at the top, and the server checks the rest.
func portableSchema(given any) json.RawMessage {
	schema := map[string]any{}
	if fields, ok := given.(map[string]any); ok {
		maps.Copy(schema, fields)
	}
	for _, key := range []string{"$schema", "oneOf", "anyOf", "allOf", "not", "enum"} {
		delete(schema, key)
	}
	schema["type"] = "object"
	if schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	text, _ := json.Marshal(schema) // it was decoded from JSON
	return text
}

func resultText(result *sdk.CallToolResult) (string, error) {
	var parts []string
	for _, content := range result.Content {
		parts = append(parts, contentText(content))
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		text, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(text))
	}
	text := strings.Join(parts, "\n")
	if result.IsError {
		return "", errors.New(cmp.Or(text, "the tool failed and gave no reason"))
	}
	return text, nil
}

func contentText(content sdk.Content) string {
	const notShown = "[%s of %d bytes, not shown]"
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return fmt.Sprintf(notShown, content.MIMEType, len(content.Data))
	case *sdk.AudioContent:
		return fmt.Sprintf(notShown, content.MIMEType, len(content.Data))
	case *sdk.ResourceLink:
		return fmt.Sprintf("[%s](%s)", content.Name, content.URI)
	case *sdk.EmbeddedResource:
		if r := content.Resource; r != nil {
			return cmp.Or(r.Text, fmt.Sprintf(notShown, r.URI, len(r.Blob)))
		}
	}
	return "[content of an unknown kind, not shown]"
}
