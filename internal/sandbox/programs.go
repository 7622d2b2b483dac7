package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/knack/knack/internal/scope"
)

// systemPaths are what programs need of the system. /etc, /opt and /usr are not
// granted whole: they hold keys and people's applications too.
var systemPaths = map[string]string{
	"/":             "bin sbin lib lib32 lib64 nix/store snap",
	"/usr":          "bin sbin lib lib32 lib64 libexec include share",
	"/usr/local":    "bin sbin lib lib64 libexec include share opt Cellar etc/openssl@3 etc/ca-certificates",
	"/opt/homebrew": "bin sbin lib libexec include share opt Cellar Frameworks etc/openssl@3 etc/ca-certificates",
	"/etc": `alternatives ld.so.cache localtime timezone passwd group nsswitch.conf hosts services protocols os-release
		mime.types magic fonts profile perl R texmf libreoffice chromium.d papersize crypto-policies
		ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs pki/tls/openssl.cnf`,
	"/var":                       "cache/fontconfig lib/texmf",
	"/home/linuxbrew/.linuxbrew": "bin lib opt share Cellar",
	"/System":                    "Library Cryptexes Volumes/Preboot/Cryptexes",
	"/Library":                   "Apple Developer/CommandLineTools Frameworks Java Fonts",
	"/Applications":              "Xcode.app",
	"/private/var":               "db/timezone db/dyld db/xcode_select_link select",
}

var systemGlobs = []string{"/etc/java*", "/etc/python3*", "/etc/ImageMagick*"}

// installParts lists, for each interpreter, the parts of its installation. The
// folder itself is not granted: it may be a project or ~/.local.
var installParts = map[string]string{
	"python3": "bin lib lib64 include ssl pyvenv.cfg",
	"node":    "bin lib include",
	"ruby":    "bin lib",
	"java":    "bin lib conf release",
	"go":      "bin lib pkg src go.env VERSION",
}

const (
	// managerParts are those of pyenv, rbenv and their like, beside their shims.
	managerParts = "bin libexec plugins pyenv.d rbenv.d versions version installs"
	// homeParts are where uv, pipx and pip --user install.
	homeParts = ".local/lib .local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs"
)

var venvBase = regexp.MustCompile(`(?m)^home *= *(.+?)\r?$`)

// programPaths returns the existing paths that every command may read and
// execute: the system's, and the toolchains on the PATH.
func programPaths() []string {
	var paths []string
	for dir, parts := range systemPaths {
		paths = append(paths, existing(dir, parts)...)
	}
	for _, glob := range systemGlobs {
		matches, _ := filepath.Glob(glob)
		paths = append(paths, matches...)
	}
	home, _ := os.UserHomeDir()
	paths = append(paths, existing(home, homeParts)...)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !covered(paths, dir) || dir == "/usr/local/bin" {
			paths = append(paths, toolchainPaths(filepath.Clean(dir))...)
		}
	}
	return outermost(slices.DeleteFunc(paths, func(path string) bool { return scope.Within(path, home) }))
}

// toolchainPaths returns what the programs in one folder of the PATH need.
func toolchainPaths(dir string) []string {
	name, prefix := filepath.Base(dir), filepath.Dir(dir)
	if name == "shims" {
		return existing(prefix, "shims "+managerParts)
	}
	if !strings.HasSuffix(name, "bin") {
		return nil
	}
	paths := existing(prefix, name)
	for program, parts := range installParts {
		if _, err := os.Lstat(filepath.Join(dir, program)); err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(filepath.Join(dir, program)); err == nil {
			paths = append(paths, existing(filepath.Dir(filepath.Dir(target)), parts)...)
		}
	}
	if config, err := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg")); err == nil {
		paths = append(paths, existing(prefix, installParts["python3"])...)
		if base := venvBase.FindSubmatch(config); base != nil {
			paths = append(paths, existing(filepath.Dir(string(base[1])), installParts["python3"])...)
		}
	}
	return paths
}

// existing returns those of the space-separated parts that exist under an absolute dir.
func existing(dir, parts string) []string {
	if !filepath.IsAbs(dir) || !exists(dir) {
		return nil
	}
	var paths []string
	for part := range strings.FieldsSeq(parts) {
		if path := filepath.Join(dir, part); exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func covered(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return scope.Within(dir, path) })
}

// outermost sorts paths and drops those that lie in another.
func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !covered(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// programMounts returns programPaths as read-only mounts.
func programMounts() []mount {
	var mounts []mount
	for _, path := range programPaths() {
		if m, ok := readOnlyMount(path); ok {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

var bashPath = sync.OnceValue(func() string {
	if path, err := exec.LookPath("bash"); err == nil && !exists("/bin/bash") {
		return path
	}
	return "/bin/bash"
})
