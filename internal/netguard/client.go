package netguard

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Client returns an HTTP client that keeps to the guard on every redirect.
// Bound each request with its context.
//
// A proxy resolves names for itself, out of the guard's sight. So HTTPS_PROXY
// is used only after the name has resolved to allowed addresses here; should the
// proxy then get another answer, the certificate will not match. Plain HTTP has
// no such second check, so it uses HTTP_PROXY for listed hosts only.
func (g Guard) Client() *http.Client {
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	direct, proxied := newTransport(), newTransport()
	direct.DialContext = g.DialContext
	proxied.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	return &http.Client{Transport: &transport{guard: g, direct: direct, proxied: proxied}}
}

func newTransport() *http.Transport {
	return &http.Transport{
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        32,
		IdleConnTimeout:     30 * time.Second,
		TLSHandshakeTimeout: dialTimeout,
	}
}

type transport struct {
	guard           Guard
	direct, proxied *http.Transport
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	next, err := t.choose(req)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	return next.RoundTrip(req)
}

func (t *transport) choose(req *http.Request) (*http.Transport, error) {
	proxy, err := t.proxied.Proxy(req)
	if err != nil || proxy == nil {
		return t.direct, err
	}
	secure := req.URL.Scheme == "https"
	host, port := req.URL.Hostname(), cmp.Or(req.URL.Port(), "80")
	if secure {
		port = cmp.Or(req.URL.Port(), "443")
	}
	if t.guard.Allow.Match(host, port) {
		return t.proxied, nil
	}
	if !secure {
		return t.direct, nil
	}
	if err := checkSpelling(host); err != nil {
		return nil, err
	}
	addrs, err := net.DefaultResolver.LookupNetIP(req.Context(), "ip", host)
	if err != nil {
		return nil, fmt.Errorf("%w; if only the proxy can resolve %s, add it to web.allow_hosts", err, host)
	}
	for _, addr := range addrs {
		if err := t.guard.check(host, addr, port); err != nil {
			return nil, err
		}
	}
	return t.proxied, nil
}
