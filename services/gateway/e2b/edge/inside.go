package edge

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// SandboxVariable differs in every fork, so it is given with each command and cell.
const SandboxVariable = "E2B_SANDBOX_ID"

const (
	maxVariables     = 256
	maxVariableBytes = 32 << 10
)

// Variables checks a command's or a cell's variables, and returns them with SandboxVariable.
func (c Caller) Variables(given map[string]string) (map[string]string, error) {
	if len(given) > maxVariables {
		return nil, problem.New(problem.InvalidRequest, "there are %d variables, and the most is %d", len(given), maxVariables)
	}
	variables := map[string]string{SandboxVariable: c.SandboxID}
	for name, value := range given {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, problem.New(problem.InvalidRequest, "%.100q cannot name a variable: a name is not empty and has no \"=\"", name)
		}
		if len(name)+len(value) > maxVariableBytes || strings.ContainsRune(value, 0) {
			return nil, problem.New(problem.InvalidRequest, "the variable %.100q has a NUL byte or more than %d bytes; pass it in a file", name, maxVariableBytes)
		}
		variables[name] = value
	}
	return variables, nil
}

// CheckHealth fails unless the sandbox runs. Like all traffic, it wakes one that resumes by itself.
func (g *Gate) CheckHealth(ctx context.Context, c Caller) error {
	return g.Do(ctx, c, auth.Anyone, &audit.Action{Name: "sandbox.get", Read: true}, func(ctx context.Context) error {
		return g.Ops.RequireRunning(ctx, c.Who, c.SandboxID, true)
	})
}

// Diagnose is ExplainTraffic for an admitted request. If a pause or a kill may have cut it short, it looks whether one did.
func (g *Gate) Diagnose(ctx context.Context, c Caller, err error) Failure {
	failure := ExplainTraffic(ctx, err)
	if slices.Contains([]problem.Code{problem.Interrupted, problem.RuntimeFailed, problem.Unavailable, problem.WrongState}, failure.Code) {
		if state := g.Ops.RequireRunning(ctx, c.Who, c.SandboxID, false); state != nil {
			if found := ExplainTraffic(ctx, state); found.Status == http.StatusBadGateway {
				failure = found
			}
		}
	}
	if failure.Status == http.StatusBadGateway {
		failure.SandboxID = c.SandboxID
	}
	return failure
}

// AllowAnyOrigin reports whether it has answered a preflight. Tokens are no cookies, so a page gains nothing that it lacked.
func AllowAnyOrigin(w http.ResponseWriter, r *http.Request) (answered bool) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
