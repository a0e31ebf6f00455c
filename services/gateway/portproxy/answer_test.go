package portproxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
)

func TestARedirectCannotLeadAKeyToAnotherOrigin(t *testing.T) {
	var proxy Proxy
	require.NoError(t, proxy.domain.Set("https://*.example.net"))
	origin := "https://80-" + ids.New() + ".example.net"
	confined := func(credential string, locations ...string) http.Header {
		request := httptest.NewRequest(http.MethodGet, origin, nil)
		request.Header.Set(credential, "Bearer key")
		c, err := proxy.route(request, Options{})
		require.NoError(t, err)
		header := http.Header{"Location": locations}
		c.confine(header)
		return header
	}
	for _, near := range []string{"/", "/a?next=https://example.com", "b/c:d", "?e=:", origin, origin + "/f"} {
		require.Equal(t, near, confined(authorizationHeader, near).Get("Location"))
	}
	for _, away := range []string{
		"https://example.com", "HTTP:example.com", "//example.com", `/\example.com`, "/\t/example.com", "\u00a0//example.com",
		origin + ".example.com", origin + "@example.com", origin + ":1", "http" + origin[len("https"):],
	} {
		header := confined(authorizationHeader, "/", away)
		require.NotContains(t, header, "Location", away)
		require.Equal(t, []string{"/", away}, header["Glovebox-Location"])
		require.Equal(t, away, confined("Authorization", away).Get("Location"), "clients drop that one themselves")
	}
}
