package app

import "github.com/knack/knack/internal/govern"

// Governor returns what changes the registry.
func (a *App) Governor() *govern.Governor {
	return &govern.Governor{
		Store: a.Store, Registry: a.Registry, Policy: a.Policy, Settings: a.Settings.Gates, Model: a.Settings.Model,
		CacheDir: a.CacheDir, Evaluator: a.Evaluator, FlowsUsing: a.flowsUsing,
	}
}
