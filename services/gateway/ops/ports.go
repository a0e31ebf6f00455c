package ops

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

const maxPublicPorts = 64

// EveryPort stands for all of a sandbox's ports, where they are shared.
const EveryPort = 0

// PortRef names a TCP port of a sandbox.
type PortRef struct {
	SandboxID string
	Port      int
}

// Port is a port, and who may reach it.
type Port struct {
	PortRef
	// SharedBy is empty unless it was shared. It is Public only while the ceiling also allows that.
	SharedBy string
	SharedAt time.Time
	Public   bool
}

// PortLink is a link's token. Its Secret is stored nowhere.
type PortLink struct {
	db.Token
	Secret string
}

// DialPort connects to a port in a sandbox. The connection does not depend on ctx.
func (s *Service) DialPort(ctx context.Context, who auth.Principal, at PortRef) (*PortConn, error) {
	if _, err := tunnel.ParsePort(strconv.Itoa(at.Port)); err != nil {
		return nil, err
	}
	d := delivery{who: who, scope: auth.PortsConnect, sandboxID: at.SandboxID, readOnly: true}
	return call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*PortConn, error) {
		conn, err := tunnel.Dial(ctx, link.Do, link.url, at.Port)
		if err != nil {
			return nil, err
		}
		return &PortConn{Conn: conn, silence: link.silence}, nil
	})
}

// requirePort returns the sandbox of a port that the caller may ask about.
func (s *Service) requirePort(ctx context.Context, who auth.Principal, scope auth.Scope, at PortRef) (db.Sandbox, error) {
	if err := who.Require(scope); err != nil {
		return db.Sandbox{}, err
	}
	rows, err := s.readSandboxes(ctx, who, at.SandboxID)
	if err != nil {
		return db.Sandbox{}, err
	}
	if at.Port != EveryPort || scope != auth.PortsShare {
		_, err = tunnel.ParsePort(strconv.Itoa(at.Port))
	}
	return rows[0].Sandbox, err
}

// requireLivePort is requirePort for what would be of no use once the sandbox has ended.
func (s *Service) requireLivePort(ctx context.Context, who auth.Principal, scope auth.Scope, at PortRef) error {
	sandbox, err := s.requirePort(ctx, who, scope, at)
	if err == nil && slices.Contains(endedStates, sandbox.State) {
		return ended(sandbox)
	}
	return err
}

// ListPorts lists the ports of a sandbox that were shared, lowest first.
func (s *Service) ListPorts(ctx context.Context, who auth.Principal, sandboxID string) ([]Port, error) {
	if err := who.Require(auth.SandboxesRead); err != nil {
		return nil, err
	}
	if _, err := s.readSandboxes(ctx, who, sandboxID); err != nil {
		return nil, err
	}
	ports, _, err := sharedPorts(ctx, s.queries, sandboxID)
	return ports, databaseError(ctx, err)
}

func sharedPorts(ctx context.Context, q *db.Queries, sandboxID string) (ports []Port, allowed bool, err error) {
	exposure, err := q.GetPortExposure(ctx, db.GetPortExposureParams{SandboxID: sandboxID})
	if err != nil {
		return nil, false, err
	}
	rows, err := q.ListPublicPorts(ctx, sandboxID)
	for _, row := range rows {
		ports = append(ports, Port{PortRef{sandboxID, int(row.Port)}, row.SharedBy, row.SharedAt, exposure.Allowed})
	}
	return ports, exposure.Allowed, err
}

// findPort takes the ports in rising order, so a port's own entry comes after that of every port.
func findPort(shared []Port, at PortRef) (found Port) {
	for _, port := range shared {
		if port.Port == at.Port || port.Port == EveryPort {
			found = port
		}
	}
	found.PortRef = at
	return found
}

// GetPort describes a port, whether or not a program listens on it.
func (s *Service) GetPort(ctx context.Context, who auth.Principal, at PortRef) (Port, error) {
	if _, err := s.requirePort(ctx, who, auth.SandboxesRead, at); err != nil {
		return Port{}, err
	}
	shared, _, err := sharedPorts(ctx, s.queries, at.SandboxID)
	return findPort(shared, at), databaseError(ctx, err)
}

