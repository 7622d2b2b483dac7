package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/knack/knack/internal/flow/spec"
	"github.com/knack/knack/internal/guard"
)

// verify runs a verifier's check. Findings fail the step, unless it is optional or
// its loop has rounds left in which to mend them.
func verify(step *spec.Step, round int, input json.RawMessage) (any, error) {
	output, findings, err := check(step.Check, input)
	if err != nil {
		return nil, fmt.Errorf("the input of the check %s: %w", step.Check, err)
	}
	output["passed"], output["findings"] = len(findings) == 0, append([]string{}, findings...)
	if len(findings) > 0 && !step.Optional && (step.InLoop == nil || round == step.InLoop.Rounds) {
		return output, errors.New(strings.Join(findings[:min(len(findings), 5)], "; "))
	}
	return output, nil
}

func check(name string, input json.RawMessage) (output map[string]any, findings []string, err error) {
	switch name {
	case spec.CheckCitations:
		var research guard.Research
		err = decode(input, &research, "claims", "sources")
		coverage, findings := guard.Citations(research)
		return map[string]any{"supported": coverage.Supported, "unsupported": coverage.Unsupported, "gaps": coverage.Gaps}, findings, err
	case spec.CheckReport:
		var draft guard.Draft
		err = decode(input, &draft, "report", "claims")
		markdown, findings := guard.Report(draft)
		return map[string]any{"markdown": markdown}, findings, err
	}
	var answer struct {
		Text, Sources any
		Tools         []string
	}
	if name == guard.FiguresFromTools {
		err = decode(input, &answer, "text", "sources")
	} else {
		err = decode(input, &answer, "tools")
	}
	if finding := guard.Check(name, spec.Text(answer.Text), guard.Evidence{Sources: []string{spec.Text(answer.Sources)}, Tools: answer.Tools}); finding != "" {
		findings = append(findings, finding)
	}
	return map[string]any{}, findings, err
}

// decode insists on some keys, since a check of nothing would pass.
func decode(input json.RawMessage, into any, keys ...string) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(input, &given); err != nil {
		return err
	}
	for _, key := range keys {
		if given[key] == nil {
			return fmt.Errorf("it needs %s", strings.Join(keys, " and "))
		}
	}
	return json.Unmarshal(input, into)
}
