package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/scaffold"
)

func init() { register(newCommand) }

func newCommand(in *invocation) *cobra.Command {
	var description string
	var owners []string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a skill, with its evals",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if !strings.ContainsAny(dir, `/\`) {
				folder, err := in.ownFolder()
				if err != nil {
					return err
				}
				dir = filepath.Join(folder, dir)
			}
			s, err := scaffold.Create(dir, description, owners)
			if err != nil {
				return badInput(err)
			}
			return in.show(map[string]string{"name": s.Name, "version": s.Version, "path": dir}, func() {
				in.printf("Created %s. Replace each FILL-IN, then run: knack lint %[1]s\n", dir)
			})
		},
	}
	cmd.Flags().StringVar(&description, "description", "", "what it does, and when to use it")
	cmd.Flags().StringArrayVar(&owners, "owner", nil, "who approves its changes (repeatable)")
	return cmd
}

// ownFolder returns the folder that new and installed skills go into.
func (in *invocation) ownFolder() (string, error) {
	settings, err := in.settings()
	return append(settings.Skills, "skills")[0], err
}
