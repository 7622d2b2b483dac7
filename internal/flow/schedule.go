package flow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/flow/spec"
)

// outcome is how a step ended in one round.
type outcome struct {
	step   *spec.Step
	status event.Status
	output any
	err    string
	tools  []any
}

// variable is the step as expressions see it.
func (o outcome) variable() map[string]any {
	return map[string]any{"status": string(o.status), "output": o.output, "error": o.err, "tools": o.tools}
}

// passable reports whether the steps after it may run.
func (o outcome) passable() bool {
	return o.status == event.Completed || o.status == Skipped || o.step.Optional && o.status != Waiting && o.status != event.Interrupted
}

// schedule is one pass over a flow. Only its own goroutine touches it.
type schedule struct {
	*worker
	started        map[*spec.Step]bool
	done, previous map[*spec.Step]outcome
	rounds         map[*spec.Loop]int // those that are over
}

// schedule runs each step once those before it have ended. Steps that are on
// record end at once, which is how a run resumes.
func (w *worker) schedule(ctx context.Context) (status event.Status, outputs string, failure error) {
	s := &schedule{w, map[*spec.Step]bool{}, map[*spec.Step]outcome{}, map[*spec.Step]outcome{}, map[*spec.Loop]int{}}
	ended, running := make(chan outcome), 0
	for status = event.Completed; ; running-- {
		for _, step := range w.flow.Steps {
			if s.ready(step) && !w.halted(ctx) {
				s.started[step], running = true, running+1
				variables, round := s.variables(step, step.Values()...), s.rounds[step.InLoop]+1
				go func() { ended <- w.runStep(ctx, step, round, variables) }()
			}
		}
		if running == 0 {
			break
		}
		switch o := <-ended; {
		case o.passable():
			s.done[o.step] = o
			w.halt(s.loopBack(ctx, o.step))
		case o.status == Waiting && status == event.Completed, o.status == Rejected:
			status = o.status
		}
	}
	switch {
	case status == Rejected:
		return status, "", w.failure
	case w.halted(ctx):
		return event.Failed, "", w.failure
	case status == Waiting:
		return status, "", nil
	}
	return s.outputs(ctx)
}

func (s *schedule) ready(step *spec.Step) bool {
	return !s.started[step] && !slices.ContainsFunc(step.After, func(before *spec.Step) bool { return s.done[before].step == nil })
}

// halt notes a failure, after which nothing more starts. What is under way may finish.
func (w *worker) halt(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil {
		w.failure = err
	}
}

func (w *worker) halted(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure != nil || ctx.Err() != nil
}

// variables returns what some values read, as it is now.
func (s *schedule) variables(step *spec.Step, values ...*spec.Value) map[string]any {
	steps, previous := map[string]any{}, map[string]any{}
	for _, ref := range spec.References(values...) {
		switch ref.Root {
		case "steps":
			steps[ref.Name] = s.done[s.flow.Step(ref.Name)].variable()
		case "previous":
			previous[ref.Name] = s.previous[s.flow.Step(ref.Name)].variable()
		}
	}
	return map[string]any{"inputs": s.inputs, "steps": steps, "previous": previous, "round": s.rounds[step.InLoop] + 1}
}

// loopBack starts the next round if a step ends a loop whose condition holds. The
// condition reads only what is on record, so a resumed run decides the same.
func (s *schedule) loopBack(ctx context.Context, step *spec.Step) error {
	loop := step.InLoop
	if loop == nil || loop.Last != step || s.rounds[loop]+1 == loop.Rounds || s.done[step].status == Skipped {
		return nil
	}
	again, err := step.While.Holds(ctx, s.variables(step, step.While))
	if again {
		s.rounds[loop]++
		for _, member := range loop.Steps {
			s.previous[member] = s.done[member]
			delete(s.done, member)
			delete(s.started, member)
		}
	}
	return err
}

func (s *schedule) outputs(ctx context.Context) (event.Status, string, error) {
	all := map[string]any{}
	for step, o := range s.done {
		all[step.ID] = o.output
	}
	var outputs any = all
	var err error
	if s.flow.Outputs != nil {
		outputs, err = s.flow.Outputs.Eval(ctx, s.variables(&spec.Step{}, s.flow.Outputs))
	}
	text, unfit := spec.ToJSON(outputs)
	if err := errors.Join(err, unfit); err != nil {
		return event.Failed, "", fmt.Errorf("the outputs: %w", err)
	}
	return event.Completed, string(text), nil
}

// runStep runs a step in one round: not at all, once, or once for each item.
func (w *worker) runStep(ctx context.Context, step *spec.Step, round int, variables map[string]any) outcome {
	key := step.ID
	if round > 1 {
		key = fmt.Sprintf("%s#%d", step.ID, round)
	}
	if wanted, err := step.If.Holds(ctx, variables); !wanted {
		return w.invoke(ctx, step, key, func(in *Invocation) error {
			in.Status = Skipped
			return err
		})
	}
	if step.ForEach == nil {
		return w.invoke(ctx, step, key, w.work(ctx, step, round, variables))
	}
	// The list is stored, since one made from a map could come out in another order when the run resumes.
	listed := w.invoke(ctx, step, key+itemList, func(in *Invocation) error {
		items, err := itemsOf(ctx, step, variables)
		if err == nil {
			in.Output, err = w.encode(items)
		}
		return err
	})
	if listed.status != event.Completed {
		return listed
	}
	items, _ := listed.output.([]any)
	outcomes := make([]outcome, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		own := maps.Clone(variables)
		own["item"] = item
		all.Go(func() {
			outcomes[i] = w.invoke(ctx, step, fmt.Sprintf("%s[%d]", key, i+1), w.work(ctx, step, round, own))
		})
	}
	all.Wait()
	return gather(step, outcomes)
}

func itemsOf(ctx context.Context, step *spec.Step, variables map[string]any) ([]any, error) {
	value, err := step.ForEach.Eval(ctx, variables)
	items, isList := value.([]any)
	switch {
	case err != nil:
		return nil, err
	case !isList:
		return nil, fmt.Errorf("for_each must give a list, and gave %.80s", spec.JSON(value))
	case len(items) > step.MaxItems:
		return nil, fmt.Errorf("for_each gave %d items, and max_items is %d", len(items), step.MaxItems)
	}
	return items, nil
}

// gather joins the items' outcomes. An optional item that failed has the output null.
func gather(step *spec.Step, outcomes []outcome) outcome {
	whole, outputs := outcome{step: step, status: event.Completed}, make([]any, len(outcomes))
	for i, o := range outcomes {
		outputs[i], whole.tools = o.output, append(whole.tools, o.tools...)
		if o.status != event.Completed && (whole.passable() || o.status == Rejected && !step.Optional) {
			whole.status, whole.err = o.status, o.err
		}
	}
	whole.output = outputs
	return whole
}
