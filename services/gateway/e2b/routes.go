package e2b

import (
	"context"
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// recording says who puts a request into the audit log.
type recording int

const (
	// byAPI is for a handler that changes things only through the native API, which records each call.
	byAPI recording = iota
	// asRead is for what changes nothing and returns none of a sandbox's data, and asChange for the rest.
	asRead
	asChange
	// asStream is for a handler that answers by itself.
	asStream
)

// route is an operation of the control plane.
type route struct {
	// patterns are as http.ServeMux takes them, apart by commas.
	patterns string
	scope    auth.Scope
	action   string
	recorded recording
	// query names the parameters that it takes, apart by blanks.
	query string
	// status is that of a success, unless the handler changes it.
	status int
	serve  func(*call) (answer any, err error)
	// ticket is set if the route takes a ticket in place of the API key.
	ticket func(*http.Request) ops.Ticket
}

func (s *Server) addRoutes() {
	for _, routes := range [][]route{sandboxRoutes, snapshotRoutes, secretRoutes, templateRoutes, buildRoutes, volumeRoutes, volumeContentRoutes} {
		for _, route := range routes {
			for pattern := range strings.SplitSeq(route.patterns, ", ") {
				s.control.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serveRoute(w, r, route) })
			}
		}
	}
	s.control.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// A 404 would tell E2B's clients that an object does not exist.
		edge.Failure{Status: http.StatusNotImplemented, Message: unsupported("%s %.200s", r.Method, r.URL.EscapedPath()).Error()}.Write(w)
	})
}

type sourceKey struct{}

func withSource(r *http.Request, address string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), sourceKey{}, address))
}

func (s *Server) serveRoute(w http.ResponseWriter, r *http.Request, route route) {
	c := &call{Server: s, w: w, r: r, status: route.status, details: audit.Details{}}
	answer, err := c.run(route)
	switch {
	case err != nil && c.answered:
		panic(http.ErrAbortHandler)
	case err != nil:
		failure := edge.Explain(r.Context(), err)
		switch failure.Code {
		case problem.Unsatisfiable, problem.TenantLimit:
			failure.Status = http.StatusBadRequest
		case problem.IdempotencyMismatch:
			failure.Status = http.StatusConflict
		case problem.DiskFull:
			failure.Status = http.StatusInsufficientStorage
		case problem.Unavailable, problem.RuntimeFailed:
			// The work may have been done, and a repeat would do it twice.
			if c.status == http.StatusCreated && r.Header.Get(idempotencyHeader) == "" {
				w.Header().Set("Should-Retry", "false")
			}
		case problem.QuotaExceeded:
			w.Header().Set("Should-Retry", "false")
		default:
		}
		failure.Write(w)
	case c.answered:
	case c.status == http.StatusNoContent:
		w.WriteHeader(c.status)
	default:
		edge.WriteJSON(w, c.status, answer)
	}
}

func (c *call) run(route route) (answer any, err error) {
	ctx := c.r.Context()
	target := edge.Target{SandboxID: c.r.PathValue("sandbox")}
	target.Source, _ = ctx.Value(sourceKey{}).(string)
	credential := ops.Credential{Bearer: c.r.Header.Get(keyHeader)}
	if route.ticket != nil {
		credential = ops.Credential{Ticket: route.ticket(c.r)}
	} else if credential.Bearer == "" {
		credential.Bearer, _ = ops.CutBearer(c.r.Header.Get("Authorization"))
	}
	if c.Caller, err = c.gate.Authenticate(ctx, target, route.action, credential); err != nil {
		return nil, err
	}
	work := func(ctx context.Context) error {
		c.r = c.r.WithContext(localapi.WithPass(ctx, c.Pass))
		c.api = localapi.Client{API: c.API, Outer: c.r}
		if err := c.readQuery(strings.Fields(route.query)); err != nil {
			return err
		}
		answer, err = route.serve(c)
		return err
	}
	if route.recorded != byAPI {
		action := &audit.Action{Name: route.action, Read: route.recorded == asRead, Details: c.details}
		do := c.gate.Do
		if route.recorded == asStream {
			do = c.gate.DoStream
		}
		err = do(ctx, c.Caller, route.scope, action, work)
	} else if err = c.Who.Require(route.scope); err != nil {
		err = c.gate.Refuse(ctx, c.Caller, route.action, err)
	} else {
		err = work(ctx)
	}
	return answer, err
}
