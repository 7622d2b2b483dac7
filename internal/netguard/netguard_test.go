package netguard

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/knack/knack/internal/scope"
)

// Addresses other than the tests' own listeners are only classified, never dialled.

func TestSpecialAddressesAreNotPublic(t *testing.T) {
	for _, text := range []string{
		"127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1",
		"198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fe80::1%eth0", "fd00::1", "ff02::1",
		"::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001::1",
	} {
		require.False(t, public(netip.MustParseAddr(text)), text)
	}
	for _, text := range []string{"1.2.3.4", "172.32.0.1", "2a00::1", "64:ff9b::1.2.3.4"} {
		require.True(t, public(netip.MustParseAddr(text)), text)
	}
}

func TestAnAddressIsJudgedAlikeInEveryWrapping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		addr := netip.AddrFrom4([4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address")))
		for _, prefix := range []string{"::ffff:", "64:ff9b::"} {
			require.Equal(t, public(addr), public(netip.MustParseAddr(prefix+addr.String())))
		}
	})
}

func TestOddSpellingsAreRefused(t *testing.T) {
	for _, host := range []string{"2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "127.0.0.1."} {
		require.ErrorIs(t, checkSpelling(host), scope.ErrDenied, host)
	}
	for _, host := range []string{"example.com", "1.example", "163.com", "1.2.3.4", "::1"} {
		require.NoError(t, checkSpelling(host))
	}
}

func TestHostPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, host string
		want          bool
	}{
		{"example.com", "Example.COM.", true},
		{"example.com", "www.example.com", false},
		{"example.com:443", "example.com", true},
		{"example.com:80", "example.com", false},
		{"*.example.com", "a.b.example.com", true},
		{"*.example.com", "example.com", false},
		{"*.example.com", "badexample.com", false},
		{"*.0.1", "10.0.0.1", false},
		{"10.0.0.0/8", "::ffff:10.2.3.4", true},
		{"10.0.0.0/8", "10.example.com", false},
		{"::1", "0:0::1", true},
		{"[::1]:443", "::1", true},
		{"*", "example.com", true},
		{"*:80", "example.com", false},
	} {
		require.NoError(t, Hosts{c.pattern}.Validate())
		require.Equal(t, c.want, Hosts{c.pattern}.Match(c.host, "443"), "%s against %s", c.pattern, c.host)
	}
	for _, bad := range []string{"", "https://example.com", "example.com/docs", "a*.com", "example.com:http", "10.0.0.0/99", "a.com, b.com"} {
		require.ErrorContains(t, Hosts{bad}.Validate(), "not a host pattern", bad)
	}
}

// listen starts a server that echoes the host asked for, and counts its requests.
func listen(t *testing.T) (*url.URL, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
		fmt.Fprint(w, r.Host)
	}))
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	return address, &requests
}

func get(g Guard, address string) (string, error) {
	resp, err := g.Client().Get(address)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func TestLoopbackIsRefusedUnlessListed(t *testing.T) {
	server, requests := listen(t)
	for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		_, err := get(Guard{}, "http://"+host+":"+server.Port())
		require.ErrorIs(t, err, scope.ErrDenied, host)
		require.ErrorContains(t, err, "web.allow_hosts")
	}
	require.Zero(t, requests.Load())

	for _, pattern := range []string{"localhost", server.Host, "127.0.0.0/8"} {
		_, err := get(Guard{Allow: Hosts{pattern}}, "http://localhost:"+server.Port())
		require.NoError(t, err, pattern)
	}
}

func TestARedirectIsJudgedToo(t *testing.T) {
	listed, _ := listen(t)
	other, requests := listen(t)
	_, err := get(Guard{Allow: Hosts{listed.Host}}, listed.String()+"?to="+other.String())
	require.ErrorIs(t, err, scope.ErrDenied)
	require.Zero(t, requests.Load())
}

func TestAProxyDoesNotLeadAroundTheGuard(t *testing.T) {
	proxy, requests := listen(t)
	t.Setenv("HTTP_PROXY", proxy.String())
	t.Setenv("HTTPS_PROXY", proxy.String())
	t.Setenv("NO_PROXY", "unrelated.invalid")
	guard := Guard{Allow: Hosts{"wiki.invalid"}}

	routes := guard.Client().Transport.(*transport)
	choose := func(address string) (*http.Transport, error) {
		return routes.choose(httptest.NewRequest(http.MethodGet, address, nil))
	}
	for _, address := range []string{"https://10.0.0.1/", "https://0xa000001/"} {
		_, err := choose(address)
		require.ErrorIs(t, err, scope.ErrDenied, address)
	}
	for address, want := range map[string]*http.Transport{"https://1.2.3.4/": routes.proxied, "http://1.2.3.4/": routes.direct} {
		got, err := choose(address)
		require.NoError(t, err)
		require.Same(t, want, got, address)
	}

	_, err := get(guard, proxy.String())
	require.ErrorIs(t, err, scope.ErrDenied, "the proxy's own address is no exception")
	require.Zero(t, requests.Load())

	body, err := get(guard, "http://wiki.invalid/")
	require.NoError(t, err)
	require.Equal(t, "wiki.invalid", body)
}
