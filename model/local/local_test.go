//go:build unix

package local_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/local"
	"github.com/knack/knack/model/modeltest"
)

// The test binary also plays llama-server, and a host that is killed.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "llama-server":
		playServer()
	case "host":
		reply, err := local.New(local.Options{Model: os.Args[1]}).Generate(context.Background(), model.Request{}, nil)
		fmt.Println(reply.Message.Text, err)
		_, _ = io.Copy(io.Discard, os.Stdin)
	default:
		m.Run()
	}
}

// playServer answers each request with its own address.
func playServer() {
	weights, host, port := flag.String("model", "", ""), flag.String("host", "", ""), flag.String("port", "", "")
	flag.Int("ctx-size", 0, "")
	flag.Int("parallel", 0, "")
	flag.Bool("jinja", false, "")
	flag.Parse()
	if data, _ := os.ReadFile(*weights); string(data) != "GGUF" {
		log.Fatal("invalid magic characters")
	}
	address := net.JoinHostPort(*host, *port)
	chat := modeltest.Handler(modeltest.New(modeltest.Func(func(req model.Request) modeltest.Step {
		if req.System == "crash" {
			os.Exit(1)
		}
		return modeltest.Say(address)
	})))
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		chat.ServeHTTP(w, r)
	})
	log.Fatal(http.ListenAndServe(address, nil))
}

// install puts the stand-ins on the PATH, and returns the path of a model file.
func install(t *testing.T, weights string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"llama-server", "host"} {
		require.NoError(t, os.Symlink(self, filepath.Join(dir, name)))
	}
	path := filepath.Join(dir, "my model.gguf")
	require.NoError(t, os.WriteFile(path, []byte(weights), 0o600))
	return path
}

func open(t *testing.T, options local.Options) *local.Model {
	m := local.New(options)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func addressOf(t *testing.T, m model.Model) string {
	reply, err := model.Call(t.Context(), m, model.Request{}, model.Hooks{})
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(reply.Message.Text, "127.0.0.1:"))
	return reply.Message.Text
}

// requireStops calls stop, and waits for the server to drop a connection.
func requireStops(t *testing.T, address string, stop func() error) {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, stop())
	_, err = conn.Read(make([]byte, 1))
	require.Error(t, err)
}

func TestOneServerLastsUntilClose(t *testing.T) {
	m := open(t, local.Options{Model: install(t, "GGUF")})
	address := addressOf(t, m)
	require.Equal(t, address, addressOf(t, m))
	requireStops(t, address, m.Close)
	_, err := m.Generate(t.Context(), model.Request{}, nil)
	require.ErrorContains(t, err, "closed")
}

func TestTheServerDiesWithItsHost(t *testing.T) {
	weights := install(t, "GGUF")
	host := exec.CommandContext(t.Context(), "host", weights)
	_, err := host.StdinPipe()
	require.NoError(t, err)
	out, err := host.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, host.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	requireStops(t, strings.Fields(line)[0], host.Process.Kill)
	require.ErrorContains(t, host.Wait(), "killed")
}

func TestACrashedServerIsStartedAgain(t *testing.T) {
	m := open(t, local.Options{Model: install(t, "GGUF")})
	_, err := m.Generate(t.Context(), model.Request{System: "crash"}, nil)
	require.Error(t, err)
	addressOf(t, m)
}

func TestTheDefaultModelIsDownloaded(t *testing.T) {
	install(t, "")
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Replace(r.URL.Path, "/resolve/main", "", 1) != "/"+local.DefaultModel {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256([]byte("GGUF"))))
		io.WriteString(w, "GGUF")
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	addressOf(t, open(t, local.Options{CacheDir: t.TempDir()}))
	requireUnavailable(t, local.Options{Model: "owner/repo/absent.gguf", CacheDir: t.TempDir()}, "--model local/PATH.gguf")
}

func requireUnavailable(t *testing.T, options local.Options, advice string) {
	_, err := open(t, options).Generate(t.Context(), model.Request{}, nil)
	require.ErrorIs(t, err, model.ErrUnavailable)
	require.ErrorContains(t, err, advice)
}

func TestFailuresSayWhatToDoNext(t *testing.T) {
	weights := install(t, "not a model")
	requireUnavailable(t, local.Options{Model: weights}, "invalid magic characters")
	requireUnavailable(t, local.Options{Model: weights + ".absent"}, "no such file")
	t.Setenv("PATH", t.TempDir())
	requireUnavailable(t, local.Options{}, "install llama.cpp")
}
