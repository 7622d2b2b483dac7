package govern

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/knack/knack/internal/yamlfile"
	"github.com/knack/knack/skill"
)

// annotations are the keywords of JSON Schema that constrain nothing.
var annotations = []string{"$schema", "$id", "$comment", "title", "description", "default", "examples", "deprecated"}

// schemaOf returns a skill's schema. No schema accepts anything, and an unreadable one nothing.
func schemaOf(s *skill.Skill, path string) any {
	if path == "" {
		return true
	}
	file, _ := s.File(path)
	var schema any
	if yamlfile.Decode(path, []byte(file.Data), &schema) != nil {
		return false
	}
	// Through JSON, so that every number has one type.
	if data, err := json.Marshal(schema); err != nil || json.Unmarshal(data, &schema) != nil {
		return false
	}
	return schema
}

// narrows returns the place at which a schema may refuse a value that another
// accepts, or "". A keyword that it cannot reason about must be the same in both.
// A property that only one of them describes is taken to be absent from the other's values.
func narrows(schema, other any, place string) string {
	if other == false || reflect.DeepEqual(schema, other) {
		return ""
	}
	if schema == false {
		return place
	}
	ours, _ := schema.(map[string]any)
	theirs, _ := other.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		a, b := ours[key], theirs[key]
		var where string
		switch {
		case slices.Contains(annotations, key):
		case key == "properties":
			where = narrowsProperties(ours, theirs, place)
		case key == "items", key == "additionalProperties":
			where = narrows(a, b, place+"."+key)
		case !allows(key, a, b):
			where = place + ": " + key
		}
		if where != "" {
			return where
		}
	}
	return ""
}

func narrowsProperties(ours, theirs map[string]any, place string) string {
	described, _ := ours["properties"].(map[string]any)
	given, _ := theirs["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		schema, known := described[name]
		if !known {
			schema = ours["additionalProperties"]
		}
		if where := narrows(schema, given[name], place+"."+name); where != "" {
			return where
		}
	}
	return ""
}

// allows reports whether one value of a keyword accepts all that another does.
func allows(key string, a, b any) bool {
	x, isNumber := a.(float64)
	y, otherIsNumber := b.(float64)
	switch lower := strings.ToLower(key); {
	case key == "required":
		return includes(listOf(b), listOf(a))
	case key == "type" && slices.Contains(listOf(a), any("number")):
		return b != nil && includes(append(listOf(a), "integer"), listOf(b))
	case key == "type", key == "enum":
		return b != nil && includes(listOf(a), listOf(b))
	case isNumber && otherIsNumber && strings.Contains(lower, "min"):
		return x <= y
	case isNumber && otherIsNumber && strings.Contains(lower, "max"):
		return x >= y
	}
	return reflect.DeepEqual(a, b)
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return slices.Clip(list)
	}
	return []any{value}
}

func includes(all, some []any) bool {
	return !slices.ContainsFunc(some, func(v any) bool {
		return !slices.ContainsFunc(all, func(w any) bool { return reflect.DeepEqual(v, w) })
	})
}
