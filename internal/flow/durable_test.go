package flow_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/event"
	"github.com/knack/knack/internal/flow"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/tool"
)

// With this variable the test binary advances a run, and prints what it does, until it is killed.
const victimVariable = "KNACK_TEST_VICTIM"

const busyFlow = `
steps:
  - {id: first, type: agent, uses: none, input: "key:first{{round > 1 ? '#' + string(round) : ''}}"}
  - {id: each, type: tool, tool: echo, needs: [first], for_each: [1, 2, 3], idempotent: true,
     input: {key: "each{{round > 1 ? '#' + string(round) : ''}}[{{item}}]"}}
  - id: all
    type: transform
    output: "{{ (round > 1 ? previous.all.output : []) + [steps.first.output] + steps.each.output }}"
    loop: {to: first, while: "true", max: 3}
  - {id: aside, type: tool, tool: echo, idempotent: true, input: {key: aside}}
outputs: "{{steps.all.output + [steps.aside.output]}}"
`

func beVictim(id string) {
	work := func(key string) string {
		fmt.Println("work", key)
		return key
	}
	echo := tool.New("echo", "", func(_ context.Context, in struct {
		Key string `json:"key"`
	}) (string, error) {
		return work(in.Key), nil
	})
	settings := config.Settings{Data: os.Getenv("KNACK_DATA"), Database: os.Getenv("KNACK_DATABASE")}
	_, engine, err := openEngine(context.Background(), settings, func(req model.Request) modeltest.Step {
		_, key, _ := strings.Cut(lastText(req), "key:")
		return modeltest.Say(work(strings.Trim(key, `"`)))
	}, echo)
	if err == nil {
		err = engine.Advance(context.Background(), id, func(in flow.Invocation) { fmt.Println(in.Status, in.Key) })
	}
	if err != nil {
		panic(err)
	}
}

// advanceAndKill kills a worker some time after its nth line, and returns all its lines.
func advanceAndKill(t *testing.T, settings config.Settings, id string, n int, delay time.Duration) (lines []string, killed bool) {
	victim := exec.Command(os.Args[0])
	victim.Env = append(os.Environ(), victimVariable+"="+id, "KNACK_DATA="+settings.Data, "KNACK_DATABASE="+settings.Database)
	victim.Stderr = os.Stderr
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	for scanner := bufio.NewScanner(output); scanner.Scan(); {
		if lines = append(lines, scanner.Text()); len(lines) == n {
			time.Sleep(delay)
			_ = victim.Process.Kill()
		}
	}
	_ = victim.Wait()
	require.LessOrEqual(t, victim.ProcessState.ExitCode(), 0)
	return lines, victim.ProcessState.ExitCode() < 0
}

func TestAHundredKillsRepeatNoFinishedStepAndLoseNone(t *testing.T) {
	const want = `["first", "each[1]", "each[2]", "each[3]", "first#2", "each#2[1]", "each#2[2]", "each#2[3]",
		"first#3", "each#3[1]", "each#3[2]", "each#3[3]", "aside"]`
	onBothDatabases(t, func(t *testing.T, settings config.Settings) {
		random := rand.New(rand.NewPCG(5, 6))
		p := open(t, settings, nil, tool.New("echo", "", func(context.Context, struct{}) (string, error) { return "", nil }))
		for kills := 0; kills < 100; {
			id, finished := p.start(flow.Request{Flow: parse(t, busyFlow)}), map[string]bool{}
			for p.show(id).Status != event.Completed {
				lines, killed := advanceAndKill(t, settings, id, 1+random.IntN(12), time.Duration(random.IntN(1500))*time.Microsecond)
				for _, line := range lines {
					what, key, _ := strings.Cut(line, " ")
					require.False(t, finished[key], "%s was finished, and then: %s", key, line)
					finished[key] = what == "completed"
				}
				// The worker is known to be dead, so there is no need to sit out its lease.
				require.NoError(t, p.Runner.Store.Write(func(tx *store.Tx) error {
					_, err := tx.LockFlowRun(id)
					return errors.Join(err, tx.RenewRun(id, time.Time{}))
				}))
				view, stored := p.show(id), map[string]bool{}
				require.Empty(t, view.Error)
				for _, step := range view.Steps {
					stored[step.Key] = step.Status == event.Completed
				}
				for key, was := range finished {
					require.True(t, !was || stored[key], "%s was lost", key)
				}
				if finished = stored; killed && view.Status != event.Completed {
					kills++
				}
			}
			require.JSONEq(t, want, string(p.show(id).Outputs))
		}
	})
}

