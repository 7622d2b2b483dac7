package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/access"
	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/store"
)

func init() {
	register(func(in *invocation) *cobra.Command {
		return group("token", "Make, list and revoke the server's tokens", tokenCreateCommand(in), tokenListCommand(in), tokenRevokeCommand(in))
	})
}

func tokenCreateCommand(in *invocation) *cobra.Command {
	var caller policy.Caller
	var lifetime time.Duration
	cmd := &cobra.Command{
		Use: "create --role ROLE", Short: "Make a token, which is shown once", Args: cobra.NoArgs,
		RunE: in.withApp(func(_ *cobra.Command, a *app.App, _ []string) error {
			token, err := access.Issue(a.Store, caller, lifetime)
			if token.ID == "" {
				return badInput(err)
			} else if err != nil {
				return err
			}
			return in.show(token, func() { in.printf("%s\n", token.Secret) })
		}),
	}
	cmd.Flags().StringVar(&caller.Role, "role", "", "one of "+strings.Join(access.Roles, ", "))
	cmd.Flags().StringVar(&caller.Name, "name", "", "whose it is; tokens with one name share their runs")
	cmd.Flags().StringSliceVar(&caller.Groups, "group", nil, "the holder's `GROUPS`")
	cmd.Flags().DurationVar(&lifetime, "expires", access.DefaultLifetime, "how long it lasts")
	return cmd
}

func tokenListCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List tokens", Args: cobra.NoArgs,
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			tokens, err := access.List(cmd.Context(), a.Store)
			if err != nil {
				return err
			}
			return in.show(map[string]any{"tokens": tokens}, func() {
				rows := [][]string{{"ID", "NAME", "ROLE", "GROUPS", "EXPIRES"}}
				for _, t := range tokens {
					expires := t.ExpiresAt.Local().Format(time.DateTime)
					if t.Revoked {
						expires = "revoked"
					}
					rows = append(rows, []string{t.ID, t.Name, t.Role, strings.Join(t.Groups, ","), expires})
				}
				in.table(rows)
			})
		}),
	}
}

func tokenRevokeCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token at once", Args: cobra.ExactArgs(1),
		RunE: in.withApp(func(_ *cobra.Command, a *app.App, args []string) error {
			if err := a.Store.Write(func(tx *store.Tx) error { return tx.RevokeToken(args[0]) }); err != nil {
				return err
			}
			return in.show(map[string]string{"revoked": args[0]}, func() { in.printf("Revoked %s\n", args[0]) })
		}),
	}
}
