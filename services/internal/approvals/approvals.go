// Package approvals lets a sandbox be granted more than its policy gives: a host, a secret or a command.
//
// Postgres holds every approval and its clock counts. A grant of a host or a secret is also put into the sandbox's
// policy, in the same transaction. A grant of a command is only its row here, which a gateway reads once the rules have
// stopped that command, so it needs no delivery. Triggers write the audit event of every change of state.
package approvals

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// State is where an approval stands. A pending one is decided, and a granted one ends.
type State string

// The states.
const (
	Pending State = "pending"
	Denied  State = "denied"
	// Expired means that nobody answered, and Cancelled that the sandbox ended first.
	Expired   State = "expired"
	Cancelled State = "cancelled"

	Granted State = "granted"
	Spent   State = "spent"
	// Lapsed means that the grant's time or its sandbox ended.
	Lapsed    State = "lapsed"
	Withdrawn State = "withdrawn"
)

// Subject is what is asked for. Exactly one field is set.
type Subject struct {
	Network *policy.Rule      `json:"network,omitempty"`
	Secret  *policy.SecretUse `json:"secret,omitempty"`
	Command *Command          `json:"command,omitempty"`
}

// Command is one exact command. The same text means something else in another folder, or for another account.
type Command struct {
	Shell string   `json:"command,omitempty"`
	Argv  []string `json:"argv,omitempty"`
	Cwd   string   `json:"cwd,omitempty"`
	User  string   `json:"user,omitempty"`
}

// Kind names the field that is set.
func (s Subject) Kind() string {
	switch {
	case s.Network != nil:
		return "network"
	case s.Secret != nil:
		return "secret"
	default:
		return "command"
	}
}

func (s Subject) encode() []byte {
	encoded, _ := json.Marshal(s) // It holds only strings.
	return encoded
}

func (s Subject) fingerprint() []byte {
	sum := sha256.Sum256(s.encode())
	return sum[:]
}

// Approval is a request for more, and what became of it.
type Approval struct {
	ID, TenantID, SandboxID string
	Subject                 Subject
	// Origin is "request" if someone asked, and "rule" if an ask rule tripped.
	Origin  string
	Reason  string
	AskedBy string
	// Asks counts the repeats that have joined it too.
	Asks  int64
	State State
	// ExpiresAt is when it expires while pending, and when its grant lapses after that.
	ExpiresAt *time.Time
	Decision  Decision
	DecidedBy string
	DecidedAt *time.Time
	Note      string
	CreatedAt time.Time
}

const (
	currentState = `approval_state(state, expires_at)`
	columns      = `id, tenant_id, sandbox_id, subject, origin, reason, asked_by, asks, ` + currentState + `, expires_at,
		decision, decided_by, decided_at, note, created_at`
	// visible keeps to the tenant $1, and to the sandboxes $2 unless that is null.
	visible = `tenant_id = $1 AND ($2::text[] IS NULL OR sandbox_id = ANY ($2))`
)

// Querier is a pool or a transaction.
type Querier interface {
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
}

// first returns the first approval of a query, or the zero value.
func first(ctx context.Context, db Querier, query string, arguments ...any) (Approval, error) {
	rows, _ := db.Query(ctx, query, arguments...) // The rows carry its error.
	found, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Approval])
	if errors.Is(err, pgx.ErrNoRows) {
		return Approval{}, nil
	}
	return found, err
}

// Get returns an approval that is within the caller's reach.
func Get(ctx context.Context, db Querier, who auth.Principal, id string) (Approval, error) {
	found, err := first(ctx, db, `SELECT `+columns+` FROM approvals WHERE `+visible+` AND id = $3`, who.TenantID, who.Sandboxes, id)
	if err == nil && found.ID == "" {
		err = problem.New(problem.NotFound, "there is no approval %s; list the approvals to find its id", id)
	}
	return found, err
}

// Filter picks approvals. An empty field passes all.
type Filter struct {
	SandboxID string
	State     State
}

// List returns the approvals within the caller's reach that come before a time and an id, newest first.
func List(ctx context.Context, db Querier, who auth.Principal, filter Filter, before time.Time, beforeID string, limit int) ([]Approval, error) {
	rows, _ := db.Query(ctx, `SELECT `+columns+` FROM approvals
		WHERE `+visible+` AND $3 IN ('', sandbox_id) AND $4 IN ('', `+currentState+`) AND (created_at, id) < ($5, $6)
		ORDER BY created_at DESC, id DESC LIMIT $7`,
		who.TenantID, who.Sandboxes, filter.SandboxID, string(filter.State), before, beforeID, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Approval])
}

// PendingIDs returns the pending approvals within the caller's reach, oldest first. An empty sandboxID passes all.
func PendingIDs(ctx context.Context, db Querier, who auth.Principal, sandboxID string) ([]string, error) {
	rows, _ := db.Query(ctx, `SELECT id FROM approvals WHERE `+visible+` AND $3 IN ('', sandbox_id) AND state = 'pending'
		ORDER BY created_at, id`, who.TenantID, who.Sandboxes, sandboxID)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// lockSandbox holds a sandbox's row, which orders all changes to its approvals and its end.
func lockSandbox(ctx context.Context, tx pgx.Tx, tenantID, sandboxID string) (ended bool, err error) {
	err = tx.QueryRow(ctx, `SELECT state IN ('deleting', 'deleted', 'failed') FROM sandboxes
		WHERE tenant_id = $1 AND id = $2 FOR NO KEY UPDATE`, tenantID, sandboxID).Scan(&ended)
	if errors.Is(err, pgx.ErrNoRows) {
		err = problem.New(problem.NotFound, "there is no sandbox %s; list the sandboxes to find its id", sandboxID)
	}
	return ended, err
}
