package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knack/knack/internal/textfile"
)

const marketplaceFile = ".claude-plugin/marketplace.json"

// plugin is an entry of a marketplace, or a plugin's own manifest.
type plugin struct {
	Name   string
	Source json.RawMessage // a path, or a remote
	Skills any             // a path or several
}

// remote is a plugin that lives outside its marketplace.
type remote struct{ Source, Repo, URL, Path, Ref, SHA, SHA256 string }

// readManifest reports whether a file exists, and decodes it.
func readManifest(dir, name string, into any) (bool, error) {
	data, err := fs.ReadFile(os.DirFS(dir), name)
	if err != nil {
		return false, nil // the tree is then read as plain folders
	}
	if err := json.Unmarshal(textfile.Decode(data), into); err != nil {
		return true, fmt.Errorf("%s: %w", name, err)
	}
	return true, nil
}

// readTree takes the skills of a marketplace, a plugin, or any folder.
func (h *haul) readTree(ctx context.Context, dir string) error {
	var marketplace struct {
		Plugins  []plugin
		Metadata struct{ PluginRoot string }
	}
	found, err := readManifest(dir, marketplaceFile, &marketplace)
	wanted := h.source.Plugin
	switch {
	case err != nil:
		return err
	case wanted != "" && !slices.ContainsFunc(marketplace.Plugins, func(p plugin) bool { return p.Name == wanted }):
		return fmt.Errorf("no %s in it lists the plugin %q", marketplaceFile, wanted)
	case !found:
		return h.readPlugin(dir, nil)
	}
	for _, p := range marketplace.Plugins {
		var local string
		switch {
		case wanted != "" && p.Name != wanted:
		case json.Unmarshal(p.Source, &local) == nil:
			if !strings.HasPrefix(local, ".") {
				local = filepath.Join(marketplace.Metadata.PluginRoot, local)
			}
			err = h.readPluginIn(dir, local, p)
		case wanted == "":
			h.refusals = append(h.refusals, refused(p.Name, "this plugin lives elsewhere: ask for it with --plugin %s", p.Name))
		default:
			err = h.readRemote(ctx, p)
		}
		if err != nil {
			return fmt.Errorf("the plugin %s: %w", p.Name, err)
		}
	}
	return nil
}

func (h *haul) readPluginIn(dir, inner string, p plugin) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(filepath.Clean(inner)); err != nil {
		return err
	}
	return h.readPlugin(filepath.Join(dir, inner), &p)
}

// readPlugin takes a plugin's skills, and none of its hooks or servers. A folder
// with no manifest is searched whole, with the places where clients keep skills.
func (h *haul) readPlugin(dir string, listed *plugin) error {
	var own plugin
	isPlugin := listed != nil
	for _, name := range []string{"plugin.json", ".claude-plugin/plugin.json"} {
		found, err := readManifest(dir, name, &own)
		if err != nil {
			return err
		}
		isPlugin = isPlugin || found
	}
	switch {
	case listed != nil && listed.Skills != nil:
		return h.readSkills(dir, pathsOf(listed.Skills)...)
	case isPlugin && !exists(filepath.Join(dir, "SKILL.md")):
		return h.readSkills(dir, append(pathsOf(own.Skills), "skills")...)
	}
	return h.readSkills(dir, ".", ".agents/skills", ".claude/skills")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func pathsOf(value any) (paths []string) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if path, ok := item.(string); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

func (h *haul) readRemote(ctx context.Context, p plugin) error {
	var r remote
	if err := json.Unmarshal(p.Source, &r); err != nil {
		return err
	}
	if r.Source == "github" {
		r.URL = "https://github.com/" + r.Repo + ".git"
	}
	var dir string
	var err error
	switch {
	case !slices.Contains([]string{"github", "url", "git-subdir", "archive"}, r.Source):
		err = fmt.Errorf("its source is of the kind %q; knack reads only git repositories and archives, and runs nothing", r.Source)
	case !h.source.isPath() && !strings.HasPrefix(r.URL, "https://"):
		err = errors.New("a marketplace from elsewhere may name only https sources")
	case r.Source == "archive":
		if dir, _, err = h.download(ctx, r.URL, r.SHA256); err == nil {
			dir, err = h.unpack(dir, p.Name, unpackLimits)
		}
	default:
		dir, err = h.tree(ctx, &Source{Kind: fromGit, Location: r.URL, Ref: r.Ref, Commit: r.SHA})
	}
	if err != nil {
		return err
	}
	return h.readPluginIn(dir, r.Path, p)
}
