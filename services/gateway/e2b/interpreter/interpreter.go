// Package interpreter answers what E2B's clients send to the code interpreter in a sandbox, with Glovebox's own.
package interpreter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxBodyBytes = 16 << 20

// Server serves the interpreter's port of every sandbox.
type Server struct{ gate *edge.Gate }

// New returns a server.
func New(gate *edge.Gate) *Server { return &Server{gate} }

// request is one that has been admitted.
type request struct {
	edge.Caller
	gate *edge.Gate
}

// Serve answers a request.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, target edge.Target) {
	if edge.AllowAnyOrigin(w, r) {
		return
	}
	admit := s.gate.AdmitTraffic
	if r.URL.Path == "/execute" {
		admit = s.gate.Admit // The traffic token is handed to whoever may visit a port, and must run no code.
	}
	caller, err := admit(r, target)
	if err != nil {
		refuse(w, edge.ExplainTraffic(r.Context(), err))
		return
	}
	q := request{caller, s.gate}
	rest, inContext := strings.CutPrefix(r.URL.Path, "/contexts/")
	id, verb, _ := strings.Cut(rest, "/")
	switch route := r.Method + " " + r.URL.Path; {
	case route == "POST /execute":
		err = q.execute(w, r)
	case route == "POST /contexts":
		err = q.createContext(w, r)
	case route == "GET /contexts":
		err = q.listContexts(w, r)
	case inContext && r.Method == http.MethodDelete && verb == "":
		err = q.deleteContext(r.Context(), id)
	case inContext && r.Method == http.MethodPost && verb == "restart":
		err = q.restartContext(r.Context(), id)
	case route == "GET /health":
		err = q.health(w, r)
	default:
		refuse(w, edge.Failure{Status: http.StatusNotImplemented, Message: fmt.Sprintf("%.100q is not supported by Glovebox; its manual lists what is", route)})
	}
	if err != nil {
		refuse(w, s.gate.Diagnose(r.Context(), caller, err))
	}
}

func refuse(w http.ResponseWriter, failure edge.Failure) {
	if failure.Code == problem.RateLimited {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(failure.Status)
	_, _ = w.Write([]byte(failure.Message)) // The client is gone if this fails.
}

func (q request) health(w http.ResponseWriter, r *http.Request) error {
	err := q.gate.CheckHealth(r.Context(), q.Caller)
	if err == nil {
		edge.WriteJSON(w, http.StatusOK, "OK")
	}
	return err
}

// decode refuses an unknown field, which would be an option that is silently ignored.
func decode(w http.ResponseWriter, r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return problem.New(problem.InvalidRequest, "the body cannot be read: %.200s", err.Error())
	}
	// Only at the body's end does the server begin to watch for a hang-up.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return problem.New(problem.InvalidRequest, "the body has more than one JSON value")
	}
	return nil
}

// languageOf leaves an empty name empty.
func languageOf(name string) (string, error) {
	language := strings.ToLower(strings.TrimSpace(name))
	language = cmp.Or(map[string]string{"js": "javascript", "ts": "typescript"}[language], language)
	if language != "" && !slices.Contains(ops.Languages, language) {
		return "", problem.New(problem.InvalidRequest, "the language %.40q is not supported; give one of %s", name, strings.Join(ops.Languages, ", "))
	}
	return language, nil
}
