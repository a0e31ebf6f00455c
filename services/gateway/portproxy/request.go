package portproxy

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	// authorizationHeader takes a key or token when the application needs Authorization for itself.
	authorizationHeader = "Glovebox-Authorization"
	// linkName names a link's secret, in a query and in a cookie.
	linkName = "glovebox_link"

	ownHeaderPrefix = "Glovebox-"
	ownCookiePrefix = "glovebox_"
)

// credentials are what a request shows of its right to the port.
type credentials struct {
	bearer, link string
	linkInQuery  bool
	// foreignCookie means that a link's cookie was ignored, since another origin's page sent the request.
	foreignCookie bool
}

func (c call) credentials(r *http.Request) (shown credentials) {
	if own := r.Header.Get(authorizationHeader); own != "" {
		shown.bearer = bearerOf(own)
	} else if value := r.Header.Get("Authorization"); isPlatformCredential(value) {
		shown.bearer = bearerOf(value)
	}
	if _, shown.link = cutLink(r.URL.RawQuery); shown.link != "" {
		shown.linkInQuery = true
	} else if cookie, err := r.Cookie(c.cookieName()); err == nil && c.origin != "" {
		if shown.foreignCookie = !c.fromOwnPage(r); !shown.foreignCookie {
			shown.link = cookie.Value
		}
	}
	return shown
}

// bearerOf also takes a credential that has no scheme before it.
func bearerOf(value string) string {
	bearer, _ := ops.CutBearer(value)
	return cmp.Or(bearer, value)
}

func isPlatformCredential(value string) bool { return auth.LooksLikeCredential(bearerOf(value)) }

// cutLink takes a link's secret out of a query, and leaves the rest as it was written.
func cutLink(query string) (rest, secret string) {
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		value, found := strings.CutPrefix(pair, linkName+"=")
		if found {
			secret = value
		}
		return found
	})
	return strings.Join(pairs, "&"), secret
}

func (c call) secure() bool { return strings.HasPrefix(c.origin, "https:") }

// cookieName has the prefix with which a browser lets no other host, such as another sandbox's, set the cookie.
func (c call) cookieName() string {
	if c.secure() {
		return "__Host-" + linkName
	}
	return linkName
}

// fromOwnPage tells whether the cookie counts. All sandboxes share a site, so SameSite would let one use another's.
func (c call) fromOwnPage(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return true
	case "":
		origin := r.Header.Get("Origin")
		return origin == "" || origin == c.origin
	default:
		return isNavigation(r)
	}
}

// isNavigation reports whether a browser is opening a page.
func isNavigation(r *http.Request) bool {
	mode := r.Header.Get("Sec-Fetch-Mode")
	return r.Method == http.MethodGet && (mode == "navigate" || mode == "" && strings.Contains(r.Header.Get("Accept"), "text/html"))
}

// exchangeLink moves a link's secret from the address bar, where the page could read it, into a cookie.
func (c call) exchangeLink(w http.ResponseWriter, r *http.Request, secret string) {
	cookie := &http.Cookie{Name: c.cookieName(), Value: secret, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.secure() {
		// So that it also works in another site's frame.
		cookie.Secure, cookie.SameSite, cookie.Partitioned = true, http.SameSiteNoneMode, true
	}
	http.SetCookie(w, cookie)
	target := c.origin + r.URL.EscapedPath()
	if query, _ := cutLink(r.URL.RawQuery); query != "" {
		target += "?" + query
	}
	w.Header().Set("Location", target)
	w.WriteHeader(http.StatusSeeOther)
}

// rewrite takes out all that is the platform's, and tells the application how it was reached.
func (c call) rewrite(request *httputil.ProxyRequest) {
	out := request.Out
	out.URL.Scheme, out.URL.Host, out.URL.User = "http", c.poolKey(), nil
	out.URL.RawQuery, _ = cutLink(request.In.URL.RawQuery)
	out.Trailer = nil
	for name, values := range out.Header {
		switch {
		case strings.HasPrefix(name, ownHeaderPrefix), name == "Referer" && strings.Contains(values[0], linkName+"="):
			values = nil
		case name == "Authorization", name == "X-Api-Key":
			values = slices.DeleteFunc(values, isPlatformCredential)
		case name == "Cookie":
			values = withoutOwnCookies(values)
		}
		if out.Header[name] = values; len(values) == 0 {
			delete(out.Header, name)
		}
	}
	// Any other protocol could carry further requests and answers past these rules.
	if upgrade := out.Header.Get("Upgrade"); upgrade != "" && !strings.EqualFold(upgrade, "websocket") {
		out.Header.Del("Upgrade")
		out.Header.Del("Connection")
	}
	out.Header.Set("X-Forwarded-For", c.source)
	if scheme, host, found := strings.Cut(c.origin, "://"); found {
		out.Host = host
		out.Header.Set("X-Forwarded-Host", host)
		out.Header.Set("X-Forwarded-Proto", scheme)
	} else {
		out.Host = "localhost:" + strconv.Itoa(c.at.Port)
	}
	if out.Host = cmp.Or(c.options.Host, out.Host); c.options.TLS {
		out.URL.Scheme = "https"
	}
}

func withoutOwnCookies(lines []string) []string {
	cookies := slices.DeleteFunc(strings.Split(strings.Join(lines, "; "), ";"), isOwnCookie)
	if len(cookies) == 0 {
		return nil
	}
	return []string{strings.TrimSpace(strings.Join(cookies, ";"))}
}

// isOwnCookie also knows a cookie with no name, which a browser sends back as its value alone.
func isOwnCookie(text string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimLeft(text, " \t=")), "__host-"), ownCookiePrefix)
}

// withoutHints drops informational answers, whose headers httputil would pass on unchecked.
type withoutHints struct{ http.RoundTripper }

func (t withoutHints) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.RoundTripper.RoundTrip(request.WithContext(untraced{request.Context()}))
}

type untraced struct{ context.Context } //nolint:containedctx // It is a context.

func (c untraced) Value(key any) any {
	value := c.Context.Value(key)
	if _, isTrace := value.(*httptrace.ClientTrace); isTrace {
		return nil
	}
	return value
}
