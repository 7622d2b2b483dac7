package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/install"
)

func init() {
	register(addCommand)
	register(verifyCommand)
	register(linkCommand)
	register(exportCommand)
}

func addCommand(in *invocation) *cobra.Command {
	var options install.Options
	var plugin string
	cmd := &cobra.Command{
		Use:   "add [SOURCE]",
		Short: "Install skills from a folder, an archive, a git URL, a plugin or a well-known index",
		Long: "Install skills from a folder, an archive, a git URL, a plugin or a well-known index, and pin them in\n" +
			"knack.lock. With no source, install what the lock file pins.",
		Example: `  knack add ../team-skills --only review
  knack add https://git.example.com/team/skills.git#v1.2.0
  knack add https://example.com`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := in.ownFolder()
			if err != nil {
				return err
			}
			if len(args) == 0 && (options.Update || len(options.Only) > 0 || plugin != "") {
				return badInput(errors.New("--update, --only and --plugin need a source"))
			}
			if len(args) == 0 {
				outcomes, err := install.Restore(cmd.Context(), dir)
				return in.showOutcomes(outcomes, badInput(err))
			}
			source, err := install.ParseSource(args[0])
			if err != nil {
				return badInput(err)
			}
			source.Plugin = plugin
			return in.showOutcomes(install.Add(cmd.Context(), dir, source, options))
		},
	}
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "install only the skills with these `NAMES`")
	cmd.Flags().BoolVar(&options.Update, "update", false, "accept new bytes from the same source")
	cmd.Flags().StringVar(&plugin, "plugin", "", "install only this `PLUGIN` of a marketplace")
	return cmd
}

func (in *invocation) showOutcomes(outcomes []install.Outcome, err error) error {
	if err != nil {
		return err
	}
	err = in.show(map[string]any{"skills": append([]install.Outcome{}, outcomes...)}, func() {
		var rows [][]string
		for _, o := range outcomes {
			rows = append(rows, []string{o.Status, oneLine(o.Name, 80), cmp.Or(o.Reason, o.Path)})
		}
		in.table(rows)
	})
	if err == nil && slices.ContainsFunc(outcomes, func(o install.Outcome) bool { return o.Status == install.Refused }) {
		err = exitError{code: exitFailed}
	}
	return err
}

func verifyCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check the installed skills against knack.lock",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			dir, err := in.ownFolder()
			if err != nil {
				return err
			}
			pinned, faults, err := install.Verify(dir)
			if err == nil && pinned == 0 {
				err = fmt.Errorf("%s pins no skill", filepath.Join(dir, install.LockFile))
			}
			if err != nil {
				return badInput(err)
			}
			err = in.show(map[string]any{"pinned": pinned, "faults": faults}, func() {
				for _, fault := range faults {
					in.printf("%s\n", fault)
				}
				in.printf("%s, %s\n", count(pinned, "pinned skill"), count(len(faults), "difference"))
			})
			if err == nil && len(faults) > 0 {
				err = exitError{code: exitFailed}
			}
			return err
		},
	}
}

func linkCommand(in *invocation) *cobra.Command {
	var clients []string
	var personal bool
	cmd := &cobra.Command{
		Use:   "link [SKILL...]",
		Short: "Link the project's skill folders into Claude Code, Codex, Cursor and Gemini CLI",
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, names []string) error {
			dirs, err := clientFolders(clients, personal)
			if err != nil {
				return badInput(err)
			}
			skills, err := in.folderSkills(cmd.Context(), a, names)
			if err != nil {
				return err
			}
			var outcomes []install.Outcome
			for _, dir := range dirs {
				for _, s := range skills {
					outcomes = append(outcomes, install.Link(s, dir, !personal))
				}
			}
			return in.showOutcomes(outcomes, nil)
		}),
	}
	cmd.Flags().StringSliceVar(&clients, "to", slices.Sorted(maps.Keys(install.ClientFolders)), "the `CLIENTS`")
	cmd.Flags().BoolVar(&personal, "user", false, "link into the home folder, for every project")
	return cmd
}

func clientFolders(clients []string, personal bool) (dirs []string, err error) {
	var base string
	if personal {
		base, err = os.UserHomeDir()
	}
	for _, client := range clients {
		folder, known := install.ClientFolders[client]
		if !known {
			return nil, fmt.Errorf("the clients are %s, and not %q", slices.Sorted(maps.Keys(install.ClientFolders)), client)
		}
		dirs = append(dirs, filepath.Join(base, folder))
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs))), err
}

func exportCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "export NAME[@VERSION] [DIR]",
		Short: "Write any version as a plain Agent Skill, in DIR/NAME",
		Args:  cobra.RangeArgs(1, 2),
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, args []string) error {
			s, err := anyVersion(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			path, rewritten, err := install.Export(s, append(args, ".")[1])
			if err != nil {
				return err
			}
			return in.show(map[string]any{"path": path, "version": s.Version, "rewritten": rewritten}, func() {
				if in.printf("Wrote %s\n", path); rewritten {
					in.printf("SKILL.md was rewritten so that other clients can read it, so its digest differs.\n")
				}
			})
		}),
	}
}
