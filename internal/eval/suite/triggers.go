package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

type triggerSpec struct {
	ID            any       `yaml:"id"`
	Name          any       `yaml:"name"`
	Request       request   `yaml:",inline"`
	ShouldTrigger *bool     `yaml:"should_trigger"`
	Expected      string    `yaml:"expected"`
	ExpectedSkill yaml.Node `yaml:"expected_skill"` // null for none
	Labels        labels    `yaml:",inline"`
}

// expectations are the words that suites use under "expected".
var expectations = map[string]bool{
	"true": true, "trigger": true, "select": true,
	"false": false, "no_trigger": false, "no-trigger": false, "do-not-select": false,
}

func (r *reader) readTriggers(top *yaml.Node) error {
	var file struct {
		Cases            []yaml.Node `yaml:"cases"`
		Queries          []yaml.Node `yaml:"queries"`
		ShouldTrigger    []yaml.Node `yaml:"should_trigger"`
		Positive         []yaml.Node `yaml:"positive"`
		ShouldNotTrigger []yaml.Node `yaml:"should_not_trigger"`
		Negative         []yaml.Node `yaml:"negative"`
		Labels           labels      `yaml:",inline"`
	}
	if err := r.decodeList(top, &file.Cases, &file); err != nil {
		return err
	}
	return cmp.Or(
		r.addTriggers(slices.Concat(file.Cases, file.Queries), nil),
		r.addTriggers(slices.Concat(file.ShouldTrigger, file.Positive), new(true)),
		r.addTriggers(slices.Concat(file.ShouldNotTrigger, file.Negative), new(false)),
	)
}

// addTriggers reads a list of queries. Should is what the list's own name says of them.
func (r *reader) addTriggers(nodes []yaml.Node, should *bool) error {
	for i := range nodes {
		node := &nodes[i]
		var spec triggerSpec
		if node.Kind == yaml.ScalarNode {
			spec.Request.Query = node.Value
		} else if err := r.decode(node, &spec); err != nil {
			return err
		}
		if err := r.addTrigger(spec, should); err != nil {
			return r.at(node, err)
		}
	}
	return nil
}

func (r *reader) addTrigger(spec triggerSpec, listed *bool) error {
	query, err := spec.Request.text()
	should := spec.ShouldTrigger
	if word, known := expectations[strings.ToLower(spec.Expected)]; known {
		should = cmp.Or(should, &word)
	}
	if !spec.ExpectedSkill.IsZero() {
		should = cmp.Or(should, new(spec.ExpectedSkill.Value == r.subject.Name))
	}
	should = cmp.Or(should, listed)
	earlier, repeated := r.queries[query]
	switch {
	case err != nil:
		return err
	case blank(query):
		return errors.New("the entry needs a query")
	case should == nil:
		return errors.New("the query needs should_trigger: true or false")
	case repeated && earlier != *should:
		return fmt.Errorf("the query %q is listed both as one that should trigger and as one that should not", query)
	case !repeated:
		r.queries[query] = *should
		r.suite.Triggers = append(r.suite.Triggers, Trigger{Query: query, Should: *should})
	}
	return nil
}
