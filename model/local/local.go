// Package local runs an open model on this machine with llama.cpp's llama-server.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/knack/knack/internal/hub"
	"github.com/knack/knack/model"
)

// DefaultModel calls tools well for its size (2.5 GB, Apache 2.0), and answers
// without a long spell of reasoning, which matters on a CPU.
const DefaultModel = "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf"

const (
	// The default model needs about 2.4 GB of memory for a window of this size.
	defaultContextWindow = 16384

	hostedAdvice = "To use a hosted model instead, set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY."
)

// Options configure a local model. All may be left empty.
type Options struct {
	Model         string    // the path of a GGUF file, or OWNER/REPO/FILE on Hugging Face
	CacheDir      string    // for downloads; by default, knack in the user's cache directory
	ContextWindow int       // in tokens
	Progress      io.Writer // hears of the download and the start
}

// Model is a [model.Model] that starts llama-server from the PATH at its first
// request. The server stops at [Model.Close], or when this process dies.
type Model struct {
	options Options
	life    context.Context
	end     context.CancelCauseFunc

	lock   *semaphore.Weighted // guards server; a download may hold it for long
	server *server
}

// New returns a local model. It does no I/O.
func New(options Options) *Model {
	options.Model = cmp.Or(options.Model, DefaultModel)
	options.ContextWindow = cmp.Or(options.ContextWindow, defaultContextWindow)
	options.Progress = cmp.Or(options.Progress, io.Discard)
	life, end := context.WithCancelCause(context.Background())
	return &Model{options: options, life: life, end: end, lock: semaphore.NewWeighted(1)}
}

// Info implements [model.Model].
func (m *Model) Info() model.Info {
	return model.Info{Name: "local/" + m.options.Model, ContextWindow: m.options.ContextWindow}
}

// Generate implements [model.Model].
func (m *Model) Generate(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(m.life, func() { cancel(context.Cause(m.life)) })()
	server, err := m.running(ctx)
	if err != nil {
		return model.Reply{}, cmp.Or(context.Cause(ctx), err)
	}
	return server.client.Generate(ctx, req, onDelta)
}

// Close stops the server and any request in progress.
func (m *Model) Close() error {
	m.end(errors.New("the local model is closed"))
	if err := m.lock.Acquire(context.Background(), 1); err != nil {
		return err
	}
	defer m.lock.Release(1)
	if m.server != nil {
		m.server.stop()
	}
	return nil
}

// running returns the server, starting one if there is none or it has died.
func (m *Model) running(ctx context.Context) (*server, error) {
	if err := m.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.lock.Release(1)
	if err := context.Cause(m.life); err != nil {
		return nil, err
	}
	if m.server != nil && m.server.alive() {
		return m.server, nil
	}
	program, err := exec.LookPath("llama-server")
	if err != nil {
		return nil, fmt.Errorf("%w: llama-server is not on the PATH.\nTo run an open model on this machine, install llama.cpp: %s\n%s",
			model.ErrUnavailable, installCommand(), hostedAdvice)
	}
	weights, err := m.weights(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w\nTo use a GGUF file that you have, pass --model local/PATH.gguf; HF_ENDPOINT names a mirror of Hugging Face.\n%s",
			model.ErrUnavailable, err, hostedAdvice)
	}
	fmt.Fprintf(m.options.Progress, "Starting llama-server with %s\n", filepath.Base(weights))
	if m.server, err = start(ctx, program, weights, m.options.ContextWindow); err != nil {
		return nil, fmt.Errorf("%w: %w\nUpdate llama.cpp, or choose a smaller model or context window.\n%s", model.ErrUnavailable, err, hostedAdvice)
	}
	return m.server, nil
}

// weights returns the path of the model's file, downloading it if need be.
func (m *Model) weights(ctx context.Context) (string, error) {
	name := m.options.Model
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		name = filepath.Join(home, rest)
	}
	_, err := os.Stat(name)
	parts := strings.SplitN(name, "/", 3)
	if err == nil || len(parts) < 3 || filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return name, err
	}
	cacheDir := m.options.CacheDir
	if cacheDir == "" {
		if cacheDir, err = os.UserCacheDir(); err != nil {
			return "", err
		}
		cacheDir = filepath.Join(cacheDir, "knack")
	}
	return hub.Download(ctx, hub.File{Repo: parts[0] + "/" + parts[1], Path: parts[2]}, cacheDir, m.options.Progress)
}

func installCommand() string {
	if runtime.GOOS == "windows" {
		return "winget install llama.cpp"
	}
	for _, command := range []string{
		"brew install llama.cpp",
		"micromamba install -c conda-forge llama.cpp",
		"conda install -c conda-forge llama.cpp",
		"nix profile install nixpkgs#llama-cpp",
	} {
		if _, err := exec.LookPath(strings.Fields(command)[0]); err == nil {
			return command
		}
	}
	return "https://github.com/ggml-org/llama.cpp/releases"
}
