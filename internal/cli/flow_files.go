package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/flow"
	"github.com/knack/knack/internal/policy"
)

func flowCheckCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Check a flow's steps, versions and tools, without running it", Args: cobra.ExactArgs(1),
		RunE: in.withFlows(func(ctx context.Context, engine *flow.Engine, args []string) error {
			f, err := app.ReadFlow(args[0])
			if err != nil {
				return badInput(err)
			}
			_, warnings, err := engine.Check(ctx, f, policy.Caller{})
			if err != nil {
				return badInput(err)
			}
			return in.show(map[string]any{"id": f.ID, "version": f.Version, "warnings": append([]string{}, warnings...)}, func() {
				for _, warning := range warnings {
					in.printf("%s\n", warning)
				}
				in.printf("%s@%s is sound: %s\n", f.ID, f.Version, count(len(f.Steps), "step"))
			})
		}),
	}
}

func flowDrawCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "draw FILE", Short: "Print a flow as a Mermaid chart", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			f, err := app.ReadFlow(args[0])
			if err != nil {
				return badInput(err)
			}
			return in.show(map[string]string{"mermaid": f.Mermaid()}, func() { in.printf("%s", f.Mermaid()) })
		},
	}
}

func flowListCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the flows in flows/, and the bundled ones", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			flows, faults := app.KnownFlows()
			if faults != nil {
				in.progressf("%v\n", faults)
			}
			var listed []map[string]any
			rows := [][]string{{"FLOW", "VERSION", "INPUTS", "PRESETS", "DESCRIPTION"}}
			for _, f := range flows {
				var required []string
				for _, input := range f.Inputs {
					if input.Required {
						required = append(required, input.ID)
					}
				}
				presets := slices.Sorted(maps.Keys(f.Presets))
				listed = append(listed, map[string]any{"id": f.ID, "version": f.Version, "description": f.Description, "path": f.Path, "inputs": f.Inputs, "presets": f.Presets})
				rows = append(rows, []string{f.ID, f.Version, strings.Join(required, ", "), strings.Join(presets, ", "), oneLine(f.Description, 80)})
			}
			return in.show(map[string]any{"flows": listed}, func() { in.table(rows) })
		},
	}
}
