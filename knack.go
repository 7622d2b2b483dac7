// Package knack is an agent harness built around skills. It routes a request to
// the right skill, runs it inside enforced limits, and records what happened.
//
//	k, err := knack.Open(ctx, knack.Options{Skills: []string{"skills"}})
//	...
//	defer k.Close()
//	result, err := k.Run(ctx, knack.Request{Text: "Publish a report on NVIDIA"})
package knack

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/run"
	"github.com/knack/knack/model"
	"github.com/knack/knack/route"
	"github.com/knack/knack/tool"
)

// Options configure a harness. All are optional. They win over the KNACK_
// environment variables, which win over SettingsFile.
type Options struct {
	// Skills are folders of skills. The default is those of skills,
	// .agents/skills and .claude/skills that exist, else the bundled skills.
	Skills []string
	// Data is the folder for the registry, runs and workspaces. The default is
	// the user's data directory.
	Data string

	// Model answers requests. If it is nil, ModelName (PROVIDER/NAME) and BaseURL
	// choose one; if those are empty, the provider whose key is set, else a local model.
	Model     model.Model
	ModelName string
	BaseURL   string

	// Tools are the host's own. They are privileged: nothing can call one until
	// it is in DefaultTools or Grants.
	Tools []tool.Tool
	// DefaultTools names what the agent has, besides the built-in tools, with no
	// skill or with one that declares no permissions.
	DefaultTools []string
	// Grants gives privileged permissions to skills, by the skill's name. A skill
	// that declares its permissions must declare these too.
	Grants map[string][]string

	Limits Limits
	// SettingsFile is a knack.yaml, for everything that has no field here. No
	// other settings file is read.
	SettingsFile string
	// Progress is told of downloads, indexing and MCP servers that fail.
	Progress io.Writer
}

// Harness runs requests. It is safe for concurrent use.
type Harness struct {
	app    *app.App
	runner *run.Runner
}

func init() { app.Of = func(harness any) *app.App { return harness.(*Harness).app } }

// Open returns a harness, which the caller must close.
func Open(ctx context.Context, options Options) (*Harness, error) {
	settings, err := config.LoadFile(options.SettingsFile)
	if err != nil {
		return nil, err
	}
	options.applyTo(&settings)
	a, err := app.Open(ctx, app.Options{
		Settings: settings, Model: options.Model, Tools: options.Tools, Progress: options.Progress,
	})
	if err != nil {
		return nil, err
	}
	runner, err := a.Runner(ctx)
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return &Harness{app: a, runner: runner}, nil
}

func (o Options) applyTo(settings *config.Settings) {
	if len(o.Skills) > 0 {
		settings.Skills = o.Skills
	}
	settings.Data = cmp.Or(o.Data, settings.Data)
	settings.UseModel(o.ModelName, o.BaseURL)
	settings.Limits = o.Limits.Or(settings.Limits)
	settings.Policy.Defaults = append(settings.Policy.Defaults, o.DefaultTools...)
	if settings.Policy.Grants == nil {
		settings.Policy.Grants = map[string]policy.List{}
	}
	for name, granted := range o.Grants {
		settings.Policy.Grants[name] = append(settings.Policy.Grants[name], granted...)
	}
}

// Close stops the models and servers that the harness started, and closes its data.
func (h *Harness) Close() error { return h.app.Close() }

// Request is one turn of a conversation. Only Text is needed.
type Request struct {
	// Text is the user's words. A leading /name or $name binds that skill.
	Text string
	// Skill binds a skill, as name or name@version, instead of routing.
	Skill string
	// Session continues the conversation with this id, or begins one.
	Session string
	// Workspace is the folder to work in. The default is the conversation's own.
	Workspace string
	// Files are put in the workspace first.
	Files []File
	// Caller is who asks. Sessions belong to their caller, and the policy's roles
	// and groups limit what the caller may use.
	Caller Caller
	// Filter narrows the skills that the request can be routed to.
	Filter route.Filter
	// Limits replace the harness's, field by field.
	Limits Limits
	// OnEvent receives each event once it is stored, one at a time. The run waits for it.
	OnEvent func(Event)
}

// Run answers a request. The error is nil only if the run completed. Once a run
// has begun, its Result has an ID and says how it ended, whatever the error.
func (h *Harness) Run(ctx context.Context, req Request) (Result, error) {
	return h.runner.Run(ctx, run.Request{
		Text: req.Text, Skill: req.Skill, Session: req.Session, Workspace: req.Workspace, Files: req.Files,
		Caller: req.Caller, Filter: req.Filter, Limits: req.Limits, OnEvent: req.OnEvent,
	})
}

// List returns the skills that requests are routed to, and the problems in their files.
func (h *Harness) List(ctx context.Context) (Listing, error) { return h.app.List(ctx) }

// Record returns a stored run with its events.
func (h *Harness) Record(ctx context.Context, runID string) (Record, error) {
	return h.app.RunRecord(ctx, runID)
}
