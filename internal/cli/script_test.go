package cli_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/knack/knack/internal/cli"
	"github.com/knack/knack/internal/store/storetest"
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
			"model": serveModel, "exits": exits, "json": checkJSON, "keep": keepJSON, "replace": replace,
			"postgres": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("POSTGRES", storetest.Postgres(t)) },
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
	// Every, if set, makes the rule match only every so many of its requests.
	Every int32
	Busy  bool // answer 429, with a wait too long to sit out
	Sleep time.Duration

	seen atomic.Int32
}

// serveModel is "model FILE...": it serves scripts on loopback, and points knack
// at the first. Each is the model compat/NAME, where its file is NAME.yaml.
func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	handlers := map[string]http.Handler{}
	for _, file := range args {
		var rules []*rule
		ts.Check(yamlfile.Decode(file, []byte(ts.ReadFile(file)), &rules))
		step := modeltest.Func(func(req model.Request) modeltest.Step { return answer(rules, req) })
		handlers[strings.TrimSuffix(file, ".yaml")] = modeltest.Handler(modeltest.New(step))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		handlers[gjson.GetBytes(body, "model").String()].ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("KNACK_MODEL", "compat/"+strings.TrimSuffix(args[0], ".yaml"))
	ts.Setenv("KNACK_BASE_URL", server.URL)
}

func answer(rules []*rule, req model.Request) modeltest.Step {
	texts := []string{req.System}
	for _, m := range req.Messages {
		texts = append(texts, m.Text)
	}
	matches := func(pattern, text string) bool { return regexp.MustCompile("(?s)" + pattern).MatchString(text) }
	for _, r := range rules {
		switch {
		case !matches(r.Prompt, strings.Join(texts, "\n")) || !matches(r.Last, texts[len(texts)-1]):
		case r.Every > 0 && r.seen.Add(1)%r.Every != 0:
		case r.Sleep > 0:
			time.Sleep(r.Sleep)
		case r.Busy:
			return modeltest.Fail(&model.Error{Kind: model.Transient, RetryAfter: time.Hour, Err: errors.New("busy")})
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

// replace is "replace FILE OLD NEW".
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}
