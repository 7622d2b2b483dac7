package cli

import (
	"cmp"
	"errors"
	"os/user"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/govern"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/skill"
)

func init() {
	register(submitCommand)
	register(approveCommand)
	register(rejectCommand)
	register(waiveCommand)
}

// localUser is the admin of a local data folder.
func localUser() govern.Actor {
	actor := govern.Actor{Name: "local", Admin: true, Local: true}
	if current, err := user.Current(); err == nil {
		actor.Name = cmp.Or(current.Username, actor.Name)
	}
	return actor
}

func addReason(cmd *cobra.Command, reason *string, required bool) {
	cmd.Flags().StringVar(reason, "reason", "", "why; it stays on record")
	if required {
		_ = cmd.MarkFlagRequired("reason") // it fails only for a flag that does not exist
	}
}

func submitCommand(in *invocation) *cobra.Command {
	var trials trialFlags
	cmd := &cobra.Command{
		Use:   "submit DIR",
		Short: "Store a skill as a draft, and run its gates",
		Long: "Store a skill as a draft, and run its gates. NAME@VERSION runs those of a stored draft again.\n\n" +
			"It exits 0 when only the review is left, 1 if a gate failed and 3 if one could not be checked.",
		Args: cobra.ExactArgs(1),
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) (err error) {
			var s *skill.Skill
			if isName(args[0]) && strings.Contains(args[0], "@") {
				_, s, err = a.Governor().Open(cmd.Context(), args[0])
			} else {
				s, err = suite.ReadSkill(args[0])
			}
			if err := cmp.Or(err, trials.settle(cmd)); err != nil {
				return badInput(err)
			}
			progress := &evalProgress{in: in}
			trials.options.OnProgress = progress.show
			v, err := a.Governor().Submit(cmd.Context(), localUser(), s, trials.options)
			if progress.end(); err != nil {
				return err
			}
			return errors.Join(in.showVersion(v), exitForGates(v))
		}),
	}
	trials.add(cmd)
	cmd.Flags().StringVar(&in.corpus, "corpus", "", "search the documents in `DIR` instead of the web")
	cmd.Flags().StringVar(&in.gold, "gold", "", "replay the labelled requests of `FILE` too")
	return cmd
}

func exitForGates(v store.Version) error {
	blocking := govern.Blocking(v)
	switch {
	case len(blocking) == 0:
		return nil
	case slices.ContainsFunc(blocking, func(g store.Gate) bool { return g.Status == govern.Failed }):
		return exitError{code: exitFailed}
	}
	return exitError{code: exitInconclusive}
}

func (in *invocation) showVersion(v store.Version) error {
	return in.show(v, func() {
		for _, gate := range v.Gates {
			in.printf("%-11s %s\n", gate.Name, strings.ReplaceAll(gate.Status, "_", " "))
			if gate.Status == govern.Waived {
				in.printf("  by %s: %s\n", gate.Waiver.By, gate.Waiver.Reason)
			}
			for _, finding := range gate.Findings {
				in.printf("  %s\n", oneLine(finding, 400))
			}
			if gate.Eval != "" && gate.Status != govern.Passed {
				in.printf("  knack eval show %s --preview\n", gate.Eval)
			}
		}
		in.printf("\n%s (%s): %s\n", v.Ref(), v.Digest, describeStatus(v))
		if v.Status == store.Draft && len(govern.Blocking(v)) == 0 {
			in.printf("To publish it: knack approve %s\n", v.Ref())
		}
	})
}

func describeStatus(v store.Version) string {
	switch blocking := govern.Blocking(v); {
	case v.Current:
		return string(v.Status) + ", current"
	case v.Status != store.Draft:
		return string(v.Status)
	case len(blocking) > 0:
		return "draft, held at " + blocking[0].Name
	}
	return "draft, awaiting review"
}

// changeCommand makes a command that changes one version and shows it.
func (in *invocation) changeCommand(use, short string, args cobra.PositionalArgs,
	change func(cmd *cobra.Command, g *govern.Governor, args []string) (store.Version, error),
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args,
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			v, err := change(cmd, a.Governor(), args)
			if v.Name == "" || err != nil && !errors.Is(err, govern.ErrRefused) {
				return err
			}
			return errors.Join(in.showVersion(v), err)
		}),
	}
}

func approveCommand(in *invocation) *cobra.Command {
	var digest string
	cmd := in.changeCommand("approve NAME@VERSION", "Publish a draft whose gates have passed", cobra.ExactArgs(1),
		func(cmd *cobra.Command, g *govern.Governor, args []string) (store.Version, error) {
			return g.Approve(cmd.Context(), localUser(), args[0], digest)
		})
	cmd.Flags().StringVar(&digest, "digest", "", "refuse unless the draft still has this `DIGEST`")
	return cmd
}

func rejectCommand(in *invocation) *cobra.Command {
	var reason string
	cmd := in.changeCommand("reject NAME@VERSION", "Fail a draft's review", cobra.ExactArgs(1),
		func(_ *cobra.Command, g *govern.Governor, args []string) (store.Version, error) {
			return g.Reject(localUser(), args[0], reason)
		})
	addReason(cmd, &reason, true)
	return cmd
}

func waiveCommand(in *invocation) *cobra.Command {
	var reason string
	cmd := in.changeCommand("waive NAME@VERSION GATE...", "Let a draft through some gates, on record", cobra.MinimumNArgs(2),
		func(_ *cobra.Command, g *govern.Governor, args []string) (store.Version, error) {
			return g.Waive(localUser(), args[0], args[1:], reason)
		})
	addReason(cmd, &reason, true)
	return cmd
}
