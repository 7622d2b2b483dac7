//go:build unix

package shell_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/sandbox"
	"github.com/knack/knack/internal/scope"
	"github.com/knack/knack/internal/tool/shell"
)

func TestWhatTheModelReads(t *testing.T) {
	bash := shell.Tool(sandbox.New(sandbox.Config{}))
	ctx := scope.With(t.Context(), scope.Scope{Workspace: t.TempDir(), Secrets: map[string]string{"KEY": "s3cret", "LONG_KEY": "s3cret-too"}})
	for command, want := range map[string]string{
		"true":                       "[no output]",
		"echo a; echo b >&2; exit 2": "a\nb\n[exit code 2]",
		"echo $KEY $LONG_KEY":        "[secret KEY] [secret LONG_KEY]",
		`printf 'a\0\xffb'`:          "a\uFFFD\uFFFDb",
		"yes >&2":                    "[killed: it wrote more than 64 MiB of output]",
	} {
		arguments, err := json.Marshal(map[string]string{"command": command})
		require.NoError(t, err)
		got, err := bash.Run(ctx, arguments)
		require.NoError(t, err)
		require.Equal(t, want, got[max(0, len(got)-len(want)):], command)
	}
}

func TestARefusalIsADenial(t *testing.T) {
	bash := shell.Tool(sandbox.New(sandbox.Config{Wrapper: []string{"env"}}))
	_, err := bash.Run(scope.With(t.Context(), scope.Scope{Workspace: t.TempDir()}), json.RawMessage(`{"command": "true"}`))
	require.ErrorIs(t, err, scope.ErrDenied)
}
