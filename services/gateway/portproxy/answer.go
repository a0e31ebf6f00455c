package portproxy

import (
	"net/http"
	"slices"
	"strings"
)

// beyondTheHost are headers that act on the whole site, or on a proxy in front of the gateway.
var beyondTheHost = []string{"Clear-Site-Data", "Set-Cookie2", "X-Accel-Redirect", "X-Accel-Expires", "X-Sendfile", "X-Reproxy-Url"}

// beyondTheAnswer are headers that would change how a client treats the API's origin.
var beyondTheAnswer = []string{
	"Strict-Transport-Security", "Alt-Svc", "Service-Worker-Allowed", "Nel", "Report-To", "Reporting-Endpoints", "Refresh",
	"Set-Login", "Accept-Ch", "Expires", "Surrogate-Control", "Cdn-Cache-Control",
}

// confine keeps an answer's effects to the port that gave it.
func (c call) confine(header http.Header) {
	var cookies []string
	for _, cookie := range header["Set-Cookie"] {
		if !isOwnCookie(cookie) {
			cookies = append(cookies, hostOnly(cookie))
		}
	}
	for name := range header {
		if name == "Set-Cookie" || strings.HasPrefix(name, ownHeaderPrefix) || slices.Contains(beyondTheHost, name) ||
			c.origin == "" && (slices.Contains(beyondTheAnswer, name) || strings.HasPrefix(name, "Access-Control-")) {
			delete(header, name)
		}
	}
	if locations := header["Location"]; c.ownHeader && slices.ContainsFunc(locations, c.leadsAway) {
		header[ownHeaderPrefix+"Location"] = locations
		delete(header, "Location")
	}
	if c.origin != "" {
		header["Set-Cookie"] = cookies
		// Pages that both set document.domain could otherwise read each other.
		header.Set("Origin-Agent-Cluster", "?1")
		return
	}
	// The answer has one of the API's URLs, so it must be no page or script there, and no cache may keep it.
	header[ownHeaderPrefix+"Set-Cookie"] = cookies
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
}

// leadsAway reports whether any client might take a redirect's target to be another origin.
func (c call) leadsAway(location string) bool {
	if c.origin != "" && (location == c.origin || strings.HasPrefix(location, c.origin+"/")) {
		return false
	}
	// Some clients skip blanks and control characters, and read a backslash as a slash.
	path := strings.Map(func(r rune) rune {
		if r == '\\' {
			return '/'
		} else if r <= ' ' || r > '~' {
			return -1
		}
		return r
	}, location)
	end := strings.IndexAny(path, ":/?#")
	return strings.HasPrefix(path, "//") || end >= 0 && path[end] == ':'
}

// hostOnly takes the Domain attribute off a cookie.
func hostOnly(cookie string) string {
	parts := strings.Split(cookie, ";")
	return strings.Join(append(parts[:1:1], slices.DeleteFunc(parts[1:], func(attribute string) bool {
		name, _, _ := strings.Cut(attribute, "=")
		return strings.EqualFold(strings.TrimSpace(name), "Domain")
	})...), ";")
}