func (p process) work() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		if err := p.Work(ctx, 4, slog.New(slog.DiscardHandler)); err != nil && ctx.Err() == nil {
			p.t.Error(err)
		}
	})
	stop = func() { cancel(); working.Wait() }
	p.t.Cleanup(stop)
	return stop
}

func (p process) await(id string, status event.Status) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return p.show(id).Status == status }, 30*time.Second, 10*time.Millisecond, "never %s", status)
}

func TestWorkersShareTheQueueAndEachRunIsAdvancedOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings config.Settings) {
		var calls atomic.Int32
		count := tool.New("count", "", func(context.Context, struct{}) (int32, error) { return calls.Add(1), nil })
		p := open(t, settings, nil, count)
		open(t, settings, nil, count).work()
		open(t, settings, nil, count).work()
		var ids []string
		for range 12 {
			ids = append(ids, p.start(flow.Request{Queue: true, Flow: parse(t, `
steps: [{id: a, type: tool, tool: count}, {id: ok, type: approval}, {id: b, type: tool, tool: count}]`)}))
		}
		// There are more waiting runs than the workers have room for.
		for _, id := range ids {
			p.await(id, flow.Waiting)
		}
		for _, id := range ids {
			require.NoError(t, errors.Join(p.Decide(id, "", true, store.Act{}), p.Enqueue(t.Context(), id), p.Enqueue(t.Context(), id)))
		}
		for _, id := range ids {
			p.await(id, event.Completed)
		}
		require.EqualValues(t, 24, calls.Load())
	})
}

func TestADeadWorkersRunIsTakenOver(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings config.Settings) {
		echo := tool.New("echo", "", func(context.Context, map[string]string) (string, error) { return "", nil })
		p := open(t, settings, func(model.Request) modeltest.Step { return modeltest.Say("Done.") }, echo)
		id := p.start(flow.Request{Flow: parse(t, busyFlow)})
		_, killed := advanceAndKill(t, settings, id, 1, 0)
		require.True(t, killed)
		require.ErrorIs(t, p.Advance(t.Context(), id, nil), flow.ErrBusy)
		require.NoError(t, p.Runner.Store.Write(func(tx *store.Tx) error { return tx.RenewRun(id, time.Now().Add(300*time.Millisecond)) }))
		p.Lease = 2 * time.Second
		p.work()
		p.await(id, event.Completed)
	})
}

func TestCancellingStopsTheWorkerAndItsCallIsNotRepeated(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, settings config.Settings) {
		began := make(chan bool, 2)
		hang := tool.New("hang", "", func(ctx context.Context, _ struct{}) (string, error) {
			began <- true
			<-ctx.Done()
			return "", ctx.Err()
		})
		p, other := open(t, settings, nil, hang), open(t, settings, nil, hang)
		p.Lease = 2 * time.Second
		f := parse(t, `steps: [{id: a, type: tool, tool: hang}]`)
		id := p.start(flow.Request{Flow: f})
		go func() {
			<-began
			_ = other.Cancel(id, "me")
		}()
		require.Equal(t, event.Cancelled, p.advance(id).Status)
		require.Equal(t, event.Cancelled, other.advance(id).Status)

		// A worker that shuts down hands its run on, and the next one asks before calling again.
		id, stop := p.start(flow.Request{Flow: f, Queue: true}), p.work()
		<-began
		stop()
		other.work()
		other.await(id, flow.Waiting)
		require.Empty(t, began)
	})
}
