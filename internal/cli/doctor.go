package cli

import (
	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
)

func init() { register(doctorCommand) }

func doctorCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the model, the sandbox, the router and the skills on this machine",
		Args:  cobra.NoArgs,
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			health := a.Diagnose(cmd.Context())
			err := in.show(health, func() {
				var rows [][]string
				for _, check := range health.Checks {
					rows = append(rows, []string{check.Name, check.Status, check.Detail})
				}
				in.table(rows)
			})
			if err == nil && !health.OK {
				err = exitError{code: exitFailed}
			}
			return err
		}, withPersonalSkills),
	}
}
