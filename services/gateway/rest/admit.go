package rest

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/ids"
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
		current := exchangeOf(r.Context())
		current.request, current.header = r, w.Header()
		if id := chi.URLParam(r, "sandbox"); ids.Valid(id) {
			telemetry.Annotate(r.Context(), telemetry.SandboxID(id))
		}
		if operation.scope != "" {
			if err := s.authorise(r, operation); err != nil {
				fail(w, r, err)
				return
			}
			var release func()
			r, release = s.guard(r, operation)
			defer release()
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
	if operation.scope == "" && r.Method != http.MethodGet {
		// Another site could otherwise sign a browser in to an account of its own.
		if err := s.requireSameOrigin(r); err != nil {
			return nil, err
		}
	}
	if err := s.spec.checkParameters(r, operation); err != nil || operation.body == nil {
		return nil, err
	}
	return s.spec.checkBody(r, operation)
}

func (s *server) authorise(r *http.Request, operation *operation) error {
	if err := s.authenticate(r); err != nil {
		return err
	}
	// Package ops asks the same, but a body is read, and a stored answer replayed, before it is called.
	caller := who(r.Context())
	if err := caller.Require(operation.scope); err != nil {
		return err
	}
	if id := chi.URLParam(r, "sandbox"); ids.Valid(id) {
		return ops.RequireReach(caller, id)
	}
	return nil
}

func (s *server) authenticate(r *http.Request) (err error) {
	current := exchangeOf(r.Context())
	if accepted, found := localapi.PassOf(r.Context()); found {
		current.pass, current.who = accepted, accepted.Who
		return nil
	}
	var credential ops.Credential
	if bearer, found := ops.CutBearer(r.Header.Get("Authorization")); found {
		credential.Bearer = bearer
	} else if credential.Session = s.cookie(r, sessionCookie); credential.Session == "" {
		return problem.New(problem.Unauthenticated, "the request has no API key; send the header Authorization: Bearer <key>, or sign in")
	}
	current.pass, err = s.ops.Authenticate(r.Context(), credential)
	if current.who = current.pass.Who; err == nil && current.who.IsSession() {
		return s.checkForgery(r)
	}
	return err
}

// guard returns the request with a context that ends when the caller's access does.
func (s *server) guard(r *http.Request, operation *operation) (guarded *http.Request, release func()) {
	current := exchangeOf(r.Context())
	ctx, unguard := s.ops.Guard(r.Context(), current.pass, operation.scope)
	current.request = r.WithContext(ctx)
	if current.body == nil {
		return current.request, unguard
	}
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(done)
		if _, revoked := problem.As(context.Cause(ctx)); revoked {
			current.body.cut()
		}
	})
	return current.request, func() {
		if !stop() {
			<-done // The connection may go on to serve another request.
		}
		unguard()
	}
}
