package rest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// admit lets a routed request through if its caller may make it and it is as the spec describes.
func (s *server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := r.Method + " " + chi.RouteContext(r.Context()).RoutePattern()
		operation := s.spec.operations[route]
		if operation == nil {
			fail(w, r, fmt.Errorf("the OpenAPI document lacks %s", route))
			return
		}
		exchangeOf(r.Context()).request = r
		if id := chi.URLParam(r, "sandbox"); id != "" {
			telemetry.Annotate(r.Context(), telemetry.SandboxID(id))
		}
		body, err := s.check(r, operation)
		if err == nil {
			err = s.beginRecording(r.Context(), body)
		}
		switch {
		case err != nil:
			fail(w, r, err)
		case r.Header.Get(idempotencyHeader) != "" && operation.parameters.GetByInAndName("header", idempotencyHeader) != nil:
			s.serveOnce(w, r, operation, body, next)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *server) check(r *http.Request, operation *operation) (body []byte, err error) {
	if operation.scope != "" {
		if err := s.authenticate(r); err != nil {
			return nil, err
		}
		// Package ops asks the same, but a body is read, and a stored answer replayed, before it is called.
		if err := who(r.Context()).Require(operation.scope); err != nil {
			return nil, err
		}
	}
	if err := s.spec.checkParameters(r, operation); err != nil || operation.body == nil {
		return nil, err
	}
	return s.spec.checkBody(r, operation)
}

func (s *server) authenticate(r *http.Request) (err error) {
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return problem.New(problem.Unauthenticated, "the request has no API key; send the header Authorization: Bearer <key>")
	}
	current := exchangeOf(r.Context())
	if current.secret, err = auth.ParseKey(strings.TrimSpace(key)); err != nil {
		return err
	}
	current.who, err = s.ops.Authenticate(r.Context(), current.secret)
	return err
}
