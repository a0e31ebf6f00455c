package e2b

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/e2b/daemon"
	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/e2b/interpreter"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/portproxy"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	sandboxHeader = "E2b-Sandbox-Id"
	portHeader    = "E2b-Sandbox-Port"

	cachedExposures  = 100_000
	exposureLifetime = time.Minute
)

// service is one that E2B runs inside a sandbox, and Glovebox in the gateway.
type service interface {
	Serve(w http.ResponseWriter, r *http.Request, target edge.Target)
}

func services(gate *edge.Gate) map[int]service {
	return map[int]service{
		edge.DaemonPort:      daemon.New(gate),
		edge.InterpreterPort: interpreter.New(gate),
	}
}

// destination is a port of a sandbox, as a request names it.
type destination struct{ sandboxID, port string }

// destinationOf reports whether a request is E2B's traffic to a sandbox. A service URL is if its sandbox is E2B's.
func (s *Server) destinationOf(r *http.Request) (to destination, found bool) {
	routed := r.Header[sandboxHeader] != nil
	if label, byName := s.Services.Label(r.Host); byName {
		to.port, to.sandboxID, _ = strings.Cut(label, "-")
		return to, routed || r.Header[edge.TrafficHeader] != nil || s.exposureOf(r.Context(), to.sandboxID) != nil
	}
	to = destination{r.Header.Get(sandboxHeader), cmp.Or(r.Header.Get(portHeader), strconv.Itoa(edge.DaemonPort))}
	preflight := r.Method == http.MethodOptions &&
		strings.Contains(strings.ToLower(r.Header.Get("Access-Control-Request-Headers")), strings.ToLower(sandboxHeader))
	// A signed URL names no sandbox.
	return to, routed || !s.Ports.Claims(r) && (preflight || r.URL.Path == "/files")
}

type cachedExposure struct {
	*exposure
	readAt time.Time
}

// exposureOf returns nil for a sandbox that was not made through the adapter.
func (s *Server) exposureOf(ctx context.Context, sandboxID string) *exposure {
	found, _ := s.exposures.Get(sandboxID)
	if found.exposure != nil || time.Since(found.readAt) < exposureLifetime || !ids.Valid(sandboxID) {
		return found.exposure
	}
	var records map[string]record
	err := s.Ops.LookUpForStranger(ctx, func() (err error) {
		records, err = s.records(ctx, sandboxID)
		return err
	})
	if kept, known := records[sandboxID]; known && !kept.Native {
		found.exposure = new(kept.exposure)
	}
	if err == nil {
		s.exposures.Add(sandboxID, cachedExposure{found.exposure, time.Now()})
	}
	return found.exposure
}

func (s *Server) serveTraffic(w http.ResponseWriter, r *http.Request, to destination, source string) {
	port, _ := strconv.Atoi(to.port) // The proxy refuses what is no port.
	if inside := s.inside[port]; inside != nil {
		inside.Serve(w, r, edge.Target{SandboxID: to.sandboxID, Source: source})
		return
	}
	options := portproxy.Options{SandboxID: to.sandboxID, Port: to.port}
	token := r.Header.Get(edge.TrafficHeader)
	if token != "" {
		options.Ticket = ops.Ticket{Purpose: edge.TrafficPurpose, Object: to.sandboxID, Secret: token}
	}
	if exposed := s.exposureOf(r.Context(), to.sandboxID); exposed != nil {
		options.Host = strings.ReplaceAll(exposed.MaskRequestHost, portVariable, to.port)
		options.TLS = slices.Contains(exposed.HTTPSPorts, port)
	}
	if r.Header[sandboxHeader] != nil {
		r.Header.Del(edge.AccessHeader) // Without E2B's routing it is the application's own.
	}
	for _, name := range []string{sandboxHeader, portHeader, edge.TrafficHeader} {
		r.Header.Del(name)
	}
	err := s.Ports.ServeWith(w, r, source, options)
	if err == nil {
		return
	}
	failure := edge.ExplainTraffic(r.Context(), err)
	switch {
	case failure.Code != problem.Unauthenticated:
	case token == "":
		failure.Status, failure.Message = http.StatusForbidden, "the sandbox takes no public traffic; send its token in "+edge.TrafficHeader
	default:
		failure.Status = http.StatusForbidden
	}
	failure.SandboxID, failure.Port = to.sandboxID, port
	failure.Write(w)
}
