package ops

import (
	"context"
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var (
	errUnknownKey = problem.New(problem.Unauthenticated, "the API key is unknown or revoked; ask an admin for a new one")
	errKeyExpired = problem.New(problem.Unauthenticated, "the API key has expired; use the one that replaced it, or ask for a new one")
	errRevoked    = problem.New(problem.Unauthenticated, "the token, or a credential above it, is revoked; ask its maker for a new one")
)

// Pass is a credential that has been accepted.
type Pass struct {
	Who auth.Principal

	credential Credential
	verdict    *verdict
}

// Secret returns something that only the credential's holder knows, from which the secrets that they make derive.
func (p Pass) Secret() auth.Secret {
	if secret, err := auth.ParseKey(p.credential.Bearer); err == nil {
		return secret
	}
	return auth.Secret{}.Derive(p.credential.Bearer + p.credential.Session + p.credential.Ticket.key())
}

// Authenticate finds the holder of a credential, and counts a request against their tenant's rate and share; a caller
// who is over either gets both their pass and the refusal. It reads the database only if the cache does not know them.
func (s *Service) Authenticate(ctx context.Context, credential Credential) (Pass, error) {
	pass, err := s.identify(ctx, credential)
	if err != nil {
		return Pass{}, err
	}
	if pass.Who.KeyID != "" {
		s.keyUses.note(pass.Who.KeyID)
	}
	return pass, s.count(ctx, pass)
}

// Recognise is Authenticate for an adapter whose work then passes through that, and so counts nothing against the rate.
func (s *Service) Recognise(ctx context.Context, credential Credential) (Pass, error) {
	pass, err := s.identify(ctx, credential)
	if err != nil {
		return Pass{}, err
	}
	return pass, s.shares.take(arrivalOf(ctx), pass.party())
}

func (s *Service) count(ctx context.Context, pass Pass) error {
	if err := s.rates.admit(ctx, pass.party(), pass.verdict.requestsPerSecond); err != nil {
		return err
	}
	return s.shares.take(arrivalOf(ctx), pass.party())
}

// identify is passOf for what a client presents. A credential that was good when last seen waits for no stranger.
func (s *Service) identify(ctx context.Context, credential Credential) (pass Pass, err error) {
	if s.verdicts.wasGood(credential.hash()) {
		return s.passOf(ctx, credential)
	}
	err = s.strangers.lookups.pass(ctx, func() (err error) {
		pass, err = s.passOf(ctx, credential)
		return err
	})
	return pass, err
}

func (s *Service) passOf(ctx context.Context, credential Credential) (Pass, error) {
	found, err := s.judge(ctx, credential)
	if err != nil {
		return Pass{}, err
	}
	return Pass{Who: found.who, credential: credential, verdict: found}, nil
}

func (s *Service) judge(ctx context.Context, credential Credential) (*verdict, error) {
	hash := credential.hash()
	found, version := s.verdicts.get(hash)
	if found == nil {
		until := time.Now().Add(s.config.CredentialLifetime)
		var err error
		if found, err = s.lookUp(ctx, credential); err != nil {
			return nil, databaseError(ctx, err)
		}
		who := found.who
		if who.TenantID != "" {
			quota, err := s.queries.GetQuota(ctx, who.TenantID)
			if err != nil {
				return nil, databaseError(ctx, ifMissing(err, errUnknownKey))
			}
			found.requestsPerSecond = valueOf(quota.RequestsPerSecond)
		}
		found.restsOn = slices.DeleteFunc(
			slices.Concat(found.restsOn, who.TokenIDs, []string{who.TenantID, who.KeyID, who.SessionID, who.UserID}),
			func(id string) bool { return id == "" })
		found = s.verdicts.put(hash, found, version, earlier(until, who.ExpiresAt))
	}
	return found, checkExpiry(found.who)
}

func checkExpiry(who auth.Principal) error {
	switch {
	case who.ExpiresAt.IsZero() || time.Now().Before(who.ExpiresAt):
		return nil
	case who.IsToken():
		return auth.ErrTokenExpired
	case who.IsSession():
		return errSignedOut
	default:
		return errKeyExpired
	}
}

func (s *Service) lookUp(ctx context.Context, credential Credential) (*verdict, error) {
	switch {
	case credential.Visit != Visit{}:
		return s.lookUpVisit(ctx, credential.Visit)
	case credential.Ticket != Ticket{}:
		return s.lookUpTicket(ctx, credential.Ticket)
	case credential.Session != "":
		return s.lookUpSession(ctx, credential.Session)
	case strings.Contains(credential.Bearer, "."):
		return s.lookUpToken(ctx, credential.Bearer)
	default:
		return s.lookUpKey(ctx, credential.Bearer)
	}
}

func (s *Service) lookUpKey(ctx context.Context, text string) (*verdict, error) {
	secret, err := auth.ParseKey(text)
	if err != nil {
		return nil, err
	}
	return s.lookUpKeyHash(ctx, secret.Hash())
}

func (s *Service) lookUpKeyHash(ctx context.Context, hash []byte) (*verdict, error) {
	row, err := s.queries.FindKey(ctx, hash)
	if err != nil {
		return nil, ifMissing(err, errUnknownKey)
	}
	key := row.ApiKey
	return &verdict{who: auth.Principal{
		TenantID: valueOf(key.TenantID), Actor: "key:" + key.ID, KeyID: key.ID, Scopes: retyped[auth.Scope](key.Scopes),
		ExpiresAt: valueOf(key.ExpiresAt), Suspended: row.Suspended,
	}}, nil
}

func (s *Service) lookUpToken(ctx context.Context, text string) (*verdict, error) {
	secret, signingKeyID, err := auth.VerifyToken(text, func(id string) (ed25519.PublicKey, error) {
		key, err := s.queries.GetSigningKey(ctx, id)
		return key.PublicKey, ifMissing(err, nil)
	})
	if err != nil {
		return nil, err
	}
	return s.lookUpTokenHash(ctx, secret.Hash(), signingKeyID)
}

func (s *Service) lookUpTokenHash(ctx context.Context, hash []byte, signingKeyID string) (*verdict, error) {
	row, err := s.queries.FindToken(ctx, hash)
	if err != nil {
		return nil, ifMissing(err, errRevoked)
	}
	who := holderOf(row.Token)
	// A change of role revokes the member's tokens, but may have missed one that was being made.
	if row.Role != nil {
		member := auth.Principal{TenantID: who.TenantID, Scopes: auth.Role(*row.Role).Scopes()}
		if member.Covers(who.Scopes) != nil {
			return nil, errRevoked
		}
	}
	who.ExpiresAt, who.Suspended = earlier(who.ExpiresAt, valueOf(row.KeyExpiresAt)), row.Suspended
	return &verdict{who: who, restsOn: []string{signingKeyID}}, nil
}

func holderOf(token db.Token) auth.Principal {
	return auth.Principal{
		TenantID: token.TenantID, Actor: token.Actor, Delegators: token.Delegators,
		Scopes: retyped[auth.Scope](token.Scopes), Sandboxes: token.Sandboxes, Volumes: token.Volumes, ExpiresAt: token.ExpiresAt,
		KeyID: valueOf(token.KeyID), SessionID: valueOf(token.SessionID), UserID: valueOf(token.UserID), TokenIDs: token.Chain,
	}
}

// earlier returns the earlier of a time and a limit that may be zero, for none.
func earlier(moment, limit time.Time) time.Time {
	if !limit.IsZero() && limit.Before(moment) {
		return limit
	}
	return moment
}

// ifMissing replaces the error of a query that found no row.
func ifMissing(err, instead error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return instead
	}
	return err
}

func valueOf[T any](nullable *T) (value T) {
	if nullable != nil {
		value = *nullable
	}
	return value
}

func retyped[To, From ~string](names []From) []To {
	converted := make([]To, len(names))
	for i, name := range names {
		converted[i] = To(name)
	}
	return converted
}
