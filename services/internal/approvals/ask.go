package approvals

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// DefaultTimeout is how long an approval waits for an answer.
	DefaultTimeout = 15 * time.Minute
	// quietTime is how long after a denial the same rule asks nobody again.
	quietTime = 5 * time.Minute

	maxPendingPerSandbox = 20
	maxPendingPerTenant  = 500
	// maxUnanswered, in an hour, bounds a sandbox whose approvals expire at once, and so are never many pending.
	maxUnanswered   = 100
	maxAskers       = 100
	maxSubjectBytes = 256 << 10

	// theSandbox stands for the actor when it is code inside that asks.
	theSandbox = "sandbox"
)

// Request asks for a subject.
type Request struct {
	// ID is that of the approval, should a new one be opened.
	ID        string
	SandboxID string
	Subject   Subject
	Reason    string
	// Timeout is DefaultTimeout if it is zero.
	Timeout time.Duration
	// ByRule means that an ask rule tripped, so that nobody chose to ask.
	ByRule bool
}

// Ask returns the sandbox's pending or granted approval for the subject, which it opens if there is none. For a rule it
// may also return one that has just been denied.
func Ask(ctx context.Context, pool *pgxpool.Pool, who auth.Principal, request Request) (found Approval, err error) {
	if size := len(request.Subject.encode()); size > maxSubjectBytes {
		return found, problem.New(problem.TooLarge,
			"the command has %d bytes as JSON, and at most %d can be approved; upload its data as a file", size, maxSubjectBytes)
	}
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		ended, err := lockSandbox(ctx, tx, who.TenantID, request.SandboxID)
		if err != nil || ended {
			return cmp.Or[error](err, problem.New(problem.WrongState, "sandbox %s has ended; create a new one", request.SandboxID))
		}
		if subject := &request.Subject; subject.Command == nil {
			grant, err := policy.CheckGrant(ctx, tx, who.TenantID, request.SandboxID, policy.Grant{Rule: subject.Network, Secret: subject.Secret})
			if err != nil {
				return err
			}
			subject.Network, subject.Secret = grant.Rule, grant.Secret
		}
		found, err = first(ctx, tx, `SELECT `+columns+` FROM approvals WHERE sandbox_id = $1 AND fingerprint = $2
			AND (id = $3 OR `+currentState+` IN ('pending', 'granted') OR $4 AND state = 'denied' AND decided_at > now() - $5::interval)
			ORDER BY id = $3 DESC, created_at DESC LIMIT 1`,
			request.SandboxID, request.Subject.fingerprint(), request.ID, request.ByRule, quietTime)
		switch {
		case err != nil:
		case found.ID == "":
			found, err = open(ctx, tx, who, request)
		case found.State == Pending && found.ID != request.ID:
			found, err = join(ctx, tx, who, found.ID)
		}
		return err
	})
	return found, err
}

func open(ctx context.Context, tx pgx.Tx, who auth.Principal, request Request) (Approval, error) {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('approvals/' || $1, 0))`, who.TenantID); err != nil {
		return Approval{}, err
	}
	var inTenant, inSandbox, unanswered int
	err := tx.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE sandbox_id = $2),
			(SELECT count(*) FROM approvals WHERE sandbox_id = $2 AND created_at > now() - interval '1 hour' AND `+currentState+` = 'expired')
		FROM approvals WHERE tenant_id = $1 AND state = 'pending' AND expires_at > clock_timestamp()`,
		who.TenantID, request.SandboxID).Scan(&inTenant, &inSandbox, &unanswered)
	const remedy = "pending approvals, which is the most; wait until some are decided or expire"
	switch {
	case err != nil:
		return Approval{}, err
	case inSandbox >= maxPendingPerSandbox:
		return Approval{}, problem.New(problem.SandboxLimit, "sandbox %s has %d "+remedy, request.SandboxID, inSandbox)
	case unanswered >= maxUnanswered:
		return Approval{}, problem.New(problem.SandboxLimit,
			"sandbox %s has had %d approvals expire unanswered within an hour; ask later, with a longer timeout_seconds", request.SandboxID, unanswered)
	case inTenant >= maxPendingPerTenant:
		return Approval{}, problem.New(problem.TenantLimit, "the tenant has %d "+remedy, inTenant)
	}
	origin := "request"
	if request.ByRule {
		origin = "rule"
	}
	return first(ctx, tx, `INSERT INTO approvals
			(id, tenant_id, sandbox_id, kind, subject, fingerprint, origin, reason, asked_by, askers, tripped_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, CASE WHEN $11 THEN clock_timestamp() END, clock_timestamp() + $12::interval)
		RETURNING `+columns,
		request.ID, who.TenantID, request.SandboxID, request.Subject.Kind(), request.Subject.encode(), request.Subject.fingerprint(),
		origin, request.Reason, who.Actor, []string{partyOf(who)}, who.Actor == theSandbox, cmp.Or(request.Timeout, DefaultTimeout))
}

// join never moves the expiry, so that an asker who repeats cannot keep a question open.
func join(ctx context.Context, tx pgx.Tx, who auth.Principal, id string) (Approval, error) {
	joined, err := first(ctx, tx, `UPDATE approvals SET asks = asks + 1,
			askers = array_append(array_remove(askers, $2), $2), tripped_at = coalesce(tripped_at, CASE WHEN $3 THEN clock_timestamp() END)
		WHERE id = $1 AND cardinality(array_remove(askers, $2)) < $4 RETURNING `+columns, id, partyOf(who), who.Actor == theSandbox, maxAskers)
	if err == nil && joined.ID == "" {
		err = problem.New(problem.SandboxLimit, "%d others have asked for this already; wait for approval %s", maxAskers, id)
	}
	return joined, err
}

// AskForConnection asks on behalf of code that tripped a network rule. A refusal, such as for too many pending
// approvals, is no error: the connection stays blocked, and the host's own event records it.
func AskForConnection(ctx context.Context, pool *pgxpool.Pool, sandboxID string, rule netrules.Rule) error {
	who := auth.Principal{Actor: theSandbox}
	err := pool.QueryRow(ctx, `SELECT tenant_id FROM sandboxes WHERE id = $1`, sandboxID).Scan(&who.TenantID)
	if err == nil {
		_, err = Ask(ctx, pool, who, Request{
			ID: ids.New(), SandboxID: sandboxID, Subject: Subject{Network: new(policy.RuleOf(rule))},
			Reason: "code in the sandbox tried to connect, and an ask rule matched", ByRule: true,
		})
	}
	if _, refused := problem.As(err); refused || errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}
