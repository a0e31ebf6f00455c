package rest

import (
	"context"
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/gateway/origin"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	sessionCookie = "glovebox_session"
	flowCookie    = "glovebox_sign_in"
	csrfHeader    = "X-CSRF-Token"
)

// cookieName has the prefix with which a browser lets no other host, such as a sibling domain, set the cookie.
func (s *server) cookieName(r *http.Request, name string) string {
	if origin.Secure(r, s.config.PublicURL) {
		return "__Host-" + name
	}
	return name
}

func (s *server) cookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.cookieName(r, name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie removes the cookie if lifetime is not positive.
func (s *server) setCookie(ctx context.Context, name, value string, lifetime time.Duration, sameSite http.SameSite) {
	current := exchangeOf(ctx)
	cookie := &http.Cookie{
		Name: s.cookieName(current.request, name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: origin.Secure(current.request, s.config.PublicURL), SameSite: sameSite,
	}
	if cookie.MaxAge <= 0 {
		cookie.MaxAge = -1
	}
	current.header.Add("Set-Cookie", cookie.String())
}

// requireSameOrigin refuses what a browser sends for another site's page. That goes for a GET too, which can resume a
// sandbox or attach to a terminal, and for a sibling domain, which SameSite lets through.
func (s *server) requireSameOrigin(r *http.Request) error {
	if s.origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil {
		return problem.New(problem.Forbidden, "another site's page cannot sign in or use a session; use an API key or a token")
	}
	return nil
}

// checkForgery refuses a session's request unless its own page sent it.
func (s *server) checkForgery(r *http.Request) error {
	if err := s.requireSameOrigin(r); err != nil || r.Method == http.MethodGet {
		return err
	}
	if subtle.ConstantTimeCompare([]byte(r.Header.Get(csrfHeader)), []byte(pass(r.Context()).CSRFToken())) != 1 {
		return problem.New(problem.Forbidden, "the header %s is missing or out of date; send the csrf_token of GET /v1/me", csrfHeader)
	}
	return nil
}
