// Package netguard keeps connections that a model or a stranger's file asks for
// on the public internet. It judges the address that is about to be dialled, so
// neither DNS nor a redirect can lead around it.
package netguard

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"

	"github.com/knack/knack/internal/scope"
)

const dialTimeout = 10 * time.Second

// Guard refuses loopback, private, link-local and other special addresses.
// The zero value allows public addresses only.
type Guard struct {
	// Allow lists exceptions. A listed name may resolve to any address.
	Allow Hosts
}

// DialContext is like net.Dialer's. A refusal wraps scope.ErrDenied.
func (g Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	if g.Allow.Match(host, port) {
		return dialer.DialContext(ctx, network, address)
	}
	if err := checkSpelling(host); err != nil {
		return nil, err
	}
	dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.check(host, target.Addr(), port)
	}
	return dialer.DialContext(ctx, network, address)
}

// check judges one address that host stands for.
func (g Guard) check(host string, addr netip.Addr, port string) error {
	if public(addr) || g.Allow.Match(addr.String(), port) {
		return nil
	}
	return fmt.Errorf("%w: %s is not a public address; to allow it, add %q to web.allow_hosts",
		scope.ErrDenied, addr.Unmap(), net.JoinHostPort(host, port))
}

func public(addr netip.Addr) bool {
	// On an IPv6-only network every IPv4 host has a NAT64 address, public or not.
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.IsValid() && ssrf.New().SafeAddr(addr.Unmap()) == nil
}

// checkSpelling refuses addresses such as 0x7f.1 and 2130706433, which
// resolvers and proxies read in different ways. No real name ends in a number.
func checkSpelling(host string) error {
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	name := canonical(host)
	if _, err := strconv.ParseUint(name[strings.LastIndex(name, ".")+1:], 0, 64); err != nil {
		return nil
	}
	return fmt.Errorf("%w: %q is not a name or a standard address; write the address in full, and list it in web.allow_hosts if it is private",
		scope.ErrDenied, host)
}
