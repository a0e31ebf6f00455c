// Package rest serves the public API. A request is authenticated, checked against the OpenAPI document, and handed to
// package ops by a handler that only translates.
package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/portproxy"
	"github.com/glovebox/glovebox/services/internal/linger"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// Config is the API's patience with its clients.
type Config struct {
	// IdleTimeout is how long a client may take to send or accept the next part of a body.
	IdleTimeout time.Duration
	// SocketTimeout is that for a tunnel or a port's WebSocket, whose reader may rightly pause.
	SocketTimeout time.Duration
	// KeepAlive is how long a stream may be silent.
	KeepAlive time.Duration
	// TrustedProxies may name the client in X-Forwarded-For.
	TrustedProxies []netip.Prefix
	// PublicURL is where browsers reach the API, such as "https://example.com". It may be empty.
	PublicURL string
	// Services is where sandboxes' ports have their URLs.
	Services portproxy.Domain
	// Stopping is closed once the gateway should be sent no more requests.
	Stopping <-chan struct{}
}

type server struct {
	config  Config
	ops     *ops.Service
	spec    *spec
	origins http.CrossOriginProtection
}

// NewRouter returns the API's routes.
func NewRouter(config Config, operations *ops.Service) (chi.Router, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, fmt.Errorf("load the OpenAPI document: %w", err)
	}
	s := &server{config: config, ops: operations, spec: spec}
	if config.PublicURL != "" {
		if err := s.origins.AddTrustedOrigin(config.PublicURL); err != nil {
			return nil, fmt.Errorf("the public URL must be only a scheme and a host, such as https://example.com: %w", err)
		}
	}

	router := chi.NewRouter()
	router.Use(linger.Handler, telemetry.Traced(routeOf), s.beginExchange)
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		fail(w, r, problem.New(problem.NotFound, "there is no route %s; /openapi.json lists the routes", quote(r.URL.Path)))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		allowed := allowedMethods(router, r.URL.Path)
		w.Header().Set("Allow", allowed)
		fail(w, r, problem.New(problem.MethodNotAllowed, "this route does not take %s; use one of: %s", quote(r.Method), allowed))
	})
	badRequest := func(w http.ResponseWriter, r *http.Request, err error) {
		fail(w, r, problem.New(problem.InvalidRequest, "%s", err))
	}
	handlers := api.NewStrictHandlerWithOptions(s, nil, api.StrictHTTPServerOptions{
		RequestErrorHandlerFunc: badRequest, ResponseErrorHandlerFunc: fail,
	})
	api.HandlerWithOptions(handlers, api.ChiServerOptions{BaseRouter: router.With(s.audited, s.admit), ErrorHandlerFunc: badRequest})
	return router, nil
}

func routeOf(r *http.Request) string { return chi.RouteContext(r.Context()).RoutePattern() }

func allowedMethods(router chi.Router, path string) string {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if router.Match(chi.NewRouteContext(), method, path) {
			allowed = append(allowed, method)
		}
	}
	return strings.Join(allowed, ", ")
}

func (s *server) GetHealth(context.Context, api.GetHealthRequestObject) (api.GetHealthResponseObject, error) {
	return api.GetHealth200JSONResponse{Status: "ok"}, nil
}

func (s *server) GetReadiness(ctx context.Context, _ api.GetReadinessRequestObject) (api.GetReadinessResponseObject, error) {
	select {
	case <-s.config.Stopping:
		return nil, problem.New(problem.Unavailable, "this gateway is stopping; use another")
	default:
	}
	return api.GetReadiness200JSONResponse{Status: "ok"}, s.ops.Ready(ctx)
}

func (s *server) GetSpec(context.Context, api.GetSpecRequestObject) (api.GetSpecResponseObject, error) {
	return api.GetSpec200JSONResponse(s.spec.document), nil
}
