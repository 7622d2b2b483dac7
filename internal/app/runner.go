package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/run"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/tool/files"
	"github.com/knack/knack/internal/tool/mcp"
	"github.com/knack/knack/internal/tool/report"
	"github.com/knack/knack/internal/tool/shell"
	"github.com/knack/knack/internal/tool/web"
	"github.com/knack/knack/tool"
)

// Runner returns what runs requests. The first call connects to the MCP servers.
func (a *App) Runner(ctx context.Context) (*run.Runner, error) {
	a.starting.Lock()
	defer a.starting.Unlock()
	if a.runner != nil {
		return a.runner, nil
	}
	if err := a.Settings.Web.Validate(); err != nil {
		return nil, err
	}
	privileged := slices.Concat(a.hostTools, a.connect(ctx))
	for _, warning := range a.Policy.Unmatched(toolNames(privileged)) {
		fmt.Fprintln(a.progress, warning)
	}
	var err error
	a.runner, err = run.New(run.Config{
		Store: a.Store, Registry: a.Registry, Policy: a.Policy, Model: a.Model, OpenModel: a.OpenModel,
		Prices: a.Settings.Prices, Limits: a.Settings.Limits,
		Tools:  slices.Concat(files.Tools(), []tool.Tool{shell.Tool(a.Sandbox)}, web.Tools(a.Settings.Web), []tool.Tool{report.Tool()}, privileged),
		Places: a.places(), Secrets: &a.secrets, Remember: a.remember,
	})
	return a.runner, err
}

// connect returns the tools of the MCP servers that answer.
func (a *App) connect(ctx context.Context) []tool.Tool {
	clients, problems := mcp.Connect(ctx, a.Settings.MCP)
	a.closeLater(func() error { clients.Close(); return nil })
	a.secrets.Add(clients.Secrets()...)
	for _, problem := range problems {
		fmt.Fprintln(a.progress, a.secrets.Redact(problem.Error()))
	}
	return clients.Tools()
}

func (a *App) places() run.Places {
	protected := append([]string{config.FileName}, projectFolders...)
	if dir, err := config.UserDir(); err == nil {
		protected = append(protected, dir)
	}
	return run.Places{
		Data: a.DataDir, Cache: a.CacheDir, Protected: append(protected, a.Settings.Files...),
		Enforceable: func(s scope.Scope) error { return a.Sandbox.CheckScope(context.Background(), s) },
	}
}

func toolNames(tools []tool.Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}
