package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/knack/knack/internal/access"
	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/flow"
	"github.com/knack/knack/internal/flow/spec"
	"github.com/knack/knack/internal/store"
)

type flowEntry struct {
	ID          string       `json:"id"`
	Version     string       `json:"version"`
	Description string       `json:"description"`
	Inputs      []spec.Input `json:"inputs"`
}

type flowList struct {
	Flows []flowEntry `json:"flows"`
}

type flowRequest struct {
	Flow   string                     `json:"flow"`
	Preset string                     `json:"preset,omitempty"`
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
}

type startFlow struct {
	Key  string `header:"Idempotency-Key" maxLength:"200"`
	Body flowRequest
}

type flowDecision struct {
	Approved bool   `json:"approved"`
	Step     string `json:"step,omitempty" doc:"The key of the step, if several wait"`
	Comment  string `json:"comment,omitempty"`
}

type decideFlow struct {
	ID   string `path:"id"`
	Body flowDecision
}

type resumeFlow struct {
	ID   string `path:"id"`
	From string `query:"from" doc:"Run this step again, with all after it"`
}

func (s *Server) addFlowRoutes() {
	handle(s, access.Viewer, "GET /flows", "List flows", func(ctx context.Context, _ *struct{}) (*reply[flowList], error) {
		list := flowList{[]flowEntry{}}
		for _, f := range knownFlows() {
			if s.mayRun(ctx, f) {
				list.Flows = append(list.Flows, flowEntry{f.ID, f.Version, f.Description, f.Inputs})
			}
		}
		return ok(list, nil)
	})
	handle(s, access.User, "POST /flow-runs", "Start a flow", s.startFlow)
	handle(s, access.User, "GET /flow-runs/{id}", "Get a flow run with its steps", func(ctx context.Context, in *runPath) (*reply[flow.View], error) {
		return s.onOwnFlow(ctx, in.ID, func() error { return nil })
	})
	handle(s, access.User, "POST /flow-runs/{id}/decision", "Answer a waiting step", func(ctx context.Context, in *decideFlow) (*reply[flow.View], error) {
		return s.onOwnFlow(ctx, in.ID, func() error {
			decision := store.Act{By: callerOf(ctx).Name, At: time.Now().UTC(), Reason: in.Body.Comment}
			if err := s.flows.Decide(in.ID, in.Body.Step, in.Body.Approved, decision); err != nil {
				return err
			}
			return s.flows.Enqueue(context.WithoutCancel(ctx), in.ID)
		})
	})
	handle(s, access.User, "POST /flow-runs/{id}/resume", "Go on with a run that failed, or retry it from a step", func(ctx context.Context, in *resumeFlow) (*reply[flow.View], error) {
		return s.onOwnFlow(ctx, in.ID, func() error {
			if in.From != "" {
				if err := s.flows.Retry(ctx, in.ID, in.From); err != nil {
					return err
				}
			}
			return s.flows.Enqueue(context.WithoutCancel(ctx), in.ID)
		})
	})
	handle(s, access.User, "POST /flow-runs/{id}/cancel", "Cancel a flow run", func(ctx context.Context, in *runPath) (*reply[flow.View], error) {
		return s.onOwnFlow(ctx, in.ID, func() error { return s.flows.Cancel(in.ID, callerOf(ctx).Name) })
	})
}

// knownFlows returns those that a caller may name. A caller never names a file.
func knownFlows() []*spec.Flow {
	known, _ := app.KnownFlows() // `knack flow list` reports the unreadable ones
	return known
}

// mayRun reports whether a flow is sound, and the caller may use its skills.
func (s *Server) mayRun(ctx context.Context, f *spec.Flow) bool {
	_, _, err := s.flows.Check(ctx, f, callerOf(ctx))
	return err == nil
}

func (s *Server) onOwnFlow(ctx context.Context, id string, change func() error) (*reply[flow.View], error) {
	if _, err := s.ownRun(ctx, id); err != nil {
		return nil, err
	}
	if err := change(); err != nil {
		return nil, err
	}
	return ok(flow.Show(ctx, s.app.Store, id))
}

func (s *Server) startFlow(ctx context.Context, in *startFlow) (*reply[flow.View], error) {
	known := knownFlows()
	at := slices.IndexFunc(known, func(f *spec.Flow) bool { return f.ID == in.Body.Flow && s.mayRun(ctx, f) })
	if at < 0 {
		return nil, fmt.Errorf("the flow %s: %w", in.Body.Flow, store.ErrNotFound)
	}
	req := flow.Request{Flow: known[at], Preset: in.Body.Preset, Inputs: map[string]any{}, Caller: callerOf(ctx), Queue: true}
	for name, value := range in.Body.Inputs {
		req.Inputs[name], _ = spec.FromJSON(value) // it has been decoded once
	}
	if _, err := req.Flow.Bind(req.Preset, req.Inputs); err != nil {
		return nil, huma.Error400BadRequest(err.Error())
	}
	id, _, err := s.once(ctx, in.Key, in.Body, func() (string, error) {
		id, _, err := s.flows.Start(ctx, req)
		if err != nil {
			return "", err
		}
		return id, nil
	})
	if err != nil {
		return nil, err
	}
	return ok(flow.Show(ctx, s.app.Store, id))
}
