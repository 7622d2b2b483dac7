package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const gitTimeout = 10 * time.Minute

// gitArchive fetches one commit as a tar file, and notes in the source which it
// was. Nothing is checked out, so no hook or filter runs.
func (h *haul) gitArchive(ctx context.Context, source *Source) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	dir, err := os.MkdirTemp(h.scratch, "git-")
	if err != nil {
		return "", err
	}
	git := func(args ...string) error {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", dir}, args...)...)
		cmd.Env = append(os.Environ(), "GIT_ALLOW_PROTOCOL=https:ssh:file", "LC_ALL=C")
		cmd.WaitDelay = time.Second
		if said, err := cmd.CombinedOutput(); err != nil {
			text := strings.ReplaceAll(strings.TrimSpace(string(said)), source.Location, withoutSecrets(source.Location))
			return fmt.Errorf("git %s: %w: %s", args[0], err, text)
		}
		return nil
	}
	// A pinned tag is asked for by name, so that one which has moved is noticed.
	wanted := cmp.Or(source.Commit, source.Ref, "HEAD")
	if source.Tag {
		wanted = "refs/tags/" + strings.TrimPrefix(source.Ref, "refs/tags/")
	}
	if err := git("init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	if err := git("fetch", "--quiet", "--depth=1", "--no-tags", "--", source.Location, wanted); err != nil {
		return "", err
	}
	fetched, err := os.ReadFile(filepath.Join(dir, "FETCH_HEAD"))
	if err != nil {
		return "", err
	}
	commit, err := exec.CommandContext(ctx, "git", "--git-dir", dir, "rev-parse", "FETCH_HEAD^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("%s is no commit: %w", wanted, err)
	}
	pinned := source.Commit
	source.Commit, source.Tag = strings.TrimSpace(string(commit)), strings.Contains(string(fetched), "\ttag '")
	if pinned != "" && pinned != source.Commit {
		return "", fmt.Errorf("%s has moved from the pinned commit %s to %s", source.Ref, pinned, source.Commit)
	}

	// The bytes must be the committed ones on every machine.
	const verbatim = "* -export-ignore -export-subst -text -ident -filter -working-tree-encoding\n"
	if err := cmp.Or(os.MkdirAll(filepath.Join(dir, "info"), 0o700), os.WriteFile(filepath.Join(dir, "info", "attributes"), []byte(verbatim), 0o600)); err != nil {
		return "", err
	}
	packed := filepath.Join(dir, "tree.tar")
	return packed, git("archive", "--format=tar", "--output", packed, source.Commit)
}
