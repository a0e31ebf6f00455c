package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const linkPrefix = "gbl_"

var (
	// errPrivatePort is also the answer for a sandbox that does not exist.
	errPrivatePort = problem.New(problem.Unauthenticated,
		"this port is not public; open a link to it, or send a key or token in the header Authorization or Glovebox-Authorization")
	errBadLink = problem.New(problem.Unauthenticated, "the link has expired, is revoked or is for another port; ask its maker for a new one")
)

// Visit is a request for a port that comes with no key or token.
type Visit struct {
	PortRef
	// Link is the secret of a link. Without one, the port must be public.
	Link string
}

func (v Visit) key() string {
	if v == (Visit{}) {
		return ""
	}
	return fmt.Sprintf("\n%s\n%d\n%s", v.SandboxID, v.Port, v.Link)
}

// sign ties a link's secret to the port. Only the hash of the result is stored, so the link fits no other port, and no
// route of the API.
func (at PortRef) sign(secret auth.Secret) auth.Secret {
	return secret.Derive(fmt.Sprintf("link/%s/%d", at.SandboxID, at.Port))
}

// AdmitToPort finds by what right a request may reach a port: a credential, else the port's being public, else a link.
// It counts the request against a rate, and reads the database only for what the cache does not know. A caller who is
// known but refused also gets their pass.
func (s *Service) AdmitToPort(ctx context.Context, shown Credential, visit Visit) (Pass, error) {
	if shown != (Credential{}) {
		pass, err := s.Authenticate(ctx, shown)
		if err == nil {
			err = pass.Who.Require(auth.PortsConnect)
		}
		if err == nil {
			err = RequireReach(pass.Who, visit.SandboxID)
		}
		return pass, err
	}
	pass, err := s.identify(ctx, Credential{Visit: Visit{PortRef: visit.PortRef}})
	if private := errors.Is(err, errPrivatePort) || err == nil && len(pass.Who.Scopes) == 0; private && visit.Link == "" {
		return Pass{}, errPrivatePort
	} else if private {
		if pass, err = s.identify(ctx, Credential{Visit: visit}); problem.Is(err, problem.Unauthenticated) {
			err = errBadLink
		}
	}
	if err == nil {
		err = pass.Who.Require(auth.PortsConnect)
	}
	if err != nil {
		return pass, err
	}
	return pass, s.count(ctx, pass)
}

// lookUpVisit gives a private port's visitor a verdict with no scope, so that the cache remembers that too.
func (s *Service) lookUpVisit(ctx context.Context, visit Visit) (*verdict, error) {
	if visit.Link != "" {
		secret, wellFormed := auth.ParseSecret(linkPrefix, visit.Link)
		if !wellFormed {
			return nil, errBadLink
		}
		return s.lookUpTokenHash(ctx, visit.sign(secret).Hash(), "")
	}
	row, err := s.queries.GetPortExposure(ctx, db.GetPortExposureParams{SandboxID: visit.SandboxID, Port: int32(visit.Port)})
	if err != nil {
		return nil, ifMissing(err, errPrivatePort)
	}
	who := auth.Principal{TenantID: row.TenantID, Actor: audit.Anonymous, Sandboxes: []string{visit.SandboxID}, Suspended: row.Suspended}
	if row.Shared && row.Allowed {
		who.Scopes = []auth.Scope{auth.PortsConnect}
	}
	return &verdict{who: who, restsOn: []string{visit.SandboxID}}, nil
}
