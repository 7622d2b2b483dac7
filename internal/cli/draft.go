package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/draft"
	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/model"
	"github.com/knack/knack/skill"
)

func init() { register(examplesCommand) }

func evalInitCommand(in *invocation) *cobra.Command {
	var template bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Draft an eval.yaml with the model, or write a commented template without one",
		Args:  cobra.MaximumNArgs(1),
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			s, err := suite.ReadSkill(append(args, ".")[0])
			if err != nil {
				return badInput(err)
			}
			if !strings.EqualFold(filepath.Base(s.Path), skill.MainFile) {
				return badInput(fmt.Errorf("%s has no folder to keep a suite in: move it to %s/SKILL.md", s.Path, s.Name))
			}
			if _, exists := s.File("eval.yaml"); exists {
				return badInput(fmt.Errorf("%s exists already", s.PathOf("eval.yaml")))
			}
			text := draft.Template
			if !template {
				if text, err = draft.Suite(cmd.Context(), a.Model, s); errors.Is(err, model.ErrUnavailable) {
					in.progressf("%v\nWriting a template instead.\n", err)
					text, template = draft.Template, true
				} else if err != nil {
					return fmt.Errorf("%w; --template writes a suite to fill in", err)
				}
			}
			if err := skill.WriteFiles(filepath.Dir(s.Path), []skill.File{{Path: "eval.yaml", Data: text}}); err != nil {
				return err
			}
			path := s.PathOf("eval.yaml")
			return in.show(map[string]any{"path": path, "template": template}, func() {
				in.printf("Wrote %s. Edit it, then run: knack eval %s\n", path, filepath.Dir(path))
			})
		}),
	}
	cmd.Flags().BoolVar(&template, "template", false, "write the template, and ask no model")
	return cmd
}

func examplesCommand(in *invocation) *cobra.Command {
	var acceptAll bool
	cmd := &cobra.Command{
		Use:   "examples [SKILL...]",
		Short: "Draft example requests for skills that have none",
		Long: "Draft example requests for the named skills, or for those that have none.\n\n" +
			"At a terminal, each skill's drafts are put to you, and those that you accept go into its library's\n" +
			"routing.json. Elsewhere they are only printed, unless --accept is given.",
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, names []string) error {
			snapshot, err := in.snapshot(cmd.Context(), a)
			if err != nil {
				return err
			}
			skills, err := in.folderSkills(cmd.Context(), a, names)
			if err != nil {
				return err
			}
			drafts := map[string][]string{}
			for _, s := range skills {
				if len(names) > 0 || len(s.Examples)+len(snapshot.Library.Examples[s.Name]) == 0 && !s.ExplicitOnly {
					if drafts[s.Name], err = in.draftExamples(cmd.Context(), a, s, acceptAll); err != nil {
						return fmt.Errorf("%s: %w", s.Name, err)
					}
				}
			}
			return in.show(drafts, func() { in.printf("Drafted examples for %s.\n", count(len(drafts), "skill")) })
		}),
	}
	cmd.Flags().BoolVar(&acceptAll, "accept", false, "save every draft without asking")
	return cmd
}

func (in *invocation) draftExamples(ctx context.Context, a *app.App, s *skill.Skill, accepted bool) ([]string, error) {
	requests, err := draft.Examples(ctx, a.Model, s)
	if err != nil {
		return nil, err
	}
	in.progressf("%s\n  %s\n", s.Name, strings.Join(requests, "\n  "))
	if !accepted && isTerminal(os.Stdin) {
		in.progressf("Accept these? [y/N] ")
		answer, _ := in.readLine(ctx)
		accepted = strings.HasPrefix(strings.ToLower(answer), "y")
	}
	if accepted {
		err = draft.Accept(a.Registry.FolderOf(s), s.Name, requests)
	}
	return requests, cmp.Or(err, ctx.Err())
}
