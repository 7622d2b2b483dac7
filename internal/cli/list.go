package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
)

func init() { register(listCommand) }

func listCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the skills, and the problems in their files",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a, err := in.open(cmd.Context(), withPersonalSkills)
			if err != nil {
				return err
			}
			listing, err := a.List(cmd.Context())
			if err != nil {
				return err
			}
			return in.show(listing, func() { in.printListing(listing) })
		},
	}
}

func (in *invocation) printListing(listing app.Listing) {
	rows := [][]string{{"NAME", "VERSION", "STATE", "DESCRIPTION"}}
	for _, s := range listing.Skills {
		state := "unpublished"
		if s.Published {
			state = "published"
		}
		rows = append(rows, []string{s.Name, cmp.Or(oneLine(s.Version, 20), "-"), state, oneLine(s.Description, 80)})
	}
	in.table(rows)
	if len(listing.Problems) > 0 {
		in.printf("\n")
	}
	for _, problem := range listing.Problems {
		in.printf("%s\n", problem)
	}
	in.printf("\n%s, %s\n", count(len(listing.Skills), "skill"), count(len(listing.Problems), "problem"))
}
