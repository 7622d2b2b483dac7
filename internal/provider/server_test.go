package provider_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/knack/knack/internal/provider"
	"github.com/knack/knack/model"
)

var providers = []struct {
	name, keyVariable string
	dialect           dialect
}{
	{"anthropic", "ANTHROPIC_API_KEY", messagesAPI},
	{"openai", "OPENAI_API_KEY", responsesAPI},
	{"gemini", "GEMINI_API_KEY", chatAPI},
	{"ollama", "OLLAMA_API_KEY", chatAPI},
	{"compat", "KNACK_API_KEY", chatAPI},
}

// server plays answers in one dialect, and keeps what it was sent.
type server struct {
	dialect
	name, url, key string
	model          model.Model

	mu      sync.Mutex
	answers []http.HandlerFunc
	bodies  []gjson.Result
	headers []http.Header
}

func clearEnvironment(t *testing.T) {
	for _, variable := range append([]string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OLLAMA_HOST"}, provider.KeyVariables...) {
		t.Setenv(variable, "")
	}
}

// forEachProvider runs a test against each provider, with every key set.
func forEachProvider(t *testing.T, test func(*testing.T, *server)) {
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) { test(t, serve(t, p.name)) })
	}
}

func serve(t *testing.T, name string) *server {
	clearEnvironment(t)
	s := &server{name: name}
	for _, variable := range provider.KeyVariables {
		t.Setenv(variable, "secret-"+variable)
	}
	for _, p := range providers {
		if p.name == name {
			s.dialect, s.key = p.dialect, "secret-"+p.keyVariable
		}
	}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/v1"
	var err error
	s.model, err = provider.Open(provider.Options{Name: name + "/m", BaseURL: s.url})
	require.NoError(t, err)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.bodies, s.headers = append(s.bodies, gjson.ParseBytes(body)), append(s.headers, r.Header)
	answer := http.NotFound
	if len(s.answers) > 0 && r.URL.Path == s.path {
		answer, s.answers = s.answers[0], s.answers[1:]
	}
	s.mu.Unlock()
	answer(w, r)
}

func (s *server) play(answers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = append(s.answers, answers...)
}

func (s *server) received() ([]gjson.Result, []http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies, s.headers
}

func (s *server) lastBody() gjson.Result {
	bodies, _ := s.received()
	return bodies[len(bodies)-1]
}

func (s *server) reply(t turn) http.HandlerFunc { return send(s.stream(t)...) }

// unfinished is the events of a turn without its ending.
func (s *server) unfinished(t turn) []string {
	events := s.stream(t)
	return events[:len(events)-1]
}

func send(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		io.WriteString(w, strings.Join(events, ""))
		w.(http.Flusher).Flush()
	}
}

func hang(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		send(events...)(w, r)
		<-r.Context().Done()
	}
}

func fail(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func ask(text string) model.Request {
	return model.Request{Messages: []model.Message{{Role: model.User, Text: text}}}
}

func requireFailure(t *testing.T, kind model.ErrorKind, err error) *model.Error {
	t.Helper()
	var failure *model.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, kind, failure.Kind, err)
	return failure
}
