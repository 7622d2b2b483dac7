package lint

import (
	"net/url"
	"path/filepath"
	"strings"
)

type object = map[string]any

// SARIF returns findings as a SARIF 2.1.0 log, for encoding/json. Paths under
// the folder base are made relative to it, as code-scanning services expect.
func SARIF(findings []Finding, base string) any {
	rules := []object{}
	for _, r := range Rules() {
		rules = append(rules, object{
			"id":                   r.ID,
			"shortDescription":     object{"text": r.Summary},
			"defaultConfiguration": object{"level": r.Severity},
		})
	}
	results := []object{}
	for _, f := range findings {
		results = append(results, object{
			"ruleId":  f.Rule,
			"level":   f.Severity,
			"message": object{"text": strings.TrimSuffix(f.Message+"; "+f.Fix, "; ")},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": fileURI(f.Path, base)},
				"region":           object{"startLine": max(f.Line, 1)},
			}}},
		})
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs":    []object{{"tool": object{"driver": object{"name": "knack", "rules": rules}}, "results": results}},
	}
}

func fileURI(path, base string) string {
	if rel, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(rel) {
		path = rel
	}
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
