package portproxy

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// A host leads to a port only if it is that port's own name, and never to the guest's daemon.
func FuzzHost(f *testing.F) {
	fuzzseed.Add(f, "80-abc.example.net", "65535-ABC.Example.net.:8443", "080-abc.x.example.net", guestlink.Port+"-abc.example.net")
	var proxy Proxy
	require.NoError(f, proxy.domain.Set("https://*.example.net"))
	f.Fuzz(func(t *testing.T, host string) {
		request := &http.Request{Method: http.MethodGet, Host: host}
		c, err := proxy.route(request, Options{})
		if err != nil {
			return
		}
		name, _, _ := strings.Cut(strings.ToLower(host), ":")
		assert.Equal(t, "https://"+strings.TrimSuffix(name, "."), c.origin)
		assert.True(t, proxy.Claims(request))
		assert.NotContains(t, c.origin, "//"+guestlink.Port+"-")
	})
}

// A domain that is accepted finds the label in its own URLs.
func FuzzDomain(f *testing.F) {
	fuzzseed.Add(f, "https://*.example.net", "HTTP://*.a-b.localhost:8080/")
	f.Fuzz(func(t *testing.T, text string) {
		var domain Domain
		if domain.Set(text) != nil {
			return
		}
		own, err := url.Parse(domain.URL(ops.PortRef{SandboxID: "abc", Port: 80}))
		require.NoError(t, err)
		label, below := domain.Label(own.Host)
		assert.Equal(t, []any{"80-abc", true}, []any{label, below})
	})
}

// No header of a program's sets a cookie for other hosts or under the platform's names, or leads a key elsewhere.
func FuzzAnswer(f *testing.F) {
	const origin = "https://80-abc.example.net"
	fuzzseed.Add(f, "a=b; Path=/; dOmAiN =example.net", "__Host-glovebox_link=x; Secure", origin+"/a?b=//c", "//example.com", "b/c:d")
	base, _ := url.Parse(origin)
	f.Fuzz(func(t *testing.T, value string) {
		header := http.Header{"Set-Cookie": {value}, "Location": {value}}
		call{origin: origin, ownHeader: true}.confine(header)
		if cookie, err := http.ParseSetCookie(header.Get("Set-Cookie")); err == nil {
			assert.Empty(t, cookie.Domain)
			assert.NotRegexp(t, `^(__Host-)?glovebox_`, cookie.Name)
		}
		if target, err := base.Parse(header.Get("Location")); err == nil {
			assert.Equal(t, origin, target.Scheme+"://"+target.Host)
		}
	})
}
