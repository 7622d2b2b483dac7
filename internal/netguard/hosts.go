package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Hosts is a list of host patterns. A pattern is one of:
//
//	example.com     that name or address
//	*.example.com   any name below example.com, but not example.com itself
//	10.0.0.0/8      any address in the range
//	*               anything
//
// All but a range may end in :PORT. Without it they match every port.
type Hosts []string

// Match reports whether a pattern covers the host, a name or an address, at the port.
func (h Hosts) Match(host, port string) bool {
	host = canonical(host)
	return slices.ContainsFunc(h, func(pattern string) bool { return matches(pattern, host, port) })
}

// Validate reports the first pattern that could never match.
func (h Hosts) Validate() error {
	for _, pattern := range h {
		if !valid(pattern) {
			return fmt.Errorf("%q is not a host pattern: write example.com, example.com:8080, *.example.com or 10.0.0.0/8", pattern)
		}
	}
	return nil
}

func matches(pattern, host, port string) bool {
	addr, err := netip.ParseAddr(host)
	isAddress := err == nil
	if prefix, err := netip.ParsePrefix(pattern); err == nil {
		return prefix.Contains(addr)
	}
	name, onlyPort := split(pattern)
	switch {
	case onlyPort != "" && onlyPort != port:
		return false
	case name == "*":
		return true
	case strings.HasPrefix(name, "*."):
		return !isAddress && strings.HasSuffix(host, name[1:])
	}
	return name != "" && name == host
}

func valid(pattern string) bool {
	if _, err := netip.ParsePrefix(pattern); err == nil {
		return true
	}
	name, port := split(pattern)
	if _, err := strconv.ParseUint(port, 10, 16); port != "" && err != nil {
		return false
	}
	if _, err := netip.ParseAddr(name); err == nil || name == "*" {
		return true
	}
	name = strings.TrimPrefix(name, "*.")
	return name != "" && !strings.ContainsAny(name, "*/:@, \t")
}

func split(pattern string) (name, port string) {
	name, port, err := net.SplitHostPort(pattern)
	if err != nil {
		name = pattern
	}
	return canonical(name), port
}

// canonical gives every spelling of one name or address the same text.
func canonical(host string) string {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
