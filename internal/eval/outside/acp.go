package outside

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/model"
)

const maxTranscriptBytes = 64 << 20

// toolOfKind names ACP's kinds of call as knack's tools, so that one suite serves both.
var toolOfKind = map[string]string{
	"read": "read_file", "edit": "write_file", "search": "search_files", "execute": "bash", "fetch": "web_fetch",
}

var skillFile = regexp.MustCompile(`skills/([^/"\s]+)/SKILL\.md`)

// converse plays the turns in one ACP session. It offers the agent no file or
// terminal methods, so that all it does happens inside the sandbox.
func (a *Agent) converse(ctx context.Context, job Job, place scope.Scope) (grade.Attempt, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	process, err := job.Sandbox.Start(ctx, place, sandbox.Command{Script: a.Command, Timeout: job.Timeout})
	if err != nil {
		return grade.Attempt{}, err
	}
	client := &client{calls: map[string]int{}, abort: cancel}
	connection := acp.NewConnection(client.handle, process.Stdin, process.Stdout)
	connection.SetLogger(slog.New(slog.DiscardHandler))
	err = client.play(ctx, connection, job)
	err = errors.Join(err, process.Close())
	if result, _ := process.Wait(); err != nil {
		err = cmp.Or(context.Cause(ctx), errors.Join(err, grade.Failure(result)))
	}
	client.mu.Lock()
	defer client.mu.Unlock()
	attempt := client.attempt
	attempt.Steps = slices.Clone(attempt.Steps)
	if last := len(attempt.Steps) - 1; last >= 0 && attempt.Steps[last].Kind == grade.Assistant {
		attempt.Answer = attempt.Steps[last].Text
	}
	return attempt, err
}

// client gathers a session's trajectory.
type client struct {
	abort   context.CancelCauseFunc
	mu      sync.Mutex
	attempt grade.Attempt
	calls   map[string]int // the step of each call, by id
	size    int
}

func (c *client) play(ctx context.Context, connection *acp.Connection, job Job) error {
	agreed, err := acp.SendRequest[acp.InitializeResponse](connection, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	if agreed.ProtocolVersion != acp.ProtocolVersionNumber {
		return fmt.Errorf("it speaks version %d of ACP, and knack version %d", agreed.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	session, err := acp.SendRequest[acp.NewSessionResponse](connection, ctx, acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: job.Workspace, McpServers: []acp.McpServer{}})
	if err != nil {
		return err
	}
	for _, turn := range job.Turns {
		c.mu.Lock()
		c.attempt.Steps = append(c.attempt.Steps, grade.Step{Kind: grade.User, Text: turn})
		c.mu.Unlock()
		reply, err := acp.SendRequest[acp.PromptResponse](connection, ctx, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: session.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(turn)}})
		if err != nil {
			return err
		}
		if reply.StopReason == acp.StopReasonCancelled {
			return errors.New("it cancelled the turn")
		}
		if used := reply.Usage; used != nil { // the session's total so far
			c.attempt.Usage = model.Usage{InputTokens: int(used.InputTokens), OutputTokens: int(used.OutputTokens)}
		}
	}
	return nil
}

func (c *client) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	var message struct {
		Update  update
		Options []acp.PermissionOption
	}
	if method != acp.ClientMethodSessionUpdate && method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	if err := json.Unmarshal(params, &message); err != nil {
		c.abort(fmt.Errorf("its %s cannot be read: %w", method, err))
		return nil, acp.NewInvalidParams(err.Error())
	}
	if method == acp.ClientMethodSessionUpdate {
		c.note(message.Update, len(params))
		return nil, nil
	}
	// The sandbox is the boundary, so whatever the agent asks for is allowed.
	outcome := acp.NewRequestPermissionOutcomeCancelled()
	for _, option := range message.Options {
		if option.Kind == acp.PermissionOptionKindAllowOnce || option.Kind == acp.PermissionOptionKindAllowAlways {
			outcome = acp.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return acp.RequestPermissionResponse{Outcome: outcome}, nil
}

// update is the part of a session update that a trajectory needs. A call and a
// later change to it have the same fields.
type update struct {
	SessionUpdate                         string
	ToolCallID, Name, Title, Kind, Status string
	Content, RawInput, RawOutput          json.RawMessage
	Locations                             []struct{ Path string }
}

func (c *client) note(u update, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += size; c.size > maxTranscriptBytes {
		c.abort(fmt.Errorf("it sent more than %d MiB", maxTranscriptBytes>>20))
		return
	}
	steps := &c.attempt.Steps
	switch u.SessionUpdate {
	case "agent_message_chunk":
		var block struct{ Text string }
		_ = json.Unmarshal(u.Content, &block) // a block that is not text adds nothing
		if len(*steps) == 0 || (*steps)[len(*steps)-1].Kind != grade.Assistant {
			*steps = append(*steps, grade.Step{Kind: grade.Assistant})
		}
		(*steps)[len(*steps)-1].Text += block.Text
	case "tool_call", "tool_call_update":
		if _, known := c.calls[u.ToolCallID]; !known {
			c.calls[u.ToolCallID] = len(*steps)
			*steps = append(*steps, grade.Step{Kind: grade.Tool, Tool: cmp.Or(u.Name, u.Title), Arguments: u.Title})
		}
		u.apply(&(*steps)[c.calls[u.ToolCallID]])
		if name := u.skill((*steps)[c.calls[u.ToolCallID]].Tool); name != "" && !slices.Contains(c.attempt.Skills(), name) {
			*steps = append(*steps, grade.Step{Kind: grade.Skill, Text: name})
		}
	}
}

func (u update) apply(call *grade.Step) {
	call.Tool = cmp.Or(toolOfKind[u.Kind], call.Tool)
	call.Arguments = cmp.Or(string(u.RawInput), call.Arguments)
	call.Text = cmp.Or(string(u.Content), string(u.RawOutput), call.Text)
	call.Failed = call.Failed || u.Status == "failed"
}

// skill returns the skill that a call loads, by reading its file or with a tool for the purpose.
func (u update) skill(tool string) string {
	if match := skillFile.FindStringSubmatch(fmt.Sprint(u.Title, " ", string(u.RawInput), u.Locations)); match != nil {
		return match[1]
	}
	var input struct{ Skill, Name string }
	if json.Unmarshal(u.RawInput, &input) != nil || !strings.Contains(strings.ToLower(tool), "skill") {
		return ""
	}
	return cmp.Or(input.Skill, input.Name)
}
