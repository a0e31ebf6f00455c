package policy

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxGrants     = 256
	maxGrantBytes = 8 << 10
)

// Grant is a network rule or a secret that an approval gave to one sandbox. No fork or snapshot has it.
type Grant struct {
	ApprovalID string     `json:"approval"`
	Rule       *Rule      `json:"rule,omitempty"`
	Secret     *SecretUse `json:"secret,omitempty"`
	// ExpiresAt is zero for never.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Once      bool      `json:"once,omitempty"`
}

// Grants are a sandbox's, oldest first.
type Grants []Grant

// standing is never nil.
func (g Grants) standing(now time.Time) Grants {
	return slices.DeleteFunc(append(Grants{}, g...), func(grant Grant) bool {
		return !grant.ExpiresAt.IsZero() && !grant.ExpiresAt.After(now)
	})
}

// CheckGrant returns a grant in canonical form, or refuses one that is malformed or could have no effect.
func CheckGrant(ctx context.Context, db Querier, tenantID, sandboxID string, grant Grant) (Grant, error) {
	library, box, err := (*Reader)(nil).read(ctx, db, tenantID, sandboxID)
	if err != nil {
		return Grant{}, err
	}
	return library.checkGrant(box.Document, grant)
}

func (l *Library) checkGrant(d Document, grant Grant) (Grant, error) {
	if (grant.Rule == nil) == (grant.Secret == nil) {
		return Grant{}, invalid("a grant is for either a network rule or a secret")
	}
	if use := grant.Secret; use != nil {
		if _, found := l.Secrets[use.Name]; !found {
			return Grant{}, invalid("there is no secret %.80q; check its name", use.Name)
		}
		if !variablePattern.MatchString(use.Variable()) {
			return Grant{}, invalid("env is not valid: a variable has letters, digits and _, and begins with no digit")
		}
		return grant, nil
	}
	rule, err := grant.Rule.Canonical("rule")
	if err != nil {
		return Grant{}, err
	}
	if size := len(rule.String()); size > maxGrantBytes {
		return Grant{}, invalid("the rule has %d bytes as JSON, and at most %d can be granted; give fewer paths", size, maxGrantBytes)
	}
	if listOf(l.compose(d).Network.Deny).covers(rule) {
		return Grant{}, denied("the rule (%.200s) is denied by the sandbox's network.deny, which no approval overrides", rule)
	}
	grant.Rule = &rule
	return grant, l.networkCeiling().check("the rule", rule)
}

// AddGrant gives a sandbox a grant, in place of any of the same approval. It locks the sandbox's row. Once tx has
// committed, the scheduler's DeliverPolicy puts the change in force; a host would find it by itself within seconds.
func AddGrant(ctx context.Context, tx pgx.Tx, tenantID, sandboxID string, grant Grant) error {
	state, grants, err := lockGrants(ctx, tx, tenantID, sandboxID, grant.ApprovalID)
	if err != nil {
		return err
	}
	// The children of a fork start under one policy.
	if slices.Contains([]string{"creating", "deleting", "deleted", "failed"}, state) {
		return problem.New(problem.WrongState, "sandbox %s is in the state %s, in which it can be granted nothing", sandboxID, state)
	}
	if grant, err = CheckGrant(ctx, tx, tenantID, sandboxID, grant); err != nil {
		return err
	}
	if len(grants) >= maxGrants {
		return problem.New(problem.SandboxLimit, "sandbox %s has %d grants, which is the most; withdraw some", sandboxID, maxGrants)
	}
	return storeGrants(ctx, tx, sandboxID, append(grants, grant))
}

// WithdrawGrant removes an approval's grant, if the sandbox has it. It is delivered as AddGrant's change is.
func WithdrawGrant(ctx context.Context, tx pgx.Tx, tenantID, sandboxID, approvalID string) error {
	_, grants, err := lockGrants(ctx, tx, tenantID, sandboxID, approvalID)
	if err != nil {
		return err
	}
	return storeGrants(ctx, tx, sandboxID, grants)
}

// lockGrants returns the standing grants of other approvals than the given one.
func lockGrants(ctx context.Context, tx pgx.Tx, tenantID, sandboxID, approvalID string) (state string, grants Grants, err error) {
	err = tx.QueryRow(ctx, `SELECT state, policy_grants FROM sandboxes WHERE id = $1 AND tenant_id = $2 FOR NO KEY UPDATE`,
		sandboxID, tenantID).Scan(&state, &grants)
	if errors.Is(err, pgx.ErrNoRows) {
		err = problem.New(problem.NotFound, "there is no sandbox %s", sandboxID)
	}
	return state, slices.DeleteFunc(grants.standing(time.Now()), func(g Grant) bool { return g.ApprovalID == approvalID }), err
}

func storeGrants(ctx context.Context, tx pgx.Tx, sandboxID string, grants Grants) error {
	_, err := tx.Exec(ctx, `UPDATE sandboxes SET policy_grants = $2, policy_revision = policy_revision + 1 WHERE id = $1`, sandboxID, grants)
	return err
}
