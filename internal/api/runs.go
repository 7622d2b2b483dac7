package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/knack/knack/internal/access"
	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/run"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/store"
)

// Events are streamed from the record, so that any replica can serve any run. It is read this often.
const eventPoll = 100 * time.Millisecond

type upload struct {
	Name    string `json:"name"`
	Content []byte `json:"content" doc:"Base64"`
}

type runRequest struct {
	Request    string   `json:"request"`
	Skill      string   `json:"skill,omitempty"      doc:"Bind this name or name@version"`
	Session    string   `json:"session,omitempty"    doc:"Continue this conversation, or begin one with this id"`
	Files      []upload `json:"files,omitempty"      maxItems:"100"`
	Background bool     `json:"background,omitempty" doc:"Answer as soon as the run has begun"`
}

type startRun struct {
	Key  string `header:"Idempotency-Key" maxLength:"200"`
	Body runRequest
}

type runsQuery struct {
	Session string `query:"session" doc:"Only the turns of this conversation"`
	Before  string `query:"before"  doc:"The next of the page before"`
	Limit   int    `query:"limit"   default:"100" minimum:"1" maximum:"1000"`
}

type runPath struct {
	ID string `path:"id"`
}

type runFilePath struct {
	ID   string `path:"id"`
	Path string `query:"path" required:"true"`
}

type eventsQuery struct {
	ID    string `path:"id"`
	After int    `header:"Last-Event-ID"`
}

func (s *Server) addRunRoutes() {
	handle(s, access.User, "POST /runs", "Run a request", s.startRun)
	handle(s, access.User, "GET /runs", "List your runs, newest first", func(ctx context.Context, in *runsQuery) (*reply[app.RunPage], error) {
		query := store.RunQuery{Caller: callerOf(ctx).Name, Session: in.Session, Before: in.Before, Limit: in.Limit}
		if access.Has(callerOf(ctx), access.Admin) {
			query.Caller = ""
		}
		return ok(s.app.Runs(ctx, query))
	})
	handle(s, access.User, "GET /runs/{id}", "Get a run", func(ctx context.Context, in *runPath) (*reply[run.Result], error) {
		return ok(s.ownRun(ctx, in.ID))
	})
	handle(s, access.User, "GET /runs/{id}/events", "Stream a run's events", s.streamEvents)
	handle(s, access.User, "GET /runs/{id}/file", "Download a file of a run's workspace, or a flow's artifact", s.runFile)
}

// ownRun returns a run to its caller or an admin. To anyone else it does not exist.
func (s *Server) ownRun(ctx context.Context, id string) (run.Result, error) {
	row, err := s.app.Store.Run(ctx, id)
	if caller := callerOf(ctx); err == nil && row.Caller != caller.Name && !access.Has(caller, access.Admin) {
		err = fmt.Errorf("run %s: %w", id, store.ErrNotFound)
	}
	if err != nil {
		return run.Result{}, err
	}
	return run.ResultOf(row)
}

// startRun runs apart from its request, so that a client that loses its connection can ask again with the same key.
func (s *Server) startRun(ctx context.Context, in *startRun) (*reply[run.Result], error) {
	req := run.Request{Text: in.Body.Request, Skill: in.Body.Skill, Session: in.Body.Session, Caller: callerOf(ctx)}
	for _, file := range in.Body.Files {
		req.Files = append(req.Files, run.File{Name: file.Name, Content: bytes.NewReader(file.Content)})
	}
	ended := make(chan struct{})
	id, repeated, err := s.once(ctx, in.Key, in.Body, func() (string, error) { return s.launch(req, ended) })
	if err != nil {
		return nil, err
	}
	if !repeated && !in.Body.Background {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
	return ok(s.ownRun(context.WithoutCancel(ctx), id))
}

// launch returns a run's id once it is on record, and closes ended when it is over.
func (s *Server) launch(req run.Request, ended chan struct{}) (string, error) {
	end, err := s.limits.begin(req.Caller.Name)
	if err != nil {
		return "", err
	}
	began := make(chan string, 1)
	req.OnEvent = func(e event.Event) {
		if e.Type == event.Started {
			began <- e.Run
		}
	}
	var failure error
	s.running.Go(func() {
		defer close(ended)
		defer close(began)
		defer end()
		_, failure = s.runner.Run(s.life, req)
	})
	if id, recorded := <-began; recorded {
		return id, nil
	}
	return "", failure
}

func (s *Server) streamEvents(ctx context.Context, in *eventsQuery) (*huma.StreamResponse, error) {
	if _, err := s.ownRun(ctx, in.ID); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		_, w := humago.Unwrap(response)
		startEvents(w)
		for after, more := in.After, true; more; {
			if after, more = s.sendNewEvents(ctx, w, in.ID, after); more {
				select {
				case <-time.After(eventPoll):
				case <-ctx.Done():
					return
				}
			}
		}
	}}, nil
}

// sendNewEvents reads the status first, so that a run which has ended has all its events sent.
func (s *Server) sendNewEvents(ctx context.Context, w http.ResponseWriter, id string, after int) (last int, more bool) {
	result, err := s.ownRun(ctx, id)
	events, unread := run.Events(ctx, s.app.Store, id, after)
	for _, e := range events {
		if sendEvent(w, fmt.Sprintf("id: %d\nevent: %s\n", e.Seq, e.Type), e.Shown()) != nil {
			return after, false
		}
		after = e.Seq
	}
	return after, err == nil && unread == nil && result.Status == event.Running
}

func (s *Server) runFile(ctx context.Context, in *runFilePath) (*download, error) {
	result, err := s.ownRun(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	artifacts, err := s.app.Store.Artifacts(ctx, in.ID)
	for _, artifact := range artifacts {
		if artifact.Path == in.Path {
			return fileOf(artifact.Data, nil)
		}
	}
	// A run from the command line may have worked in any folder, which is not for a server to hand out.
	data, _ := filepath.EvalSymlinks(s.app.DataDir)
	if workspace, _ := filepath.EvalSymlinks(result.Workspace); err == nil && filepath.Dir(workspace) == filepath.Join(data, "workspaces") {
		if content, err := (scope.Scope{Workspace: workspace}).ReadFile(in.Path); err == nil {
			return fileOf(content, nil)
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("the file %s: %w", in.Path, store.ErrNotFound))
}
