package knack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/knack/knack"
	"github.com/knack/knack/model/modeltest"
)

// With this argument the test binary is an MCP server on its standard streams.
const mcpArgument = "serve-mcp"

func ticketServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tickets"}, nil)
	for _, name := range []string{"find", "close"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{ ID int }) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf("%s ticket %d", name, in.ID)}}}, nil, nil
		})
	}
	return server
}

func TestMCPToolsOverStdioAndHTTP(t *testing.T) {
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return ticketServer() }, nil))
	t.Cleanup(remote.Close)
	self, err := os.Executable()
	require.NoError(t, err)
	var progress strings.Builder
	f := newFixture(t, knack.Options{Progress: &progress, SettingsFile: settingsFile(t, fmt.Sprintf(`
mcp:
  near: {command: %q, args: [%s]}
  far: {url: %q}
  broken: {command: /no/such/program}
policy:
  defaults: [mcp__near__find, mcp__far__find]
`, self, mcpArgument, remote.URL))},
		modeltest.Call("mcp__near__find", args{"ID": 1}), modeltest.Call("mcp__far__find", args{"ID": 2}),
		modeltest.Call("mcp__far__close", args{"ID": 3}), modeltest.Say("Done."))

	require.Equal(t, []bool{true, true, false}, allowed(f.run(knack.Request{Text: "Find the tickets"})))
	seen := prompt(f.lastRequest())
	require.Contains(t, seen, "find ticket 1")
	require.Contains(t, seen, "find ticket 2")
	require.NotContains(t, seen, "close ticket")
	require.Contains(t, progress.String(), "broken")
}
