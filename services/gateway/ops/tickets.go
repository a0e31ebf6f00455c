package ops

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var errBadTicket = problem.New(problem.Unauthenticated,
	"the access token is wrong, has expired, or was obtained with a key that is revoked; ask for it again with a working key")

// Ticket is a secret that stands for a key or a token, for one purpose and one object. It is for a protocol whose
// clients send something else than their key. Its holder acts as that key, and it ends with it.
type Ticket struct {
	Purpose, Object string
	// Secret is empty in a request for a ticket.
	Secret string
}

func (t Ticket) key() string {
	if t == (Ticket{}) {
		return ""
	}
	return "\nticket\n" + t.Purpose + "\n" + t.Object + "\n" + t.Secret
}

// bind ties a secret to the ticket's purpose and object.
func (t Ticket) bind(secret auth.Secret) auth.Secret {
	return secret.Derive("ticket/" + t.Purpose + "/" + t.Object)
}

// TicketTerms say how a ticket may be used.
type TicketTerms struct {
	// OfSandbox means that the object is a sandbox, to which the holder is then limited.
	OfSandbox bool
	// Signs lets FindSigner find the ticket. It needs OfSandbox.
	Signs bool
	// Lifetime counts from the latest request for the ticket. Zero is no limit.
	Lifetime time.Duration
}

// IssueTicket returns a ticket's secret, which is the same whenever the same credential asks. A ticket gives no right
// that the caller lacks, so this needs no scope.
func (s *Service) IssueTicket(ctx context.Context, pass Pass, ticket Ticket, terms TicketTerms) (string, error) {
	who := pass.Who
	if err := who.Require(auth.InTenant); err != nil {
		return "", err
	}
	if pass.credential.Bearer == "" {
		return "", problem.New(problem.Forbidden, "this needs an API key or a token")
	}
	secret := ticket.bind(pass.Secret())
	row := db.IssueTicketParams{
		Hash: ticket.bind(secret).Hash(), TenantID: who.TenantID, KeyID: who.KeyID, Purpose: ticket.Purpose,
		LifetimeSeconds: terms.Lifetime.Seconds(),
	}
	if who.IsToken() {
		row.KeyID, row.TokenID = "", who.TokenIDs[len(who.TokenIDs)-1]
	}
	if terms.OfSandbox {
		if err := RequireReach(who, ticket.Object); err != nil {
			return "", err
		}
		row.SandboxID = ticket.Object
	}
	if terms.Signs {
		row.Secret = s.config.Keys.Seal([]byte(secret.Text("")), signerPlace, ticket.Purpose, ticket.Object)
	}
	return secret.Text(""), databaseError(ctx, s.queries.IssueTicket(ctx, row))
}

func (s *Service) lookUpTicket(ctx context.Context, ticket Ticket) (found *verdict, err error) {
	secret, wellFormed := auth.ParseSecret("", ticket.Secret)
	if !wellFormed {
		return nil, errBadTicket
	}
	row, err := s.queries.FindTicket(ctx, ticket.bind(secret).Hash())
	switch {
	case err != nil:
		return nil, ifMissing(err, errBadTicket)
	case row.ExpiresAt != nil && time.Now().After(*row.ExpiresAt):
		return nil, errBadTicket
	case row.TokenHash != nil:
		found, err = s.lookUpTokenHash(ctx, row.TokenHash, "")
	default:
		found, err = s.lookUpKeyHash(ctx, row.KeyHash)
	}
	if problem.Is(err, problem.Unauthenticated) {
		return nil, errBadTicket
	} else if err == nil && row.SandboxID != nil {
		found.who.Sandboxes = []string{*row.SandboxID}
	}
	return found, err
}
