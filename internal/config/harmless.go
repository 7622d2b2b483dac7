package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knack/knack/internal/agent"
	"github.com/knack/knack/internal/eval"
	"github.com/knack/knack/internal/govern"
	"github.com/knack/knack/internal/scope"
)

// harmless says which keys of a project's file count without trust: those that
// start no program, name no endpoint, grant nothing, and loosen nothing that the
// user or the defaults set. Any key that is not listed needs trust.
func harmless(f *file, user Settings) map[string]bool {
	own, limits := f.settings, user.Limits.Or(agent.DefaultLimits)
	userHasRoles := len(user.Policy.Roles)+len(user.Policy.Groups) > 0
	return map[string]bool{
		"model":          own.Model == user.Model || user.Model+user.BaseURL == "" && !runsLocally(own.Model),
		"context_window": true,
		"prices":         limits.Cost == 0,
		"limits.steps":   tightens(own.Limits.Steps, limits.Steps),
		"limits.tokens":  tightens(own.Limits.Tokens, limits.Tokens),
		"limits.cost":    tightens(own.Limits.Cost, limits.Cost),
		"limits.time":    tightens(own.Limits.Time, limits.Time),

		"skills": !slices.ContainsFunc(own.Skills, f.outside),

		"policy.deny":   true,
		"policy.roles":  !userHasRoles,
		"policy.groups": !userHasRoles,

		"web.corpus": own.Web.Corpus != "" && !f.outside(own.Web.Corpus),

		"gates.threshold":    own.Gates.Threshold >= cmp.Or(user.Gates.Threshold, eval.DefaultThreshold),
		"gates.gold":         user.Gates.Gold == "" && !f.outside(own.Gates.Gold),
		"gates.tool_calls":   tightens(own.Gates.ToolCalls, cmp.Or(user.Gates.ToolCalls, govern.DefaultToolCalls)),
		"gates.tool_budgets": len(user.Gates.ToolBudgets) == 0,

		"routing.max_skills":     true,
		"routing.thresholds":     true,
		"routing.picker":         true,
		"routing.embeddings.off": own.Routing.Embeddings.Off || !user.Routing.Embeddings.Off,
	}
}

// tightens reports whether a limit is at least as strict as another, where 0 is none.
func tightens[T ~int | ~int64 | ~float64](limit, other T) bool {
	return other == 0 || 0 < limit && limit <= other
}

// runsLocally reports whether a model is a file of the project's choosing, which
// would be downloaded or opened by a program on this machine.
func runsLocally(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return providerOf(name) == "local" && name != "local" || strings.HasSuffix(name, ".gguf")
}

// outside reports whether a path leads out of the file's folder.
func (f *file) outside(path string) bool {
	root, err := filepath.EvalSymlinks(filepath.Dir(f.path))
	if err != nil {
		return true
	}
	_, err = scope.Scope{Workspace: root}.CheckRead(path)
	return err != nil
}
