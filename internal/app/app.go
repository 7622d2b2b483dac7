// Package app wires knack's parts together from settings. The library, the
// command line and the server all work through an [App].
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/provider"
	"github.com/knack/knack/internal/registry"
	"github.com/knack/knack/internal/run"
	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/internal/tool/web"
	"github.com/knack/knack/model"
	"github.com/knack/knack/route"
	"github.com/knack/knack/tool"
)

// projectFolders hold a project's skills when the settings name no folder.
var projectFolders = []string{"skills", filepath.Join(".agents", "skills"), filepath.Join(".claude", "skills")}

// Options say how to open an App.
type Options struct {
	Settings config.Settings
	// Personal adds the skills under the user's home folder to the project's.
	Personal bool
	// Otherwise holds skills to read if there are no others.
	Otherwise []string
	Model     model.Model // in place of the one in the settings
	Tools     []tool.Tool // the host's own
	// Remember stores a person's answer of "always". It may be nil.
	Remember func(skill string, rules []string) error
	Progress io.Writer // told of downloads, indexing and servers that fail; may be nil
}

// App is an open knack. It is safe for concurrent use.
type App struct {
	Settings config.Settings
	DataDir  string
	CacheDir string
	Store    *store.Store
	Registry *registry.Registry
	Policy   *policy.Policy
	Sandbox  *sandbox.Sandbox
	Model    model.Model

	hostTools []tool.Tool
	remember  func(skill string, rules []string) error
	progress  io.Writer
	secrets   run.Redactor

	starting sync.Mutex
	runner   *run.Runner

	opening sync.Mutex
	models  map[string]model.Model

	mu      sync.Mutex
	closers []func() error
}

// Open opens the data folder. Models, indexes and MCP servers start at first use.
func Open(ctx context.Context, options Options) (a *App, err error) {
	settings := options.Settings
	a = &App{
		Settings: settings, Model: options.Model, Sandbox: sandbox.New(settings.Sandbox),
		models:    map[string]model.Model{},
		hostTools: options.Tools, remember: options.Remember, progress: cmp.Or[io.Writer](options.Progress, io.Discard),
	}
	for _, name := range slices.Concat(provider.KeyVariables, web.KeyVariables, []string{settings.Routing.Embeddings.KeyEnv}) {
		a.secrets.Add(os.Getenv(name))
	}
	folders, err := SkillFolders(settings.Skills, options.Personal)
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 {
		folders = options.Otherwise
	}
	if a.DataDir, err = settings.DataDir(); err != nil {
		return nil, err
	}
	if a.CacheDir, err = config.CacheDir(); err != nil {
		return nil, err
	}
	if a.Policy, err = policy.New(settings.Policy); err != nil {
		return nil, err
	}
	if a.Model == nil {
		if a.Model, err = a.OpenModel(settings.Model); err != nil {
			return nil, err
		}
	}
	// From here on, the base URL belongs to this model's provider alone.
	a.Settings.Model = a.Model.Info().Name
	picker := a.Model
	if name := settings.Routing.PickerModel; name != "" {
		if picker, err = a.OpenModel(name); err != nil {
			return nil, err
		}
	}
	if settings.Database != "" {
		a.Store, err = store.OpenPostgres(ctx, settings.Database)
	} else {
		a.Store, err = store.Open(ctx, a.DataDir)
	}
	if err != nil {
		return nil, err
	}
	a.closeLater(a.Store.Close)
	a.Registry = registry.New(a.Store, folders, route.Options{
		Settings: settings.Routing, CacheDir: a.CacheDir, Progress: a.progress, Model: picker,
	})
	return a, nil
}

// OpenModel opens a model by PROVIDER/NAME. It is closed with the App.
func (a *App) OpenModel(name string) (model.Model, error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	if opened, ok := a.models[name]; ok {
		return opened, nil
	}
	settings := a.Settings
	settings.UseModel(name, "")
	opened, err := provider.Open(provider.Options{
		Name: name, BaseURL: settings.BaseURL, ContextWindow: settings.ContextWindow,
		CacheDir: a.CacheDir, Progress: a.progress,
	})
	if err != nil {
		return nil, err
	}
	if closer, ok := opened.(io.Closer); ok {
		a.closeLater(closer.Close)
	}
	a.models[name], a.models[opened.Info().Name] = opened, opened
	return opened, nil
}

// Router returns the router for the library as it is now.
func (a *App) Router(ctx context.Context) (*route.Router, error) {
	snapshot, err := a.Registry.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Router(ctx)
}

func (a *App) closeLater(closer func() error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closers = append(a.closers, closer)
}

// Close stops what the App started.
func (a *App) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var errs []error
	for _, closer := range slices.Backward(a.closers) {
		errs = append(errs, closer())
	}
	a.closers = nil
	return errors.Join(errs...)
}

// SkillFolders returns the named folders, which must exist, or else the usual ones that do.
func SkillFolders(named []string, personal bool) ([]string, error) {
	for _, folder := range named {
		if _, err := os.Stat(folder); err != nil {
			return nil, fmt.Errorf("skills folder: %w", err)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	folders := slices.Clone(projectFolders)
	if home, err := os.UserHomeDir(); err == nil && personal {
		folders = append(folders, filepath.Join(home, ".agents", "skills"), filepath.Join(home, ".claude", "skills"))
	}
	return slices.DeleteFunc(folders, func(folder string) bool {
		_, err := os.Stat(folder)
		return errors.Is(err, fs.ErrNotExist)
	}), nil
}

// Of returns the App of a *knack.Harness. The root package sets it, so that the
// server package can reach what hosts cannot.
var Of func(harness any) *App
