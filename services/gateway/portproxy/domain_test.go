package portproxy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

func TestADomainIsOnlyASchemeAndAWildcard(t *testing.T) {
	var domain Domain
	require.NoError(t, domain.Set("HTTPS://*.Example.net:8443/"))
	assert.Equal(t, "https://80-abc.example.net:8443", domain.URL(ops.PortRef{SandboxID: "abc", Port: 80}))
	for _, wrong := range []string{
		"", "*.example.net", "https://example.net", "ftp://*.example.net", "https://*.", "https://*.*.example.net",
		"https://*.example.net/path", "https://*.example.net?a", "https://user@*.example.net", "https://*..example.net",
	} {
		assert.Error(t, domain.Set(wrong), wrong)
	}
}

func TestServiceURLsNeverShareTheAPIsSite(t *testing.T) {
	for _, tc := range []struct {
		services, public string
		apart            bool
	}{
		{"https://*.example.net", "https://api.example.com", true},
		{"http://*.localhost", "", true},
		{"http://*.localhost:8080", "http://localhost:8080", true},
		{"https://*.ports.test", "https://api.test", true},
		{"https://*.example.net", "", false},
		{"https://*.example.com", "https://example.com", false},
		{"https://*.example.com", "https://API.example.com.", false},
		{"https://*.ports.example.com", "https://api.example.com:8443", false},
		{"http://*.localhost", "http://api.localhost", false},
	} {
		var domain Domain
		require.NoError(t, domain.Set(tc.services))
		assert.Equal(t, tc.apart, domain.CheckApart(tc.public) == nil, "%v", tc)
	}
}
