package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/govern"
	"github.com/knack/knack/internal/store"
)

func init() {
	register(deprecateCommand)
	register(retireCommand)
	register(rollbackCommand)
}

func deprecateCommand(in *invocation) *cobra.Command {
	var reason, replacement string
	cmd := &cobra.Command{
		Use:   "deprecate NAME[@VERSION]",
		Short: "Warn at each use of a version, or of all of a skill's versions",
		Args:  cobra.ExactArgs(1),
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return in.showWithdrawal(a.Governor().Deprecate(cmd.Context(), localUser(), args[0], reason, replacement))
		}),
	}
	addReason(cmd, &reason, true)
	cmd.Flags().StringVar(&replacement, "replacement", "", "the `SKILL` or version to use instead")
	return cmd
}

func retireCommand(in *invocation) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "retire NAME[@VERSION]",
		Short: "Take a version, or all of a skill's versions, out of use for good",
		Args:  cobra.ExactArgs(1),
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			return in.showWithdrawal(a.Governor().Retire(cmd.Context(), localUser(), args[0], reason))
		}),
	}
	addReason(cmd, &reason, true)
	return cmd
}

func (in *invocation) showWithdrawal(w govern.Withdrawal, err error) error {
	if err != nil {
		return err
	}
	return in.show(w, func() {
		for _, v := range w.Versions {
			in.printf("%s is %s.\n", v.Ref(), v.Status)
		}
		if len(w.Flows) > 0 {
			in.printf("These flows use it: %s\n", strings.Join(w.Flows, ", "))
		}
		if len(w.Dependents) > 0 {
			in.printf("These skills compose it: %s\n", strings.Join(w.Dependents, ", "))
		}
	})
}

func rollbackCommand(in *invocation) *cobra.Command {
	var reason string
	cmd := in.changeCommand("rollback NAME[@VERSION]", "Make a published version current: the one named, or the one before", cobra.ExactArgs(1),
		func(cmd *cobra.Command, g *govern.Governor, args []string) (store.Version, error) {
			return g.Rollback(cmd.Context(), localUser(), args[0], reason)
		})
	addReason(cmd, &reason, false)
	return cmd
}
