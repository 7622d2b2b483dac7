package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/knack/knack/model"
	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

// Health is what works on this machine.
type Health struct {
	OK     bool          `json:"ok"`
	Checks []HealthCheck `json:"checks"`
}

// HealthCheck is the state of one part.
type HealthCheck struct {
	Name   string `json:"name"`
	Status string `json:"status"` // ok or failed
	Detail string `json:"detail"`
}

// Diagnose tries each part that a run needs. It makes one small request to the model.
func (a *App) Diagnose(ctx context.Context) Health {
	health := Health{OK: true}
	for _, part := range []struct {
		name string
		try  func(context.Context) (string, error)
	}{
		{"data", func(context.Context) (string, error) { return a.DataDir, nil }},
		{"skills", a.trySkills},
		{"routing", a.tryRouting},
		{"sandbox", a.Sandbox.Check},
		{"model", a.tryModel},
	} {
		detail, err := part.try(ctx)
		check := HealthCheck{part.name, "ok", detail}
		if err != nil {
			health.OK, check.Status, check.Detail = false, "failed", a.secrets.Redact(err.Error())
		}
		health.Checks = append(health.Checks, check)
	}
	return health
}

func (a *App) trySkills(ctx context.Context) (string, error) {
	listing, err := a.List(ctx)
	for _, problem := range listing.Problems {
		if problem.Severity == skill.Error {
			return "", errors.New(problem.String())
		}
	}
	return fmt.Sprintf("%d loaded", len(listing.Skills)), err
}

func (a *App) tryRouting(ctx context.Context) (string, error) {
	router, err := a.Router(ctx)
	if err != nil {
		return "", err
	}
	decision, err := router.Route(ctx, route.Request{Text: "Write a report"})
	if !decision.Embeddings {
		return "by words alone: " + decision.Fallback, err
	}
	return "by words and meaning", err
}

func (a *App) tryModel(ctx context.Context) (string, error) {
	_, err := a.Model.Generate(ctx, model.Request{Messages: []model.Message{{Role: model.User, Text: "Say OK."}}, MaxTokens: 16}, nil)
	return a.Model.Info().Name, err
}
