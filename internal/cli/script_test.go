package cli_test

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/knack/knack/internal/cli"
	"github.com/knack/knack/internal/yamlfile"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"knack": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("KNACK_EMBEDDINGS", "off")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": serveModel, "exits": exits, "json": checkJSON, "keep": keepJSON,
		},
	})
}

// rule is an entry of a model's script. The first that matches a request answers it.
type rule struct {
	Prompt string // a pattern for all the request's text
	Last   string // a pattern for its last message
	Say    string
	Call   string
	Args   map[string]any
	Refuse bool
}

// serveModel is "model FILE": it serves a script on loopback, and points knack at it.
// The file $WORK/calls holds the number of requests so far.
func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	var rules []rule
	ts.Check(yamlfile.Decode(args[0], []byte(ts.ReadFile(args[0])), &rules))
	var calls atomic.Int32
	counter := ts.MkAbs("calls")
	ts.Check(os.WriteFile(counter, []byte("0\n"), 0o600))
	server := httptest.NewServer(modeltest.Handler(modeltest.New(modeltest.Func(func(req model.Request) modeltest.Step {
		_ = os.WriteFile(counter, []byte(strconv.Itoa(int(calls.Add(1)))+"\n"), 0o600)
		return answer(rules, req)
	}))))
	ts.Defer(server.Close)
	ts.Setenv("KNACK_MODEL", "compat/scripted")
	ts.Setenv("KNACK_BASE_URL", server.URL)
}

func answer(rules []rule, req model.Request) modeltest.Step {
	texts := []string{req.System}
	for _, m := range req.Messages {
		texts = append(texts, m.Text)
	}
	matches := func(pattern, text string) bool { return regexp.MustCompile("(?s)" + pattern).MatchString(text) }
	for _, r := range rules {
		switch {
		case !matches(r.Prompt, strings.Join(texts, "\n")) || !matches(r.Last, texts[len(texts)-1]):
		case r.Refuse:
			return modeltest.Fail(errors.New("out of order"))
		case r.Call != "":
			return modeltest.Call(r.Call, r.Args)
		default:
			return modeltest.Say(r.Say)
		}
	}
	return modeltest.Fail(errors.New("no rule matches"))
}

// exits is "exits CODE PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// checkJSON is "json PATH VALUE", for a GJSON path into the last output.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if got := gjson.Get(ts.ReadFile("stdout"), args[0]).String(); (got == args[1]) == negated {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

// keepJSON is "keep VARIABLE PATH".
func keepJSON(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], gjson.Get(ts.ReadFile("stdout"), args[1]).String())
}
