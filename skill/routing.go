package skill

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	routingFile = "routing.json"
	noSkillKey  = "_none"
)

// readRouting reads a library's example requests.
func (e *entry) readRouting(t tree, name string) {
	const fix = `write {"skill-name": ["a request", ...], "_none": [...]}`
	path := t.path(name)
	file, err := t.readSmall(&e.watch, name, 4*MaxBytes)
	if err != nil {
		e.unsure = true
		e.warn(path, 1, "cannot be read: "+cause(err), "")
		return
	}
	text := file.Text()
	err = json.Unmarshal([]byte(text), &e.routing)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		e.warn(path, lineAt(text, int(syntax.Offset)), "the examples were ignored: "+err.Error(), fix)
	} else if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		e.warn(path, lineAt(text, int(shape.Offset)), fmt.Sprintf("a misplaced %s was ignored", shape.Value), fix)
	}
	for name, requests := range e.routing {
		e.routing[name] = slices.DeleteFunc(requests, func(request string) bool { return strings.TrimSpace(request) == "" })
	}
	e.routingPath = path
}

// addRouting adds the examples of one routing.json to a library that has its skills.
func (l *Library) addRouting(e *entry) {
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(e.routing)) {
		switch requests := e.routing[name]; {
		case name == noSkillKey:
			l.None = append(l.None, requests...)
		case l.Find(name) == nil:
			unknown = append(unknown, name)
			fallthrough // the skill may be one of the registry's
		default:
			l.Examples[name] = append(l.Examples[name], requests...)
		}
	}
	if len(unknown) > 0 {
		(*report)(&l.Problems).warn(e.routingPath, 1,
			fmt.Sprintf("it has examples for %d skills that are not in these folders: %.200s", len(unknown), strings.Join(unknown, ", ")),
			"correct or remove the names, unless those skills are in the registry")
	}
}
