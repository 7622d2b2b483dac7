package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/knack/knack/internal/api"
	"github.com/knack/knack/internal/app"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/skillmcp"
)

// drainTime is how long requests under way get to finish at shutdown.
const drainTime = 25 * time.Second

func init() {
	register(serveCommand)
	register(mcpCommand)
}

func serveCommand(in *invocation) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve REST, OpenAI-compatible chat and MCP, and advance flows", Args: cobra.NoArgs,
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return badInput(err)
			}
			defer listener.Close()
			if _, err := in.router(cmd.Context()); err != nil { // so that no request waits for the index
				return err
			}
			log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
			handler, err := api.New(cmd.Context(), a, log)
			if err != nil {
				return err
			}
			defer handler.Close()
			url := "http://" + listener.Addr().String()
			if err := in.show(map[string]string{"url": url}, func() {
				in.printf("Serving on %s. Every caller needs a token: knack token create --role user\n", url)
			}); err != nil {
				return err
			}
			return serve(cmd.Context(), listener, &http.Server{
				Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
				ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError),
			})
		}),
	}
	cmd.Flags().StringVar(&address, "addr", "127.0.0.1:8080", "listen on `HOST:PORT`")
	cmd.Flags().StringVar(&in.corpus, "corpus", "", "search the documents in `DIR` instead of the web")
	return cmd
}

func serve(ctx context.Context, listener net.Listener, server *http.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func mcpCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer the library to an MCP client, over standard input and output", Args: cobra.NoArgs,
		RunE: in.withApp(func(cmd *cobra.Command, a *app.App, _ []string) error {
			err := skillmcp.New(a.CatalogFor(policy.Caller{})).Run(cmd.Context(), &mcp.StdioTransport{})
			if cmd.Context().Err() != nil {
				return nil
			}
			return err
		}),
	}
}