// SharePort lets anyone reach a port.
func (s *Service) SharePort(ctx context.Context, who auth.Principal, at PortRef) (port Port, err error) {
	if err := s.requireLivePort(ctx, who, auth.PortsShare, at); err != nil {
		return Port{}, err
	}
	if err := s.RequireControl(ctx, who, at.SandboxID); err != nil {
		return Port{}, err
	}
	err = s.changeAccess(ctx, at.SandboxID, func(ctx context.Context, q *db.Queries) error {
		if err := q.LockSandboxPorts(ctx, at.SandboxID); err != nil {
			return err
		}
		if err := q.SharePort(ctx, db.SharePortParams{SandboxID: at.SandboxID, Port: int32(at.Port), SharedBy: who.Actor}); err != nil {
			return err
		}
		shared, allowed, err := sharedPorts(ctx, q, at.SandboxID)
		switch port = findPort(shared, at); {
		case err != nil:
			return err
		case !allowed:
			return problem.New(problem.PolicyDenied, "the tenant's ceiling forbids public ports; make a link, or ask for the ceiling to be raised")
		case len(shared) > maxPublicPorts:
			return problem.New(problem.SandboxLimit, "the sandbox has %d public ports, which is the most; make one private first", maxPublicPorts)
		}
		return nil
	})
	return port, err
}

// UnsharePort makes a port private, and ends the requests that came with no credential.
func (s *Service) UnsharePort(ctx context.Context, who auth.Principal, at PortRef) error {
	if _, err := s.requirePort(ctx, who, auth.PortsShare, at); err != nil {
		return err
	}
	return s.changeAccess(ctx, at.SandboxID, func(ctx context.Context, q *db.Queries) error {
		shared, _, err := sharedPorts(ctx, q, at.SandboxID)
		if err != nil {
			return err
		} else if at.Port != EveryPort && len(shared) > 0 && shared[0].Port == EveryPort {
			return problem.New(problem.WrongState, "every port of the sandbox is public; make the port 0, which stands for them, private")
		}
		return q.UnsharePort(ctx, db.UnsharePortParams{SandboxID: at.SandboxID, Port: int32(at.Port)})
	})
}

// CreatePortLink makes a link to one port. A zero lifetime is a token's default.
func (s *Service) CreatePortLink(ctx context.Context, pass Pass, seed Seed, at PortRef, lifetime time.Duration) (PortLink, error) {
	if err := s.requireLivePort(ctx, pass.Who, auth.PortsConnect, at); err != nil {
		return PortLink{}, err
	}
	secret, own := pass.Secret().Derive(seed.value), db.GetTokenParams{TenantID: pass.Who.TenantID, ID: seed.id(0)}
	// An earlier try may have made it, when its maker still had the time to give.
	_, err := s.queries.GetToken(ctx, own)
	if err != nil && ifMissing(err, nil) == nil {
		err = s.storeToken(ctx, pass.Who, own.ID, at.sign(secret), auth.Grant{
			Scopes: []auth.Scope{auth.PortsConnect}, Sandboxes: []string{at.SandboxID}, Lifetime: lifetime, Name: "link",
		})
	}
	if err == nil {
		err = s.queries.InsertPortLink(ctx, db.InsertPortLinkParams{TokenID: own.ID, SandboxID: at.SandboxID, Port: int32(at.Port)})
	}
	if err != nil {
		return PortLink{}, databaseError(ctx, err)
	}
	token, err := s.queries.GetToken(ctx, own)
	return PortLink{Token: token, Secret: secret.Text(linkPrefix)}, databaseError(ctx, err)
}

// ListPortLinks lists a port's working links, newest first.
func (s *Service) ListPortLinks(ctx context.Context, who auth.Principal, at PortRef, page PageRequest) (Page[db.Token], error) {
	if _, err := s.requirePort(ctx, who, auth.PortsConnect, at); err != nil {
		return Page[db.Token]{}, err
	}
	return newestFirst(ctx, page, func(before position) ([]db.Token, error) {
		return s.queries.ListPortLinks(ctx, db.ListPortLinksParams{
			SandboxID: at.SandboxID, Port: int32(at.Port), BeforeTime: before.time, BeforeID: before.id, RowLimit: page.rowLimit(),
		})
	}, func(row db.Token) position { return position{row.CreatedAt, row.ID} })
}

// RevokePortLink revokes a link, whoever made it, and ends its open requests.
func (s *Service) RevokePortLink(ctx context.Context, who auth.Principal, at PortRef, id string) error {
	if _, err := s.requirePort(ctx, who, auth.PortsConnect, at); err != nil {
		return err
	}
	return s.changeAccess(ctx, id, func(ctx context.Context, q *db.Queries) error {
		if _, err := q.GetPortLink(ctx, db.GetPortLinkParams{TokenID: id, SandboxID: at.SandboxID, Port: int32(at.Port)}); err != nil {
			return ifMissing(err, notFound("link", id))
		}
		return q.RevokeToken(ctx, id)
	})
}
