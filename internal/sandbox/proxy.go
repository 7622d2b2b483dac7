package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/knack/knack/internal/netguard"
	"github.com/knack/knack/internal/scope"
)

const (
	maxConnections = 128
	maxBlocked     = 20
)

// proxy is a job's only way out: an HTTP proxy that admits the granted hosts.
type proxy struct {
	ctx   context.Context // ends with the job
	hosts netguard.Hosts
	admit func(host string) bool
	guard netguard.Guard

	mu      sync.Mutex
	blocked []string
}

func newProxy(ctx context.Context, sc scope.Scope) *proxy {
	// A host granted by name may be private. One that a wildcard covers must be public.
	named := slices.DeleteFunc(slices.Clone(sc.Hosts), func(host string) bool { return strings.Contains(host, "*") })
	return &proxy{ctx: ctx, hosts: sc.Hosts, admit: sc.AdmitHost, guard: netguard.Guard{Allow: named}}
}

// listen serves the job's proxy, if it has one, on this machine's loopback, and returns the address.
func (j *job) listen() (string, error) {
	if j.proxy == nil {
		return "", nil
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	j.proxy.serve(listener)
	return listener.Addr().String(), nil
}

func (p *proxy) serve(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	transport := &http.Transport{DialContext: p.dial, DisableCompression: true}
	forward := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
		ErrorLog:     quiet,
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, BaseContext: func(net.Listener) context.Context { return p.ctx }}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			p.tunnel(w, r.Host)
		case r.URL.IsAbs():
			forward.ServeHTTP(w, r)
		default:
			fail(w, fmt.Errorf("%w: connect through the proxy in HTTP_PROXY", scope.ErrDenied))
		}
	})
	go server.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // it ends when it is closed
	context.AfterFunc(p.ctx, func() { server.Close(); transport.CloseIdleConnections() })
}

func (p *proxy) tunnel(w http.ResponseWriter, address string) {
	remote, err := p.dial(p.ctx, "tcp", address)
	if err != nil {
		fail(w, err)
		return
	}
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	defer context.AfterFunc(p.ctx, func() { remote.Close() })()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(remote, buffered.Reader)
		_ = remote.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, remote)
}

func (p *proxy) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if p.hosts.Match(host, port) || p.admit != nil && p.admit(strings.ToLower(host)) {
		if conn, err = p.guard.DialContext(ctx, network, address); !errors.Is(err, scope.ErrDenied) {
			return conn, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.blocked) < maxBlocked && !slices.Contains(p.blocked, address) {
		p.blocked = append(p.blocked, address)
	}
	return nil, fmt.Errorf("%w: network:%s is not granted to this skill", scope.ErrDenied, host)
}

func (p *proxy) refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.blocked)
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, scope.ErrDenied) {
		status = http.StatusForbidden
	}
	http.Error(w, "knack: "+err.Error(), status)
}
