// Package edge is what the parts of the E2B adapter share: who a request comes from, how it is recorded, and E2B's form
// of an error.
package edge

import (
	"cmp"
	"context"
	"net/http"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// The ports at which E2B's clients expect services that the gateway provides itself.
const (
	DaemonPort      = 49983
	InterpreterPort = 49999
)

// DaemonVersion is the highest at which E2B's clients unlock a feature.
const DaemonVersion = "0.6.4"

// The headers that carry a sandbox's two tokens.
const (
	AccessHeader  = "X-Access-Token"
	TrafficHeader = "E2b-Traffic-Access-Token"
)

// The purposes of the tickets that those tokens are.
const (
	AccessPurpose  = "e2b.access"
	TrafficPurpose = "e2b.traffic"
)

const admitAction = "sandbox.access"

// Target is where a request goes, and where it comes from.
type Target struct {
	SandboxID string
	// Source is the client's address.
	Source string
}

// Caller is an admitted request's. With a token they act as the key that obtained it, within that one sandbox.
type Caller struct {
	Target
	Pass ops.Pass
	Who  auth.Principal
}

// Gate admits and records requests.
type Gate struct{ Ops *ops.Service }

// Admit admits a request by its access token.
func (g *Gate) Admit(r *http.Request, target Target) (Caller, error) {
	return g.admitToSandbox(r.Context(), target, AccessPurpose, r.Header.Get(AccessHeader))
}

// AdmitTraffic also takes the traffic token, for the calls with which E2B's clients send no other.
func (g *Gate) AdmitTraffic(r *http.Request, target Target) (Caller, error) {
	if token := r.Header.Get(TrafficHeader); token != "" {
		return g.admitToSandbox(r.Context(), target, TrafficPurpose, token)
	}
	return g.Admit(r, target)
}

// AdmitSigned admits a request whose signature was made with an access token, and finds its sandbox if need be.
func (g *Gate) AdmitSigned(r *http.Request, target Target, signed func(accessToken string) bool) (Caller, error) {
	ticket, err := g.Ops.FindSigner(r.Context(), AccessPurpose, target.SandboxID, signed)
	if err != nil {
		return Caller{}, g.Refuse(r.Context(), Caller{Target: target}, admitAction, err)
	}
	target.SandboxID = ticket.Object
	return g.admitToSandbox(r.Context(), target, AccessPurpose, ticket.Secret)
}

func (g *Gate) admitToSandbox(ctx context.Context, target Target, purpose, token string) (Caller, error) {
	if ids.Valid(target.SandboxID) {
		telemetry.Annotate(ctx, telemetry.SandboxID(target.SandboxID))
	}
	ticket := ops.Ticket{Purpose: purpose, Object: target.SandboxID, Secret: token}
	return g.Authenticate(ctx, target, admitAction, ops.Credential{Ticket: ticket})
}

// Authenticate admits a request by any credential, and records a refusal under the given action.
func (g *Gate) Authenticate(ctx context.Context, target Target, action string, credential ops.Credential) (Caller, error) {
	pass, err := g.Ops.Authenticate(ctx, credential)
	caller := Caller{Target: target, Pass: pass, Who: pass.Who}
	if err != nil {
		return Caller{}, g.Refuse(ctx, caller, action, err)
	}
	return caller, nil
}

// Refuse records that a request was turned away, and returns what to answer.
func (g *Gate) Refuse(ctx context.Context, c Caller, action string, refusal error) error {
	return cmp.Or(g.Ops.Audit().Finish(ctx, c.describe(&audit.Action{Name: action}), refusal), refusal)
}

func (c Caller) describe(action *audit.Action) *audit.Action {
	action.Who, action.SourceAddress = c.Who, c.Source
	if ids.Valid(c.SandboxID) {
		action.SandboxID = c.SandboxID
	}
	if action.Details == nil {
		action.Details = audit.Details{}
	}
	return action
}

// Do checks the scope, does the work until the caller's access ends, and records it. Answer only afterwards.
func (g *Gate) Do(ctx context.Context, c Caller, scope auth.Scope, action *audit.Action, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return g.do(ctx, c, scope, action, stop, work)
}

// DoStream is Do for work that answers by itself. It begins once its start is recorded.
func (g *Gate) DoStream(ctx context.Context, c Caller, scope auth.Scope, action *audit.Action, work func(context.Context) error) error {
	return g.do(ctx, c, scope, action, nil, work)
}

func (g *Gate) do(ctx context.Context, c Caller, scope auth.Scope, action *audit.Action, stop func(), work func(context.Context) error) (err error) {
	recorder := g.Ops.Audit()
	c.describe(action)
	if err := c.Who.Require(scope); err != nil {
		return cmp.Or(recorder.Finish(ctx, action, err), err)
	}
	ctx, release := g.Ops.Guard(ctx, c.Pass, scope)
	defer release()
	outcome := context.Canceled // This stands if work breaks its answer off by a panic.
	defer func() { err = cmp.Or(recorder.Finish(ctx, action, outcome), err) }()
	if !action.Read {
		err = recorder.Begin(ctx, action, stop)
	}
	if err == nil {
		err = work(ctx)
	}
	if revocation, revoked := problem.As(context.Cause(ctx)); revoked && err != nil {
		return revocation
	}
	outcome = err
	return err
}
