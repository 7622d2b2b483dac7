package app

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/eval"
	"github.com/knack/knack/internal/govern"
)

// Evaluator returns what runs evaluations.
func (a *App) Evaluator(ctx context.Context) (*eval.Evaluator, error) {
	runner, err := a.Runner(ctx)
	if err != nil {
		return nil, err
	}
	// Where things are kept, and what they cost, changes no trial. The model is recorded apart.
	settings := a.Settings
	settings.Model, settings.Data, settings.Skills, settings.Files, settings.Prices = "", "", nil, nil, nil
	settings.Gates, settings.Database, settings.Server = govern.Settings{}, "", config.Server{}
	return &eval.Evaluator{
		Runner: runner, Sandbox: a.Sandbox, OpenModel: a.OpenModel, Settings: []any{settings, toolNames(runner.Tools)},
	}, nil
}

// EvalReport returns a stored evaluation.
func (a *App) EvalReport(ctx context.Context, id string) (*eval.Report, error) {
	data, err := a.Store.EvalReport(ctx, id)
	if err != nil {
		return nil, err
	}
	var report eval.Report
	if err := json.Unmarshal([]byte(data), &report); err != nil {
		return nil, fmt.Errorf("the record of eval %s is damaged: %w", id, err)
	}
	return &report, nil
}
