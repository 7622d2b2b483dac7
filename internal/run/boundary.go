package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/knack/knack/internal/agent"
	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/store"
)

const (
	// maxToolOutput is the most bytes of one result that the model is shown.
	maxToolOutput = 32 << 10
	spillFolder   = "tool-output"
	// maxHostsTried bounds what one command can add to the record.
	maxHostsTried = 100
)

// Admit implements agent.Boundary. Every tool call passes through here.
func (t *turn) Admit(ctx context.Context, call *event.Call, arguments json.RawMessage) context.Context {
	allowed := t.place
	allowed.Skills, allowed.Secrets = map[string]string{}, map[string]string{}
	for _, a := range t.active {
		allowed.Skills[a.skill.Name] = a.dir
	}
	decision := t.boundary.Check(scope.With(ctx, allowed), call.Tool, arguments)
	call.Allowed, call.Asked, call.Reason, call.Setting = decision.Allowed, decision.Asked, decision.Reason, decision.Setting
	allowed.Hosts, allowed.Readable, allowed.ForProgram = decision.Hosts, decision.Readable, t.req.direct
	call.Effects = decision.Allowed && (len(decision.Hosts) > 0 || policy.Rule{Tool: call.Tool}.Privileged())
	for _, name := range decision.Secrets {
		if value, ok := os.LookupEnv(name); ok {
			allowed.Secrets[name] = value
			t.runner.Secrets.Add(value)
		} else {
			t.notify("the secret %s is granted, but no such environment variable is set", name)
		}
	}
	allowed.AdmitHost = t.hostAdmitter(ctx, call.ID)
	return scope.With(ctx, allowed)
}

// hostAdmitter decides, once for each, on the hosts that a running command tries.
func (t *turn) hostAdmitter(ctx context.Context, callID string) func(string) bool {
	var mu sync.Mutex
	decided := map[string]bool{}
	return func(host string) bool {
		mu.Lock()
		defer mu.Unlock()
		if _, ok := decided[host]; !ok && len(decided) < maxHostsTried {
			d := t.boundary.CheckHost(ctx, host)
			decided[host] = d.Allowed
			t.record.Add(event.Event{Type: event.ToolCall, Call: &event.Call{
				ID: callID + " " + host, Tool: "network", Arguments: host,
				Allowed: d.Allowed, Effects: d.Allowed, Asked: d.Asked, Reason: d.Reason, Setting: d.Setting,
			}})
		}
		return decided[host]
	}
}

// asker shows the person what led to a question before putting it.
func (t *turn) asker() policy.Asker {
	if t.req.Asker == nil {
		return nil
	}
	return func(ctx context.Context, question policy.Question) policy.Answer {
		if t.record.Flush() != nil {
			return policy.No
		}
		return t.req.Asker(ctx, question)
	}
}

// Review implements agent.Boundary.
func (t *turn) Review(_ context.Context, call *event.Call, result *event.Message, err error) {
	result.Text = t.runner.Secrets.Redact(strings.ToValidUTF8(result.Text, "\uFFFD"))
	if errors.Is(err, scope.ErrDenied) {
		// Paths and addresses can only be judged as they are opened.
		call.Allowed, call.Reason = false, t.runner.Secrets.Redact(err.Error())
	} else if err != nil && call.Reason != "" {
		result.Text += "\n" + call.Reason
	}
	if call.Tool != searchSkillsTool && (call.Tool != loadSkillTool || t.forkAnswered) {
		result.Outside = true
		t.boundary.SawOutsideText()
	}
	if err == nil {
		t.evidence.Tools, t.evidence.Sources = append(t.evidence.Tools, call.Tool), append(t.evidence.Sources, result.Text)
	}
	if !t.req.direct {
		result.Text = t.capped(result.Text)
	}
}

// capped shortens a long result, and leaves the whole of it in the workspace.
func (t *turn) capped(text string) string {
	limit := min(maxToolOutput, agent.WindowBytes(t.req.Model)/5)
	if len(text) <= limit {
		return text
	}
	file := path.Join(spillFolder, store.NewID()+".txt")
	rest := "All of it is in " + file + ": use search_files, or read_file with an offset."
	if err := t.place.WriteFile(file, []byte(text)); err != nil {
		rest = "The rest could not be saved: " + err.Error()
	}
	return fmt.Sprintf("%s\n[The output has %d bytes and was cut to %d. %s]", clip.Middle(text, limit), len(text), limit, rest)
}
