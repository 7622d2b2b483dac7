package mcp

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultStartTimeout = 20 * time.Second
	defaultCallTimeout  = 2 * time.Minute
)

// Server says how to reach one MCP server: an entry under mcp in knack.yaml. In
// Args, Env, URL and Headers, ${NAME} stands for an environment variable.
type Server struct {
	// Command starts a server that speaks on its standard input and output.
	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	Dir     string            `yaml:"dir"`

	// URL is the endpoint of a streamable HTTP server.
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`

	StartTimeout time.Duration `yaml:"start_timeout"` // to connect and list the tools
	Timeout      time.Duration `yaml:"timeout"`       // for one call
}

// A name with two underscores in a row, or one at an end, would make
// mcp__server__tool ambiguous.
var serverName = regexp.MustCompile(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`)

// Validate reports what is wrong with a server's name or settings.
func (s Server) Validate(name string) error {
	switch {
	case !serverName.MatchString(name) || len(name) > 32:
		return errors.New("a server's name is up to 32 letters, digits and hyphens, with single underscores between them")
	case (s.Command == "") == (s.URL == ""):
		return errors.New("give either command or url")
	case s.Command != "" && len(s.Headers) > 0:
		return errors.New("headers go with url; a command takes env")
	case s.URL != "" && len(s.Args)+len(s.Env) > 0:
		return errors.New("args and env go with command; a url takes headers")
	case s.Timeout < 0 || s.StartTimeout < 0:
		return errors.New("a timeout cannot be negative")
	}
	return nil
}

var (
	variable = regexp.MustCompile(`\$\{\w+\}`)
	// A value that is written out is a secret if its key says so.
	secretKey = regexp.MustCompile(`(?i)key|token|secret|passw|auth|cookie|credential`)
	// These say where things are. A command inherits them, and no other variable.
	inherited = []string{
		"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "PWD",
		"APPDATA", "LOCALAPPDATA", "USERPROFILE", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "COMSPEC", "TEMP",
	}
)

// An expander fills in variables, and keeps the secrets among the values.
type expander struct {
	secrets []string
	unset   []string
}

func (e *expander) server(s Server) (Server, error) {
	s.URL, s.Env, s.Headers = e.text(s.URL), e.values(s.Env), e.values(s.Headers)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = e.text(arg)
	}
	if len(e.unset) > 0 {
		return s, fmt.Errorf("the environment does not set %s", strings.Join(e.unset, ", "))
	}
	if address, err := url.Parse(s.URL); s.URL != "" && (err != nil || address.Scheme != "http" && address.Scheme != "https") {
		return s, errors.New("its url must start with http:// or https://")
	}
	return s, nil
}

func (e *expander) text(text string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value := os.Getenv(name)
		if value == "" {
			e.unset = append(e.unset, name)
		} else if !slices.Contains(inherited, name) {
			e.secrets = append(e.secrets, value)
		}
		return value
	})
}

func (e *expander) values(written map[string]string) map[string]string {
	values := map[string]string{}
	for key, text := range written {
		values[key] = e.text(text)
		if words := strings.Fields(text); secretKey.MatchString(key) && values[key] == text && len(words) > 0 {
			e.secrets = append(e.secrets, words[len(words)-1]) // without "Bearer"
		}
	}
	return values
}
