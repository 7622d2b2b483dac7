package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

const maxTimeoutSeconds = 24 * 60 * 60

// tasksSpec is skillgrade's eval.yaml, with triggers, turns and checks added.
type tasksSpec struct {
	Version  string `yaml:"version"`
	Skill    string `yaml:"skill"`
	Defaults struct {
		Task      taskSettings `yaml:",inline"`
		Threshold *float64     `yaml:"threshold"`
		ACP       struct {
			Command string            `yaml:"command"`
			Env     map[string]string `yaml:"env"`
		} `yaml:"acp"`
	} `yaml:"defaults"`
	Tasks    []yaml.Node `yaml:"tasks"`
	Triggers yaml.Node   `yaml:"triggers"`
}

// taskSettings may stand in the defaults and in a task.
type taskSettings struct {
	Trials         *int     `yaml:"trials"`
	Timeout        *float64 `yaml:"timeout"`
	PassScore      *float64 `yaml:"pass_score"`
	GraderModel    string   `yaml:"grader_model"`
	GraderProvider string   `yaml:"grader_provider"`
	Agent          string   `yaml:"agent"`
	Command        string   `yaml:"command"`
	Model          string   `yaml:"model"`
	Provider       string   `yaml:"provider"`
	Docker         struct {
		Base  string `yaml:"base"`
		Setup string `yaml:"setup"`
	} `yaml:"docker"`
	Environment struct {
		CPUs     float64 `yaml:"cpus"`
		MemoryMB float64 `yaml:"memory_mb"`
	} `yaml:"environment"`
}

type taskSpec struct {
	Name        string       `yaml:"name"`
	Instruction string       `yaml:"instruction"`
	Turns       []string     `yaml:"turns"`
	Workspace   []yaml.Node  `yaml:"workspace"`
	Graders     []yaml.Node  `yaml:"graders"`
	Solution    string       `yaml:"solution"`
	Expected    any          `yaml:"expected"`
	Metadata    any          `yaml:"metadata"`
	Settings    taskSettings `yaml:",inline"`
}

type inputSpec struct {
	Src   string `yaml:"src"`
	Dest  string `yaml:"dest"`
	Chmod string `yaml:"chmod"`
}

func (r *reader) readTasks(top *yaml.Node) error {
	var spec tasksSpec
	if err := r.decode(top, &spec); err != nil {
		return err
	}
	defaults := spec.Defaults
	if err := cmp.Or(share("threshold", defaults.Threshold), r.checkSettings(defaults.Task)); err != nil {
		return r.at(valueOf(top, "defaults"), err)
	}
	r.suite.Threshold = orZero(defaults.Threshold)
	r.suite.Command, r.suite.ACP = defaults.Task.Command, defaults.ACP.Command
	if len(defaults.ACP.Env) > 0 {
		r.ignore("acp.env", "pass variables with --agent-env")
	}
	if err := each(r, spec.Tasks, func(task taskSpec) error { return r.addTask(task, defaults.Task) }); err != nil {
		return err
	}
	if spec.Triggers.IsZero() {
		return nil
	}
	return r.readTriggers(&spec.Triggers)
}

func (r *reader) checkSettings(s taskSettings) error {
	if s.Agent != "" || s.Model != "" {
		r.ignore("the choice of agent or model", "choose with --agent and --model")
	}
	if s.Docker.Setup != "" {
		r.ignore("docker.setup", "trials run in knack's sandbox, with the programs of this machine")
	}
	switch {
	case s.Trials != nil && (*s.Trials < 1 || *s.Trials > MaxTrials):
		return fmt.Errorf("trials must be from 1 to %d", MaxTrials)
	case s.Timeout != nil && !(*s.Timeout > 0 && *s.Timeout <= maxTimeoutSeconds):
		return fmt.Errorf("timeout must be above 0 and at most %d seconds", maxTimeoutSeconds)
	}
	return share("pass_score", s.PassScore)
}

func share(key string, value *float64) error {
	if value != nil && !(*value > 0 && *value <= 1) {
		return fmt.Errorf("%s must be above 0 and at most 1", key)
	}
	return nil
}

func (r *reader) addTask(task taskSpec, defaults taskSettings) error {
	own := task.Settings
	if blank(task.Name) {
		return errors.New("the task needs a name")
	}
	if err := r.checkSettings(own); err != nil {
		return err
	}
	own.GraderModel = cmp.Or(own.GraderModel, defaults.GraderModel)
	own.GraderProvider = cmp.Or(own.GraderProvider, defaults.GraderProvider)
	c := Case{
		Name:      task.Name,
		Solution:  r.command(task.Solution),
		Trials:    orZero(cmp.Or(own.Trials, defaults.Trials)),
		PassScore: orZero(cmp.Or(own.PassScore, defaults.PassScore)),
		Timeout:   time.Duration(orZero(cmp.Or(own.Timeout, defaults.Timeout)) * float64(time.Second)),
	}
	err := cmp.Or(
		r.addTurns(&c, task),
		r.addInputs(&c, task.Workspace),
		toJSON(&c.Expected, task.Expected),
		toJSON(&c.Metadata, task.Metadata),
		each(r, task.Graders, func(spec graderSpec) error {
			g, err := r.grader(spec, own)
			c.Graders = append(c.Graders, g)
			return err
		}),
	)
	if err != nil {
		return err
	}
	c.Support = r.support(c)
	return r.addCase(c)
}

func (r *reader) addTurns(c *Case, task taskSpec) error {
	turns := task.Turns
	if task.Instruction != "" {
		turns = append([]string{task.Instruction}, turns...)
	}
	for _, turn := range turns {
		text, err := r.textOrFile(turn)
		if err != nil {
			return err
		}
		c.Turns = append(c.Turns, text)
	}
	return nil
}

func (r *reader) addInputs(c *Case, entries []yaml.Node) error {
	for i := range entries {
		node := &entries[i]
		var input inputSpec
		if node.Kind == yaml.ScalarNode {
			input.Src = node.Value
		} else if err := r.decode(node, &input); err != nil {
			return err
		}
		// In skillgrade's container the working folder is /workspace.
		dest := cmp.Or(strings.TrimPrefix(input.Dest, "/workspace/"), path.Base(clean(input.Src)))
		mode, _ := strconv.ParseUint(input.Chmod, 8, 32)
		if err := r.addInput(c, input.Src, dest, mode&0o111 != 0 || strings.Contains(input.Chmod, "x")); err != nil {
			return r.at(node, err)
		}
	}
	return nil
}

func toJSON(into *json.RawMessage, value any) (err error) {
	if value != nil {
		*into, err = json.Marshal(value)
	}
	return err
}

// valueOf returns the value of a mapping's key, or else the mapping.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return mapping
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }
