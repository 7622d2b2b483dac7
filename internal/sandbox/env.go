package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// inherited are the only variables of knack's own that a command sees. They
// choose among the installed toolchains.
var inherited = []string{"PATH", "TZ", "PYENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME"}

// hostEnv is the part of the environment that describes this machine's programs.
func hostEnv() []string {
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "SHELL=" + bashPath()}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	if home, err := os.UserHomeDir(); err == nil && runtime.GOOS == "linux" {
		env = append(env, "PYTHONUSERBASE="+filepath.Join(home, ".local"))
	}
	return env
}

// env returns the command's whole environment, on top of base. The last value of a name wins.
func (j *job) env(base []string, temp, proxyAddress string) []string {
	locale := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		locale = "UTF-8"
	}
	vars := map[string]string{
		"HOME": temp, "TMPDIR": temp, "LC_CTYPE": locale, "TERM": "dumb",
		"GIT_CONFIG_NOSYSTEM": "1", // git stops if it cannot read that file
		"PYTHONUNBUFFERED":    "1", // so that a killed script's output is kept
	}
	if j.proxy != nil {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			vars[name] = "http://" + proxyAddress
		}
		vars["NODE_USE_ENV_PROXY"] = "1"
	}
	if len(j.scope.Skills) == 1 {
		vars["SKILL_DIR"] = slices.Collect(maps.Values(j.scope.Skills))[0]
	}
	for _, entry := range slices.Concat(base, j.Env) {
		name, value, _ := strings.Cut(entry, "=")
		vars[name] = value
	}
	maps.Copy(vars, j.scope.Secrets)
	env := make([]string, 0, len(vars))
	for name, value := range vars {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}
