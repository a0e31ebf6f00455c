package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// client calls the API for one request of the protocol.
type client struct {
	localapi.Client
	ops *ops.Service
	// who is zero if the credential could not be checked beforehand.
	who auth.Principal
}

type clientKey struct{}

func clientOf(ctx context.Context) *client {
	found, _ := ctx.Value(clientKey{}).(*client)
	return found
}

func (c *client) identify() error { return c.Call(http.MethodGet, "/v1/me", nil, nil) }

// checkID keeps an argument from leading to another route.
func checkID(kind, id string) error {
	if !ids.Valid(id) {
		return problem.New(problem.InvalidRequest, "%.60q is not the id of a %s; pass the id exactly as a tool gave it", id, kind)
	}
	return nil
}

// inSandbox is a part of the arguments of each tool that acts on a sandbox.
type inSandbox struct {
	Sandbox string `json:"sandbox" jsonschema:"The sandbox's id."`
}

func (in inSandbox) route(suffix string) (string, error) {
	return "/v1/sandboxes/" + in.Sandbox + suffix, checkID("sandbox", in.Sandbox)
}

// callSandbox is Call for a route below the sandbox's.
func (c *client) callSandbox(in inSandbox, method, suffix string, body, into any) error {
	route, err := in.route(suffix)
	if err != nil {
		return err
	}
	return c.Call(method, route, body, into)
}

// advise words a refusal for a model, which has tools where the API's detail names routes.
func advise(err error) error {
	refusal, ok := problem.As(err)
	if !ok {
		return err
	}
	text := fmt.Sprintf("%s: %s", refusal.Code, refusal.Detail)
	switch refusal.Code {
	case problem.ApprovalRequired:
		text, _, _ = strings.Cut(text, "; wait with GET")
		text += fmt.Sprintf(". Call wait_for_approval with the approval %s, and once it is granted repeat this call unchanged.", refusal.Approval)
	case problem.PolicyDenied:
		if cause, _, askable := strings.Cut(text, "; ask for it with POST"); askable {
			text = cause + ". Do without it, or ask for it with request_approval."
		}
	case problem.SandboxPaused:
		text += `. Call update_sandbox with the state "running".`
	case problem.RateLimited, problem.Unavailable, problem.NoCapacity:
		text += ". Wait a few seconds before you try again."
	default:
	}
	return errors.New(text)
}
