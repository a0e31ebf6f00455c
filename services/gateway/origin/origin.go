// Package origin tells how clients reach the gateway, which may stand behind a proxy that ends TLS.
package origin

import (
	"net/http"
	"strings"
)

// Secure reports whether clients use HTTPS. The operator's publicURL may be empty.
func Secure(r *http.Request, publicURL string) bool {
	return r.TLS != nil || strings.HasPrefix(publicURL, "https:") || r.Header.Get("X-Forwarded-Proto") == "https"
}

// URL returns the scheme and host for a URL that leads back to the gateway.
func URL(r *http.Request, publicURL string) string {
	switch {
	case publicURL != "":
		return publicURL
	case Secure(r, publicURL):
		return "https://" + r.Host
	default:
		return "http://" + r.Host
	}
}
