package policy

import (
	"context"
	"slices"
	"strings"
)

// equip gives an allowed command line its hosts, secrets and sign-in. Each comes
// from a skill whose own boundary allows the whole line, so that one skill's
// open shell does not inherit another's secret.
func (t *Turn) equip(ctx context.Context, c call, d *Decision) {
	holders := t.holders()
	for _, h := range holders {
		if !h.allowsCall(c) {
			continue
		}
		for _, n := range t.reach(h, c) {
			verdict := t.decideReach(ctx, h, n, holders)
			d.Asked = d.Asked || verdict.Asked
			if verdict.Allowed {
				d.give(n, t.policy.clis[n.arg])
			} else if d.Reason == "" {
				d.Reason, d.Setting = verdict.Reason, verdict.Setting
			}
		}
	}
	d.Hosts = slices.DeleteFunc(sortedSet(d.Hosts), func(host string) bool { return t.policy.deny.forbids(need{tool: network, arg: host}) })
	d.Secrets = slices.DeleteFunc(sortedSet(d.Secrets), func(name string) bool { return t.policy.deny.forbids(need{tool: secret, arg: name}) })
	d.Readable = sortedSet(d.Readable)
}

func (t *Turn) decideReach(ctx context.Context, h holder, n need, holders []holder) Decision {
	if denial, barred := t.bar(callOf(n), holders); barred {
		return denial
	}
	if h.permitted.allows(n) {
		return Decision{Allowed: true}
	}
	h.wanted = ruleSet{n.rule()}
	return t.ask(ctx, t.shortfall(callOf(n), []need{n}, []holder{h}), Question{})
}

// reach lists what a holder wants for a command line.
func (t *Turn) reach(h holder, c call) []need {
	var needs []need
	for _, wanted := range h.wanted {
		if wanted.Tool != network && wanted.Tool != secret {
			continue
		}
		// Of a wanted *.example.com, the host may have granted a part.
		parts := h.permitted.where(wanted.covers)
		if len(parts) == 0 || h.permitted.allows(need{tool: wanted.Tool, arg: wanted.Pattern}) {
			parts = ruleSet{wanted}
		}
		for _, part := range parts {
			needs = append(needs, need{tool: part.Tool, arg: part.Pattern})
		}
	}
	// A sign-in is readable by every command of the line, so the line must run the CLI alone.
	if programs := sortedSet(c.programs()); len(programs) == 1 {
		if _, ok := t.policy.clis[programs[0]]; ok {
			needs = append(needs, need{tool: cli, arg: programs[0]})
		}
	}
	return needs
}

func (d *Decision) give(n need, program CLI) {
	switch n.tool {
	case network:
		d.Hosts = append(d.Hosts, n.arg)
	case secret:
		d.Secrets = append(d.Secrets, n.arg)
	case cli:
		for _, host := range program.Hosts {
			d.Hosts = append(d.Hosts, strings.ToLower(host))
		}
		d.Secrets = append(d.Secrets, program.Secrets...)
		d.Readable = append(d.Readable, program.Paths...)
	}
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
