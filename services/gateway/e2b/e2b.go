// Package e2b serves programs that were written for E2B. It translates their requests into the native API's, so that
// scopes, quotas, ceilings and audit apply as they do there, and nothing behind the gateway knows of E2B.
//
// This package is the control plane. Packages daemon and interpreter are what E2B runs inside a sandbox, and package
// edge is what all three share.
package e2b

import (
	"net/http"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/portproxy"
)

// roots are the first segments of the control plane's paths.
var roots = []string{"sandboxes", "snapshots", "templates", "default-templates", "secrets", "volumes", "volumecontent", "v2", "v3"}

// Config is what the adapter is made of.
type Config struct {
	Ops *ops.Service
	// API is the native REST API.
	API   http.Handler
	Pool  *pgxpool.Pool
	Ports *portproxy.Proxy
	// Services is where ports have their URLs. It may be unset.
	Services portproxy.Domain
	// PublicURL is where clients reach the gateway. It may be empty.
	PublicURL string
}

// Server serves the requests that it claims.
type Server struct {
	Config
	gate      *edge.Gate
	queries   *db.Queries
	control   *http.ServeMux
	inside    map[int]service
	exposures *lru.Cache[string, cachedExposure]
	// logPlaces has the bytes before a line.
	logPlaces *lru.Cache[logPlace, int64]
}

// New returns a server. Its Maintain must run while it is in use.
func New(config Config) *Server {
	s := &Server{
		Config: config, gate: &edge.Gate{Ops: config.Ops}, queries: db.New(config.Pool), control: http.NewServeMux(),
	}
	s.exposures, _ = lru.New[string, cachedExposure](cachedExposures) // Both fail only for a size below 1.
	s.logPlaces, _ = lru.New[logPlace, int64](cachedLogPlaces)
	s.inside = services(s.gate)
	s.addRoutes()
	return s
}

// Claims reports whether a request is in E2B's protocol.
func (s *Server) Claims(r *http.Request) bool {
	if _, claimed := s.destinationOf(r); claimed || s.Ports.Claims(r) {
		return claimed
	}
	root, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if !slices.Contains(roots, root) {
		return false
	}
	_, pattern := s.control.Handler(r)
	return pattern != "/" || r.Header[keyHeader] != nil
}

// Serve serves a claimed request, and writes its errors itself.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, sourceAddress string) error {
	if to, found := s.destinationOf(r); found {
		s.serveTraffic(w, r, to, sourceAddress)
	} else {
		s.control.ServeHTTP(w, withSource(r, sourceAddress))
	}
	return nil
}
