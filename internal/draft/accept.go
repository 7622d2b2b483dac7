package draft

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/yamlfile"
)

// Accept adds a skill's example requests to the routing.json of a library folder.
func Accept(folder, name string, requests []string) error {
	const file = "routing.json"
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return err
	}
	var examples map[string][]string
	place := scope.Scope{Workspace: folder}
	data, err := place.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := yamlfile.Decode(filepath.Join(folder, file), data, &examples); err != nil {
		return err
	}
	if examples == nil {
		examples = map[string][]string{}
	}
	examples[name] = append(examples[name], distinct(requests, examples[name])...)
	if data, err = json.MarshalIndent(examples, "", "  "); err != nil {
		return err
	}
	return place.WriteFile(file, append(data, '\n'))
}
