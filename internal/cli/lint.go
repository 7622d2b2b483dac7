package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/lint"
	"github.com/knack/knack/internal/registry"
	"github.com/knack/knack/skill"
)

func init() { register(lintCommand) }

type lintFlags struct {
	strict, rules  bool
	format, failOn string
	ignore         []string
}

func lintCommand(in *invocation) *cobra.Command {
	var f lintFlags
	cmd := &cobra.Command{
		Use:   "lint [PATH...]",
		Short: "Check a skill or a whole library, without a model",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.check(); err != nil {
				return badInput(err)
			}
			if in.json = in.json || f.format != "text"; f.rules {
				return in.printRules()
			}
			return in.lint(cmd, paths, f)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.strict, "strict", false, "make an error of all that the Agent Skills reference validator refuses")
	flags.StringVar(&f.format, "format", "text", "text, json or sarif")
	flags.StringVar(&f.failOn, "fail-on", "error", "exit 1 on an error, or on a warning too")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "leave out the warnings of these `RULES`")
	flags.BoolVar(&f.rules, "rules", false, "list the rules")
	return cmd
}

func (f lintFlags) check() error {
	for _, id := range f.ignore {
		if !slices.ContainsFunc(lint.Rules(), func(r lint.Rule) bool { return r.ID == id }) {
			return fmt.Errorf("there is no rule %q; --rules lists them", id)
		}
	}
	if !slices.Contains([]string{"text", "json", "sarif"}, f.format) || !slices.Contains([]string{"error", "warning"}, f.failOn) {
		return errors.New("--format is text, json or sarif, and --fail-on is error or warning")
	}
	return nil
}

func (in *invocation) printRules() error {
	return in.show(map[string]any{"rules": lint.Rules()}, func() {
		var rows [][]string
		for _, rule := range lint.Rules() {
			rows = append(rows, []string{rule.ID, string(rule.Severity), rule.Summary})
		}
		in.table(rows)
	})
}

func (in *invocation) lint(cmd *cobra.Command, paths []string, f lintFlags) (err error) {
	if len(paths) == 0 {
		settings, err := in.settings()
		if err != nil {
			return err
		}
		if paths = settings.Skills; len(paths) == 0 && holdsSkill(".") {
			paths = []string{"."}
		}
	}
	if paths, err = app.SkillFolders(paths, false); err != nil {
		return badInput(err)
	}
	library := skill.NewFolders(paths...).Scan()
	if len(library.Skills)+len(library.Problems) == 0 {
		return badInput(errors.New("there is no skill to check: name its folder"))
	}
	findings := lint.CheckLibrary(library, lint.Options{Strict: f.strict, Elsewhere: in.elsewhere(cmd, paths)})
	findings = slices.DeleteFunc(append([]lint.Finding{}, findings...), func(finding lint.Finding) bool {
		return finding.Severity == skill.Warning && slices.Contains(f.ignore, finding.Rule)
	})
	errs, warnings := lint.Count(findings, skill.Error), lint.Count(findings, skill.Warning)
	var result any = map[string]any{"skills": len(library.Skills), "errors": errs, "warnings": warnings, "findings": findings}
	if f.format == "sarif" {
		here, _ := os.Getwd() // without it, paths stay as they were given
		result = lint.SARIF(findings, here)
	}
	err = in.show(result, func() {
		for _, finding := range findings {
			in.printf("%s [%s]\n", finding.Problem, finding.Rule)
		}
		in.printf("%s: %s, %s\n", count(len(library.Skills), "skill"), count(errs, "error"), count(warnings, "warning"))
	})
	if err == nil && (errs > 0 || warnings > 0 && f.failOn == "warning") {
		err = exitError{code: exitFailed}
	}
	return err
}

func holdsSkill(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, skill.MainFile))
	return err == nil
}

// elsewhere finds a composed skill beside the checked ones, or in the library.
// Most checks never ask, and so open no data folder.
func (in *invocation) elsewhere(cmd *cobra.Command, paths []string) func(string) *skill.Skill {
	library := sync.OnceValue(func() func(string) *skill.Skill {
		if a, err := in.open(cmd.Context()); err == nil {
			if snapshot, err := a.Registry.Snapshot(cmd.Context()); err == nil {
				return snapshot.Find
			}
		}
		return registry.Bundled
	})
	return func(name string) *skill.Skill {
		for _, path := range paths {
			if beside := filepath.Join(path, "..", skill.SafeName(name)); holdsSkill(beside) {
				s, _ := skill.Read(beside)
				return s
			}
		}
		return library()(name)
	}
}
