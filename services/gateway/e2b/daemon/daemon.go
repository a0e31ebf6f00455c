// Package daemon answers what E2B's clients send to the daemon in a sandbox: commands, terminals and files. No such
// daemon runs. Each request becomes operations of package ops, and the gateway keeps nothing between two of them.
package daemon

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Server serves the daemon's port of every sandbox.
type Server struct {
	gate       *edge.Gate
	procedures map[string]http.Handler
}

// New returns a server.
func New(gate *edge.Gate) *Server {
	return &Server{gate: gate, procedures: map[string]http.Handler{
		"/process.Process/Start":       serverStream(request.start),
		"/process.Process/Connect":     serverStream(request.connect),
		"/process.Process/List":        unary(request.listProcesses),
		"/process.Process/SendInput":   unary(request.sendInput),
		"/process.Process/StreamInput": clientStream(request.streamInput),
		"/process.Process/CloseStdin":  unary(request.closeStdin),
		"/process.Process/SendSignal":  unary(request.sendSignal),
		"/process.Process/Update":      unary(request.resize),

		"/filesystem.Filesystem/Stat":             unary(request.stat),
		"/filesystem.Filesystem/MakeDir":          unary(request.makeDir),
		"/filesystem.Filesystem/Move":             unary(request.move),
		"/filesystem.Filesystem/ListDir":          unary(request.listDir),
		"/filesystem.Filesystem/Remove":           unary(request.remove),
		"/filesystem.Filesystem/WatchDir":         serverStream(request.watchDir),
		"/filesystem.Filesystem/CreateWatcher":    unary(request.createWatcher),
		"/filesystem.Filesystem/GetWatcherEvents": unary(request.readWatcher),
		"/filesystem.Filesystem/RemoveWatcher":    unary(request.removeWatcher),
	}}
}

// request is one that has been admitted.
type request struct {
	edge.Caller
	gate *edge.Gate
	// user is the account to act as, or empty for the sandbox's default. It is no credential.
	user string
	rpc  rpcOptions
}

// Serve answers a request.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, target edge.Target) {
	if edge.AllowAnyOrigin(w, r) {
		return
	}
	if strings.HasPrefix(r.URL.Path, "/process.") || strings.HasPrefix(r.URL.Path, "/filesystem.") {
		s.serveRPC(w, r, target)
		return
	}
	caller, err := s.admit(r, target)
	if err != nil {
		edge.ExplainTraffic(r.Context(), err).Write(w)
		return
	}
	q := request{Caller: caller, gate: s.gate, user: r.URL.Query().Get("username")}
	switch route := r.Method + " " + r.URL.Path; route {
	case "GET /health":
		err = q.health(w, r)
	case "GET /envs":
		err = q.environment(w, r)
	case "GET /files":
		err = q.download(w, r)
	case "POST /files":
		err = q.upload(w, r)
	default:
		edge.Failure{Status: http.StatusNotImplemented, Message: unsupported(route).Error()}.Write(w)
	}
	if err != nil {
		q.explain(r.Context(), err).Write(w)
	}
}

func (q request) explain(ctx context.Context, err error) edge.Failure {
	failure := q.gate.Diagnose(ctx, q.Caller, err)
	if failure.Code == problem.InvalidRequest && strings.HasPrefix(failure.Message, guestlink.NoSuchUser) {
		failure.Status = http.StatusUnauthorized
	}
	return failure
}

// do records work under the name that the native API gives it. Empty details are left out.
func (q request) do(ctx context.Context, scope auth.Scope, name string, details audit.Details, work func(context.Context) error) error {
	return q.gate.Do(ctx, q.Caller, scope, action(name, details), work)
}

func action(name string, details audit.Details) *audit.Action {
	for key, value := range details {
		if value == "" {
			delete(details, key)
		}
	}
	return &audit.Action{Name: name, Details: details}
}

func (q request) health(w http.ResponseWriter, r *http.Request) error {
	err := q.gate.CheckHealth(r.Context(), q.Caller)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (q request) environment(w http.ResponseWriter, r *http.Request) error {
	variables := map[string]string{edge.SandboxVariable: q.SandboxID}
	err := q.do(r.Context(), auth.CommandsWrite, "sandbox.read_variables", nil, func(ctx context.Context) error {
		found, err := q.gate.Ops.SandboxEnvironment(ctx, q.Who, q.SandboxID)
		maps.Copy(variables, found)
		return err
	})
	if err == nil {
		edge.WriteJSON(w, http.StatusOK, variables)
	}
	return err
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

func unsupported(route string) error {
	return fmt.Errorf("%.100q is not supported by Glovebox; its manual lists what is", route)
}
