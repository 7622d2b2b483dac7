package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/config"
)

func init() { register(trustCommand) }

func trustCommand(in *invocation) *cobra.Command {
	var show, revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this folder's knack.yaml start programs, name endpoints and grant tools",
		Long: "Let this folder's knack.yaml start programs, name endpoints and grant tools.\n\n" +
			"The trust lasts until the file changes.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			project, err := config.Review(config.FileName)
			switch {
			case err != nil:
				return badInput(err)
			case revoke:
				err = project.Revoke()
			case !show:
				err = project.Trust()
			}
			if err != nil {
				return err
			}
			return in.show(project, func() { in.printTrust(project) })
		},
	}
	cmd.Flags().BoolVar(&show, "show", false, "only show what needs trust")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	cmd.MarkFlagsMutuallyExclusive("show", "revoke")
	return cmd
}

func (in *invocation) printTrust(project *config.Project) {
	for _, setting := range project.Guarded {
		value, _ := json.Marshal(setting.Value) // it was decoded into settings already
		in.printf("line %d: %s: %s\n", setting.Line, setting.Key, value)
	}
	if project.Trusted {
		in.printf("%s is trusted.\n", project.Path)
	} else {
		in.printf("%s is not trusted.\n", project.Path)
	}
}
