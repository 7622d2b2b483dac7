// Package mcp offers the tools of MCP servers to the agent.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/knack/knack/tool"
)

// Clients are the connections to a set of servers. They are safe for concurrent use.
type Clients struct {
	clients []*client
	tools   []tool.Tool
	secrets []string
	end     context.CancelFunc
}

// Connect reaches all servers at once and lists their tools; ctx bounds only that.
// A server that fails is left out, and is among the problems. Their text, like
// that of results, may hold [Clients.Secrets].
func Connect(ctx context.Context, servers map[string]Server) (clients *Clients, problems []error) {
	life, end := context.WithCancel(context.Background())
	clients = &Clients{end: end}
	names := slices.Sorted(maps.Keys(servers))
	tools, faults := make([][]tool.Tool, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		if faults[i] = servers[name].Validate(name); faults[i] != nil {
			continue
		}
		var variables expander
		c := &client{name: name, life: life}
		c.server, faults[i] = variables.server(servers[name])
		clients.secrets = append(clients.secrets, variables.secrets...)
		if faults[i] != nil {
			continue
		}
		clients.clients = append(clients.clients, c)
		group.Go(func() {
			listed, err := c.listTools(ctx)
			tools[i], faults[i] = c.adapt(listed), err
		})
	}
	group.Wait()
	clients.tools = slices.Concat(tools...)
	for i, fault := range faults {
		if fault != nil {
			problems = append(problems, fmt.Errorf("MCP server %s is left out: %w", names[i], fault))
		}
	}
	return clients, problems
}

// Tools returns the servers' tools, named mcp__SERVER__TOOL, in a fixed order.
func (c *Clients) Tools() []tool.Tool { return c.tools }

// Secrets returns the secret values that the servers were given.
func (c *Clients) Secrets() []string { return c.secrets }

// Close ends the calls in flight, the sessions and the programs.
func (c *Clients) Close() {
	c.end()
	var group sync.WaitGroup
	for _, client := range c.clients {
		group.Go(client.close)
	}
	group.Wait()
}
