package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/knack/knack/model"
)

func init() { register(chatCommand) }

func chatCommand(in *invocation) *cobra.Command {
	var flags requestFlags
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Hold a conversation, a request on each line",
		Long: "Hold a conversation, a request on each line.\n\n" +
			"/NAME binds a skill for a request. Ctrl-C stops the request that is running; /exit or Ctrl-D leaves.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Ctrl-C ends a turn here, not the program.
			ctx, stop := signal.NotifyContext(context.WithoutCancel(cmd.Context()), syscall.SIGTERM)
			defer stop()
			return in.chat(ctx, flags)
		},
	}
	flags.add(cmd, in)
	return cmd
}

func (in *invocation) chat(ctx context.Context, flags requestFlags) error {
	var failed error
	for ctx.Err() == nil {
		err := in.chatTurn(ctx, &flags)
		switch {
		case errors.Is(err, errLeft):
			return failed
		case errors.Is(err, model.ErrUnavailable):
			return err
		case err != nil:
			// A person has seen the failure; a script needs the exit code.
			if code := in.report(err); !isTerminal(os.Stdin) {
				failed = exitError{code: code}
			}
		}
	}
	return failed
}

var errLeft = errors.New("the user left")

func (in *invocation) chatTurn(ctx context.Context, flags *requestFlags) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if isTerminal(os.Stdin) {
		in.progressf("> ")
	}
	line, ok := in.readLine(ctx)
	switch line = strings.TrimSpace(line); {
	case !ok, line == "/exit", line == "/quit":
		return errLeft
	case line == "":
		return nil
	}
	result, err := in.ask(ctx, *flags, line)
	if result.ID != "" {
		flags.request.Session, flags.files = result.Session, nil
	}
	return err
}
