package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/knack/knack/internal/agent"
	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/skill"
)

const (
	// flushDelay is the longest that an event waits to be stored and shown.
	// Pieces of text that arrive within it become one event.
	flushDelay = 50 * time.Millisecond
	// A run whose lease was not renewed for this long lost its process.
	lease = 30 * time.Second
)

// recorder stores a run's events and then passes them on, so that nothing is
// shown that is not on record.
type recorder struct {
	store   *store.Store
	secrets *Redactor
	onEvent func(event.Event)

	flushing sync.Mutex     // orders the flushes, and guards the next four fields
	session  *store.Session // nil once stored
	row      store.Run
	result   Result
	err      error // a failed write; nothing is stored after it

	mu      sync.Mutex
	seq     int
	pending []event.Event
	skills  []*skill.Skill
	timer   *time.Timer
}

func newRecorder(r *Runner, req Request, session store.Session) *recorder {
	id, now := store.NewID(), time.Now().UTC()
	rec := &recorder{
		store: r.Store, secrets: r.Secrets, onEvent: req.OnEvent, session: &session,
		row: store.Run{ID: id, Kind: cmp.Or(req.Kind, Chat), Session: session.ID, Caller: req.Caller.Name, StartedAt: now.UnixMicro()},
		result: Result{
			ID: id, Session: session.ID, Status: event.Running, Request: req.Text, Model: req.Model.Info().Name,
			Workspace: session.Workspace, StartedAt: now, Skills: []event.Skill{}, ToolCalls: []event.Call{},
		},
	}
	rec.mu.Lock()
	// A failure is kept, and stops the loop at its next Flush.
	rec.timer = time.AfterFunc(lease, func() { _ = rec.Flush() })
	rec.mu.Unlock()
	rec.Add(event.Event{Type: event.Started, Run: id, Session: session.ID, Workspace: session.Workspace, Model: rec.result.Model})
	return rec
}

// Add implements agent.Recorder.
func (r *recorder) Add(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(e)
}

func (r *recorder) add(e event.Event) {
	last := len(r.pending) - 1
	if last < 0 {
		r.timer.Reset(flushDelay)
	} else if (e.Type == event.Text || e.Type == event.Reasoning) && r.pending[last].Type == e.Type {
		r.pending[last].Text += e.Text
		return
	}
	r.seq++
	e.Seq, e.Time = r.seq, time.Now().UTC()
	r.pending = append(r.pending, e)
}

func (r *recorder) addSkill(s *skill.Skill, use event.Skill) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skills = append(r.skills, s)
	r.add(event.Event{Type: event.SkillLoaded, Skill: &use})
}

// Flush implements agent.Recorder.
func (r *recorder) Flush() error {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	return r.flush()
}

func (r *recorder) flush() error {
	if r.err != nil || r.result.Status != event.Running {
		return r.err
	}
	r.mu.Lock()
	events, skills := r.pending, r.skills
	r.pending, r.skills = nil, nil
	r.timer.Reset(lease / 3)
	r.mu.Unlock()

	if r.err = r.write(events, skills); r.err != nil {
		return r.err
	}
	if r.onEvent != nil {
		for _, e := range events {
			r.onEvent(e.Shown())
		}
	}
	return nil
}

func (r *recorder) write(events []event.Event, skills []*skill.Skill) error {
	// The run's row can be large, so mere text rewrites it only to renew the lease.
	rowIsStale := time.Until(time.UnixMicro(r.row.AliveUntil)) <= lease*3/4
	rows := make([]store.Event, len(events))
	for i := range events {
		e := &events[i]
		e.Text = r.secrets.Redact(e.Text)
		rowIsStale = r.result.apply(*e) || rowIsStale
		data, err := json.Marshal(e)
		if err != nil {
			return err
		}
		rows[i] = store.Event{Seq: e.Seq, Type: string(e.Type), Data: r.secrets.Redact(string(data))}
	}
	if rowIsStale {
		summary, err := json.Marshal(r.result)
		if err != nil {
			return err
		}
		r.row.Status, r.row.Result = string(r.result.Status), r.secrets.Redact(string(summary))
		r.row.AliveUntil = time.Now().Add(lease).UnixMicro()
	}
	defer func() { r.session = nil }()
	return r.store.Write(func(tx *store.Tx) error {
		var errs []error
		if r.session != nil {
			errs = append(errs, tx.PutSession(*r.session))
		}
		if rowIsStale {
			errs = append(errs, tx.PutRun(r.row))
		}
		for _, s := range skills {
			errs = append(errs, tx.AddRunSkill(r.row.ID, s))
		}
		return cmp.Or(append(errs, tx.AddEvents(r.row.ID, rows))...)
	})
}

// end stores the run's ending.
func (r *recorder) end(ending agent.Ending) (Result, error) {
	r.flushing.Lock()
	defer r.flushing.Unlock()
	defer r.timer.Stop()
	last := event.Event{Type: event.Ended, Status: ending.Status, Usage: &ending.Usage}
	if ending.Err != nil {
		last.Text = ending.Err.Error()
	}
	r.result.Answer = r.secrets.Redact(ending.Answer)
	r.Add(last)
	err := ending.Err
	if failure := r.flush(); failure != nil {
		r.result.Status = event.Failed
		if !errors.Is(err, failure) {
			err = errors.Join(err, failure)
		}
	}
	if err == nil {
		return r.result, nil
	}
	r.result.Error = r.secrets.Redact(err.Error())
	return r.result, redactedError{text: r.result.Error, cause: err}
}
