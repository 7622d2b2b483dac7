package suite

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/knack/knack/internal/yamlfile"
	"github.com/knack/knack/skill"
)

// The files of a suite. All of them are among a skill's EvalPaths.
var (
	taskFile    = regexp.MustCompile(`^(?i:(evals/)?eval\.ya?ml)$`)
	caseFile    = regexp.MustCompile(`^(?i:(evals/)?evals\.json|evals/golden[_-]cases\.json)$`)
	triggerFile = regexp.MustCompile(`^(?i:(evals/)?(eval|trigger|train|validation)[_-]queries\.json|evals/trigger(s|[_-]cases|[_-]evals?)\.json)$`)
)

// IsFile reports whether a path in a skill is one that suites are read from.
func IsFile(path string) bool {
	return taskFile.MatchString(path) || caseFile.MatchString(path) || triggerFile.MatchString(path)
}

// Read returns the suite among a skill's files. A skill without one has an empty suite.
func Read(s *skill.Skill) (*Suite, error) { return read(s, s) }

// reader gathers one suite from its files.
type reader struct {
	subject *skill.Skill // the skill under test
	folder  *skill.Skill // the files that hold the suite: usually the same
	suite   *Suite
	checks  []Grader        // the subject's named checks
	names   map[string]bool // of the cases so far
	queries map[string]bool // so far, and whether each should trigger
	file    string          // the one being read
	copies  map[string][]byte
}

func read(subject, folder *skill.Skill) (*Suite, error) {
	r := &reader{
		subject: subject, folder: folder, suite: &Suite{},
		names: map[string]bool{}, queries: map[string]bool{}, copies: map[string][]byte{},
	}
	for _, name := range subject.Checks {
		check, err := r.namedCheck(name)
		if err != nil {
			path, line := subject.Locate("evals")
			return nil, &yamlfile.Error{Path: path, Line: line, Message: err.Error()}
		}
		r.checks = append(r.checks, check)
	}
	for _, file := range folder.Files {
		if IsFile(file.Path) {
			if err := r.readFile(file); err != nil {
				return nil, err
			}
		}
	}
	return r.suite, nil
}

func (r *reader) readFile(file skill.File) error {
	r.file = file.Path
	top, err := yamlfile.Parse(r.where(), []byte(file.Data))
	switch {
	case err != nil:
	case taskFile.MatchString(file.Path):
		err = r.readTasks(top)
	case caseFile.MatchString(file.Path):
		err = r.readCases(top)
	default:
		err = r.readTriggers(top)
	}
	if err == nil && len(r.suite.Cases)+len(r.suite.Triggers) > maxCases {
		return r.at(top, fmt.Errorf("a suite can have at most %d cases and queries", maxCases))
	}
	return err
}

func (r *reader) where() string { return r.folder.PathOf(r.file) }

func (r *reader) decode(node *yaml.Node, into any) error {
	return yamlfile.DecodeNode(r.where(), node, into)
}

// at gives an error the place of a node, unless it has a place.
func (r *reader) at(node *yaml.Node, err error) error {
	if _, placed := errors.AsType[*yamlfile.Error](err); placed || err == nil {
		return err
	}
	return &yamlfile.Error{Path: r.where(), Line: node.Line, Message: err.Error()}
}

// each decodes the nodes one by one, and passes each value to use.
func each[T any](r *reader, nodes []yaml.Node, use func(T) error) error {
	for i := range nodes {
		var value T
		if err := r.decode(&nodes[i], &value); err != nil {
			return err
		}
		if err := use(value); err != nil {
			return r.at(&nodes[i], err)
		}
	}
	return nil
}

func (r *reader) addCase(c Case) error {
	c.Graders = append(c.Graders, r.checks...)
	var scored, weight float64
	for _, g := range c.Graders {
		if g.Scored() {
			scored, weight = scored+1, weight+g.Weight
		}
	}
	switch {
	case r.names[c.Name]:
		return fmt.Errorf("there is already a case named %q", c.Name)
	case len(c.Turns) == 0 || slices.ContainsFunc(c.Turns, blank):
		return fmt.Errorf("the case %q has no request for the agent, or an empty one", c.Name)
	case len(c.Graders) == 0:
		return fmt.Errorf("nothing grades the case %q", c.Name)
	case scored > 0 && weight == 0:
		return fmt.Errorf("every grader of the case %q has the weight 0", c.Name)
	}
	r.names[c.Name] = true
	r.suite.Cases = append(r.suite.Cases, c)
	return nil
}

// ignore notes a setting that has no effect here.
func (r *reader) ignore(setting, why string) {
	note := fmt.Sprintf("%s: %s is not used: %s", filepath.Base(r.file), setting, why)
	if !slices.Contains(r.suite.Notes, note) {
		r.suite.Notes = append(r.suite.Notes, note)
	}
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
