package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Config is the sandbox section of knack.yaml. The zero value holds the defaults.
type Config struct {
	Backend    string        `yaml:"backend"`
	Wrapper    []string      `yaml:"wrapper"` // a program that confines commands, with its arguments
	Timeout    time.Duration `yaml:"timeout"`
	MemoryMB   int           `yaml:"memory_mb"`
	Processes  int           `yaml:"processes"` // threads count too
	FileSizeMB int           `yaml:"file_size_mb"`
	OutputKB   int           `yaml:"output_kb"` // kept of each stream
}

const (
	auto       = "auto"
	namespaces = "namespaces"
	seccomp    = "seccomp"
	seatbelt   = "seatbelt"
	wrapper    = "wrapper"

	minMemoryMB = 128
	maxLimit    = 1 << 22
)

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	names := []string{auto, namespaces, seccomp, seatbelt, wrapper}
	c = c.withDefaults()
	switch {
	case !slices.Contains(names, c.Backend):
		return fmt.Errorf("sandbox.backend is %q; it must be one of %s", c.Backend, strings.Join(names, ", "))
	case !c.isAuto() && (c.Backend == wrapper) != (len(c.Wrapper) > 0):
		return errors.New("sandbox.wrapper must be set for the wrapper backend, and for no other")
	case len(c.Wrapper) > 0 && isContainer(c.Wrapper) && (len(c.Wrapper) < 3 || c.Wrapper[1] != "run"):
		return fmt.Errorf("sandbox.wrapper must have the form [%s, run, IMAGE]", c.Wrapper[0])
	case c.Timeout < time.Millisecond:
		return errors.New("sandbox.timeout must be a positive time with a unit, such as 90s")
	case c.MemoryMB < minMemoryMB:
		return fmt.Errorf("sandbox.memory_mb must be at least %d", minMemoryMB)
	case min(c.Processes, c.FileSizeMB, c.OutputKB) < 0, max(c.MemoryMB, c.Processes, c.FileSizeMB, c.OutputKB) > maxLimit:
		return fmt.Errorf("the sandbox's limits must be between 1 and %d", maxLimit)
	}
	return nil
}

func (c Config) isAuto() bool { return c.Backend == "" || c.Backend == auto }

func (c Config) withDefaults() Config {
	c.Backend = cmp.Or(c.Backend, auto)
	c.Timeout = cmp.Or(c.Timeout, 2*time.Minute)
	c.MemoryMB = cmp.Or(c.MemoryMB, 4096)
	c.Processes = cmp.Or(c.Processes, 512)
	c.FileSizeMB = cmp.Or(c.FileSizeMB, 1024)
	c.OutputKB = cmp.Or(c.OutputKB, 1024)
	return c
}
