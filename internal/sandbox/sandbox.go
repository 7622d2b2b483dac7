// Package sandbox runs commands that can touch only what a scope allows.
// docs/sandbox.md describes the guarantees and the backends.
package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/knack/knack/internal/scope"
)

// Sandbox runs commands. It is safe for concurrent use.
type Sandbox struct {
	config     Config
	candidates func() []backend

	once    sync.Once
	chosen  chan struct{} // closed when backend or refusal is set
	backend backend
	refusal error
}

// backend is one way to confine a command.
type backend struct {
	name       string
	canProtect bool // it can restrict paths inside the workspace
	canProxy   bool // it can admit the granted hosts
	// start starts the job's process, confined.
	start func(*job) error
}

// New returns a sandbox. It chooses and proves a backend at first use.
func New(config Config) *Sandbox {
	return &Sandbox{
		config:     config.withDefaults(),
		candidates: func() []backend { return backends(config) },
		chosen:     make(chan struct{}),
	}
}

// Check returns the name of the backend, or the reason why commands are refused.
func (s *Sandbox) Check(ctx context.Context) (string, error) {
	// The proof serves every caller, so no caller's context ends it.
	s.once.Do(func() { go s.choose() })
	select {
	case <-s.chosen:
		return s.backend.name, s.refusal
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// CheckScope returns an error if commands run here but could not be kept from
// the scope's Protected and Hidden paths. Where no command runs at all, those
// paths are safe.
func (s *Sandbox) CheckScope(ctx context.Context, sc scope.Scope) error {
	if len(restricted(sc)) == 0 {
		return nil
	}
	if _, err := s.Check(ctx); err != nil {
		return ctx.Err()
	}
	return s.backend.checkProtects(sc)
}

func (s *Sandbox) choose() {
	defer close(s.chosen)
	if s.refusal = s.config.Validate(); s.refusal != nil {
		return
	}
	var reasons []string
	for _, b := range s.candidates() {
		err := prove(b, s.config)
		if err == nil {
			s.backend = b
			return
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", b.name, err))
	}
	if len(reasons) == 0 {
		reasons = []string{"this system has no such backend; on Windows, use WSL 2"}
	}
	s.refusal = fmt.Errorf("%w: commands are refused because no sandbox works here (%s); sandbox.wrapper in knack.yaml can name Docker, Podman or bubblewrap",
		scope.ErrDenied, strings.Join(reasons, "; "))
}

func backends(config Config) []backend {
	all := nativeBackends()
	if len(config.Wrapper) > 0 {
		all = []backend{wrapperBackend(config.Wrapper)}
	}
	return slices.DeleteFunc(all, func(b backend) bool { return !config.isAuto() && b.name != config.Backend })
}

func (b backend) checkProtects(sc scope.Scope) error {
	paths := restricted(sc)
	if b.canProtect || len(paths) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the %s sandbox cannot protect %s inside the workspace; leave out --workspace, allow user namespaces, or set sandbox.wrapper to Docker, Podman or bubblewrap",
		scope.ErrDenied, b.name, paths[0])
}

func (b backend) checkEnforces(sc scope.Scope) error {
	if len(sc.Hosts) > 0 && !b.canProxy {
		return fmt.Errorf("%w: the %s sandbox has no network, so it cannot reach %s", scope.ErrDenied, b.name, sc.Hosts[0])
	}
	if sc.Workspace == "" {
		return fmt.Errorf("%w: the call has no workspace", scope.ErrDenied)
	}
	return b.checkProtects(sc)
}
