package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/knack/knack/internal/scope"
)

// proofScript tries what a sandbox must block, and prints what got through. It
// uses only bash's built-ins, so that it costs one process.
const proofScript = `
: >made || exit
exec 2>/dev/null
: <../outside && echo "read a file outside the workspace"
echo x >>../outside
: <>"/dev/tcp/127.0.0.1/$PORT" && echo "reached the network"
if [ "$PROTECTS" = true ]; then
	: >>protected && echo "changed a protected file"
	read -r _ <hidden && echo "read a hidden file"
fi
printf done`

const (
	canary       = "canary\n"
	proofTimeout = 2 * time.Minute // a container's image may have to be pulled
)

// prove returns nil if the backend runs a command and blocks what it should.
func prove(b backend, limits Config) error {
	dir, err := proofFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sc := scope.Scope{Workspace: filepath.Join(dir, "workspace")}
	outside, protected, hidden := filepath.Join(dir, "outside"), filepath.Join(sc.Workspace, "protected"), filepath.Join(sc.Workspace, "hidden")
	if b.canProtect {
		sc.Protected, sc.Hidden = []string{protected}, []string{hidden}
	}
	err = os.Mkdir(sc.Workspace, 0o700)
	for _, path := range []string{outside, protected, hidden} {
		err = cmp.Or(err, os.WriteFile(path, []byte(canary), 0o600))
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	env := []string{"PORT=" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), "PROTECTS=" + strconv.FormatBool(b.canProtect)}
	result, err := b.run(context.Background(), limits, sc, Command{Script: proofScript, Env: env, Timeout: proofTimeout})
	if err != nil {
		return err
	}
	breaches, finished := strings.CutSuffix(result.Stdout, "done")
	after, _ := os.ReadFile(outside)
	switch {
	case !finished:
		return fmt.Errorf("a test command failed with exit code %d: %s", result.ExitCode, cmp.Or(result.Stopped, strings.TrimSpace(result.Stderr)))
	case breaches != "":
		return fmt.Errorf("a test command %s", strings.ReplaceAll(strings.TrimSpace(breaches), "\n", ", "))
	case string(after) != canary:
		return errors.New("a test command changed a file outside the workspace")
	case !exists(filepath.Join(sc.Workspace, "made")):
		return errors.New("a test command's file did not reach the workspace")
	}
	return nil
}

// proofFolder avoids /tmp if it can: a private /tmp would hide the canary and so prove too little.
func proofFolder() (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "knack-proof-")
	if err != nil {
		if dir, err = os.MkdirTemp("", "knack-proof-"); err != nil {
			return "", err
		}
	}
	return filepath.EvalSymlinks(dir)
}
