package auth

import (
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// Principal is an authenticated caller. The zero value may do nothing.
type Principal struct {
	// TenantID is empty for a platform admin, and for a user who acts in no tenant.
	TenantID string
	// Actor says who asks: "key:<id>", "user:<id>", "token:<id>" or "token:<id>:<name>".
	Actor string
	// Delegators are those for whom Actor acts, from the key or user at the root down to the maker of its token.
	Delegators []string
	Scopes     []Scope
	// Sandboxes is nil unless a token is limited to them.
	Sandboxes []string
	// Volumes is nil unless a token is limited to their contents.
	Volumes []string
	// ExpiresAt is zero for a key that does not expire.
	ExpiresAt time.Time
	// Suspended means that the tenant is suspended or being deleted.
	Suspended bool

	// KeyID, or else SessionID and UserID, name the root of the chain.
	KeyID, SessionID, UserID string
	// TokenIDs are the chain's tokens, ending with the caller's own. A key or a session has none.
	TokenIDs []string
}

// ErrSuspended refuses whatever is asked for a tenant that is not active.
var ErrSuspended = problem.New(problem.TenantSuspended, "the tenant is suspended or being deleted; ask a platform admin")

// ExplainInactive returns ErrSuspended if err is Postgres's refusal to start anything for such a tenant, and otherwise err.
func ExplainInactive(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.ConstraintName == "active_tenant" {
		return ErrSuspended
	}
	return err
}

// IsToken reports whether the caller came with a token.
func (p Principal) IsToken() bool { return len(p.TokenIDs) > 0 }

// IsSession reports whether the caller is a user who came with their session's cookie.
func (p Principal) IsSession() bool { return p.SessionID != "" && !p.IsToken() }

// Require is the one place that decides whether a caller holds a scope.
func (p Principal) Require(scope Scope) error {
	switch {
	case p.IsSession() && (scope == SignedIn || scope == Anyone):
		return nil // A suspended tenant's user can still turn to another tenant, or sign out.
	case p.Suspended:
		return ErrSuspended
	case scope == SignedIn:
		return forbidden("this needs a user's session; sign in, and send its cookie instead of a key or token")
	case scope == Anyone && p.Actor != "":
		return nil
	case scope == Admin && (p.TenantID != "" || !slices.Contains(p.Scopes, All)):
		return forbidden("this needs a platform admin's key, or an admin's session that acts in no tenant")
	case scope == Admin:
		return nil
	case p.TenantID == "" && p.IsSession():
		return forbidden("the session acts in no tenant; choose one with PUT /v1/session/tenant")
	case p.TenantID == "":
		return forbidden("a platform admin's key owns no sandboxes; use a tenant's key")
	case scope == InTenant:
		return nil
	}
	if err := p.canHold(scope); err != nil {
		return err
	}
	if !slices.Contains(p.Scopes, scope) && !slices.Contains(p.Scopes, All) {
		return forbidden("you lack the scope %q; use a key, token or role that has it", scope)
	}
	return nil
}

// canHold refuses a scope that is not for this kind of credential.
func (p Principal) canHold(scope Scope) error {
	switch {
	case p.IsToken() && slices.Contains(lastingScopes, scope):
		return forbidden("no token can hold the scope %q; use an API key or a session", scope)
	case p.Sandboxes != nil && scope != All && !slices.Contains(sandboxScopes, scope):
		return forbidden("the scope %q covers the whole tenant, so a token that is limited to sandboxes cannot hold it", scope)
	case p.Volumes != nil && scope != All && !slices.Contains(volumeScopes, scope):
		return forbidden("a token that is limited to volumes cannot hold the scope %q", scope)
	}
	return nil
}

// Held lists the tenant scopes that the caller holds, with All spelt out.
func (p Principal) Held() []Scope {
	return slices.DeleteFunc(slices.Clone(TenantScopes), func(scope Scope) bool { return p.Require(scope) != nil })
}

// Reaches reports whether a sandbox of the caller's tenant is within the caller's limit.
func (p Principal) Reaches(sandboxID string) bool {
	return p.Sandboxes == nil || slices.Contains(p.Sandboxes, sandboxID)
}

// ReachesVolume reports whether a volume of the caller's tenant is within the caller's limit.
func (p Principal) ReachesVolume(volumeID string) bool {
	return p.Volumes == nil || slices.Contains(p.Volumes, volumeID)
}

func forbidden(format string, args ...any) error {
	return problem.New(problem.Forbidden, format, args...)
}
