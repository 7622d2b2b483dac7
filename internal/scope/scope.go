// Package scope says what one tool call may touch. The run attaches a Scope to
// each call's context; the file tools and the sandbox keep to it.
package scope

import "context"

// Scope is what one tool call may touch. Paths are absolute and free of symlinks.
type Scope struct {
	Workspace string            // readable and writable, but for Protected and Hidden
	Protected []string          // paths in the workspace that cannot be changed or created
	Hidden    []string          // paths in the workspace that cannot be read either
	Skills    map[string]string // each active skill's read-only copy, by name
	Readable  []string          // further granted paths, such as a CLI's sign-in
	Hosts     []string          // hosts that a command may reach
	Secrets   map[string]string // environment variables that a command receives

	// Corpus, if set, is the folder that the web tools read in place of their own source.
	Corpus string
	// ForProgram says that a program reads the result, and no model: a tool may then
	// return JSON, whole, and take a command that fails for an error.
	ForProgram bool
	// AdmitHost, if set, decides on a host that a command tries and Hosts lacks.
	AdmitHost func(host string) bool
}

type contextKey struct{}

// With attaches a scope to a context.
func With(ctx context.Context, s Scope) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the context's scope, or one that allows nothing.
func From(ctx context.Context) Scope {
	s, _ := ctx.Value(contextKey{}).(Scope)
	return s
}
