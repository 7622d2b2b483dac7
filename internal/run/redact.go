package run

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Shorter values are placeholders such as "none", and would match ordinary text.
const minSecretLength = 8

// Redactor removes known secrets from text. Its zero value knows none, and it
// is safe for concurrent use.
type Redactor struct {
	mu      sync.RWMutex
	secrets []string // longest first, since one may hold another
}

// Add makes values secret.
func (r *Redactor) Add(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= minSecretLength && !slices.Contains(r.secrets, value) {
			r.secrets = append(r.secrets, value)
		}
	}
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Redact returns text without the secrets.
func (r *Redactor) Redact(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// redactedError hides secrets in an error's text, and keeps its identity.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
