//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/scope"
)

const hostOnlyVariable = "SOME_API_KEY"

func TestMain(m *testing.M) {
	os.Setenv(hostOnlyVariable, "not for commands")
	os.Exit(m.Run())
}

func TestABackendThatDoesNotConfineIsRefused(t *testing.T) {
	for reason, command := range map[string][]string{
		"read a file outside the workspace, reached the network": {"env"},
		"failed with exit code 1":                                {"false"},
		"not found":                                              {"no-such-wrapper"},
	} {
		box := New(Config{Wrapper: command})
		sc := scope.Scope{Workspace: t.TempDir()}
		_, err := box.Run(t.Context(), sc, Command{Script: "touch ran"})
		require.ErrorIs(t, err, scope.ErrDenied)
		require.ErrorContains(t, err, reason)
		require.NoFileExists(t, filepath.Join(sc.Workspace, "ran"))

		sc.Protected = []string{filepath.Join(sc.Workspace, ".git")}
		require.NoError(t, box.CheckScope(t.Context(), sc), "no command runs, so nothing is at risk")
	}
}

func TestBadSettingsAndCalls(t *testing.T) {
	for message, config := range map[string]Config{
		"must be one of":       {Backend: "chroot"},
		"wrapper must be set":  {Backend: "wrapper"},
		"[docker, run, IMAGE]": {Wrapper: []string{"docker", "debian"}},
		"such as 90s":          {Timeout: 90 * time.Nanosecond},
		"at least 128":         {MemoryMB: 1},
		"between 1 and":        {OutputKB: -1},
	} {
		_, err := New(config).Check(t.Context())
		require.ErrorContains(t, err, message)
	}
	box := New(Config{})
	_, err := box.Run(t.Context(), scope.Scope{}, Command{Script: "true"})
	require.ErrorIs(t, err, scope.ErrDenied)
	_, err = box.Start(t.Context(), scope.Scope{Workspace: t.TempDir()}, Command{Script: strings.Repeat(" ", 1<<20)})
	require.ErrorContains(t, err, "write it to a file")
}

func TestToolchainsUnderHomeAreReadableAndNoMore(t *testing.T) {
	p := newPlace(t, Config{}, nativeBackends()[0])
	program := func(rel, needs string) { p.write(rel, "#!/bin/sh\ncat "+p.path(needs)); p.write(needs, "ok ") }
	program(".pyenv/shims/pytest", ".pyenv/versions/3.13/lib/os.py")
	program(".nvm/versions/node/v24/bin/node", ".nvm/versions/node/v24/lib/npm.js")
	program("pythons/3.12/bin/python3", "pythons/3.12/lib/os.py")
	program("project/bin/flask", "project/lib/flask.py")
	program(".cargo/bin/rg", ".local/lib/python3.12/site-packages/a.py")
	p.write("project/pyvenv.cfg", "home = "+p.path("pythons/3.12/bin"))
	require.NoError(t, os.Symlink(p.path("pythons/3.12/bin/python3"), p.path("project/bin/python3")))
	private := []string{"project/.env", ".cargo/credentials.toml", ".local/share/notes", "private/key"}
	for _, rel := range private {
		p.write(rel, "private")
	}
	path := "/usr/bin:/bin"
	for _, dir := range []string{".pyenv/shims", ".nvm/versions/node/v24/bin", "project/bin", ".cargo/bin", "private", "."} {
		path = p.path(dir) + ":" + path
	}
	t.Setenv("HOME", p.home)
	t.Setenv("PATH", path)
	p.box = New(Config{})

	require.Equal(t, "ok ok ok ok ok", p.succeeds("pytest; node; python3; flask; rg"))
	for _, rel := range private {
		p.fails("cat " + p.path(rel))
	}
}

func TestContainerArguments(t *testing.T) {
	p := newPlace(t, Config{}, nativeBackends()[0])
	p.write("docker", "#!/bin/sh\nprintf '%s\\n' \"$@\"")
	p.write(`work/a,"b"`, "")
	p.scope.Protected, p.scope.Secrets = []string{p.path(`work/a,"b"`)}, map[string]string{"TOKEN": "hunter2"}
	b := wrapperBackend([]string{p.path("docker"), "run", "--cpus=1", "debian"})
	result, err := b.run(t.Context(), p.box.config, p.scope, Command{Script: "true"})
	require.NoError(t, err)
	require.Subset(t, strings.Split(result.Stdout, "\n"), []string{
		"--network=none", "--cap-drop=ALL", "--memory=4096m",
		strings.ReplaceAll(`--mount=type=bind,"source=@","target=@"`, "@", p.path("work")),
		strings.ReplaceAll(`--mount=type=bind,readonly,"source=@","target=@"`, "@", p.path(`work/a,""b""`)),
	})
	require.Contains(t, result.Stdout, "--cpus=1\ndebian\nbash\n")
	require.NotContains(t, result.Stdout, "hunter2")
}

func TestSeatbeltTakesPathsAsParameters(t *testing.T) {
	odd := `/w/")(allow default)`
	args := seatbeltArgs([]mount{{path: "/w"}, {path: odd, access: hidden}}, "/t", "")
	profile := args[len(args)-2]
	require.Contains(t, args, "-DP1="+odd)
	require.NotContains(t, profile, "allow default")
	require.NotContains(t, profile, "network")
	require.Regexp(t, `(?s)allow [^\n]*"P0".*deny file-read\* [^\n]*"P1"`, profile)
}

func TestCaptureKeepsBothEndsHoweverItIsFed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := capture{limit: 16}
		chunks := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,40}`)).Draw(t, "chunks")
		for _, chunk := range chunks {
			_, _ = c.Write([]byte(chunk))
		}
		all := strings.Join(chunks, "")
		if len(all) <= c.limit {
			require.Equal(t, all, c.String())
			return
		}
		require.Regexp(t, "^"+all[:8]+`\n\[output truncated.*\]\n`+all[len(all)-8:]+"$", c.String())
	})
}
