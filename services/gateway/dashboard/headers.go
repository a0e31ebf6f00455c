package dashboard

import (
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/origin"
)

// confine tells a browser what the page may do.
func confine(header http.Header, r *http.Request, publicURL string) {
	header.Set("Content-Security-Policy", strings.Join([]string{
		"default-src 'none'", "script-src 'self'", "style-src 'self'", "img-src 'self' data:",
		"font-src 'self'", "connect-src 'self'", "form-action 'self'", "base-uri 'none'", "frame-ancestors 'none'",
	}, "; "))
	header.Set("X-Frame-Options", "DENY")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Permissions-Policy", "camera=(), geolocation=(), microphone=(), payment=(), usb=()")

	// A browser complains of this header from a page that it does not trust.
	host, _, _ := strings.Cut(r.Host, ":")
	local, secure := host == "localhost" || host == "127.0.0.1", origin.Secure(r, publicURL)
	if local || secure {
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
	}
	// This one holds for all of a host's ports, and localhost has many that speak plain HTTP.
	if secure && !local {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
}
