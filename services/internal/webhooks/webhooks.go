// Package webhooks tells a tenant's own servers what happens, in the form of Standard Webhooks.
//
// Each webhook has a cursor in its tenant's audit log. One transaction turns the events after it into deliveries, gives
// each a River job and moves the cursor, so every event becomes exactly one delivery. Delivering records no event.
package webhooks

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxPerTenant = 20
	secretBytes  = 32
	// rememberedRotations are those whose repeats are known, the latest included.
	rememberedRotations = 100

	webhookColumns = `id, url, description, events, enabled, secret, secret_id, created_at`
	// endOfLog is where the cursor of a webhook of the tenant $1 starts.
	endOfLog = `coalesce((SELECT last_sequence FROM audit_logs WHERE tenant_id = $1), 0)`
)

// Webhook is a URL that gets some of a tenant's events.
type Webhook struct {
	ID          string
	URL         string
	Description string
	Events      []string
	Enabled     bool
	Sealed      []byte
	SecretID    string
	CreatedAt   time.Time
}

// SecretFor returns the secret in its standard form, but only to the request that made it, or a repeat of that.
func (w Webhook) SecretFor(keys *keyring.Keyring, secretID string) (string, error) {
	if secretID != w.SecretID {
		return "", problem.New(problem.WrongState, "the secret of webhook %s has been rotated since; rotate it again to get one", w.ID)
	}
	secret, err := openSecret(keys, w.ID, w.Sealed)
	return "whsec_" + base64.StdEncoding.EncodeToString(secret), err
}

// Ref names a tenant's webhook.
type Ref struct{ TenantID, ID string }

func (r Ref) notFound() error {
	return problem.New(problem.NotFound, "there is no webhook %s; list the webhooks to find its id", r.ID)
}

type querier interface {
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
}

func collect[T any](ctx context.Context, db querier, query string, arguments ...any) ([]T, error) {
	rows, err := db.Query(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// one runs a query in which $1 and $2 are the tenant and the webhook.
func (r Ref) one(ctx context.Context, db querier, query string, arguments ...any) (Webhook, error) {
	found, err := collect[Webhook](ctx, db, query, append([]any{r.TenantID, r.ID}, arguments...)...)
	if err != nil {
		return Webhook{}, err
	}
	if len(found) == 0 {
		return Webhook{}, r.notFound()
	}
	return found[0], nil
}

// newSecret returns a random secret, sealed.
func newSecret(keys *keyring.Keyring, webhookID string) []byte {
	secret := make([]byte, secretBytes)
	_, _ = rand.Read(secret) // It never fails.
	return keys.Seal(secret, "webhooks", webhookID)
}

func openSecret(keys *keyring.Keyring, webhookID string, sealed []byte) ([]byte, error) {
	return keys.Open(sealed, "webhooks", webhookID)
}

// Create stores a webhook with a new secret. If the id exists, it returns that webhook.
func Create(ctx context.Context, pool *pgxpool.Pool, keys *keyring.Keyring, tenantID string, wanted Webhook) (made Webhook, err error) {
	ref := Ref{tenantID, wanted.ID}
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('webhooks/' || $1, 0))`, tenantID); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO webhooks (tenant_id, id, url, description, events, enabled, secret, secret_id, dispatched_sequence)
			SELECT $1, $2, $3, $4, $5, $6, $7, $8, `+endOfLog+`
			WHERE (SELECT count(*) FROM webhooks WHERE tenant_id = $1) < $9 ON CONFLICT DO NOTHING`,
			tenantID, wanted.ID, wanted.URL, wanted.Description, wanted.Events, wanted.Enabled, newSecret(keys, wanted.ID), wanted.SecretID, maxPerTenant)
		if err != nil {
			return err
		}
		if made, err = Get(ctx, tx, ref); problem.Is(err, problem.NotFound) {
			return problem.New(problem.TenantLimit, "a tenant can have %d webhooks; delete one first", maxPerTenant)
		}
		return err
	})
	return made, err
}

// Get returns a webhook.
func Get(ctx context.Context, db querier, ref Ref) (Webhook, error) {
	return ref.one(ctx, db, `SELECT `+webhookColumns+` FROM webhooks WHERE tenant_id = $1 AND id = $2`)
}

// List returns the webhooks that come before a time and an id, newest first.
func List(ctx context.Context, pool *pgxpool.Pool, tenantID string, before time.Time, beforeID string, limit int) ([]Webhook, error) {
	return collect[Webhook](ctx, pool, `SELECT `+webhookColumns+` FROM webhooks
		WHERE tenant_id = $1 AND (created_at, id) < ($2, $3) ORDER BY created_at DESC, id DESC LIMIT $4`, tenantID, before, beforeID, limit)
}

// Update stores what change makes of a webhook's URL, description, events and whether it is enabled. change is
// also told the types of the deliveries that are kept.
func Update(ctx context.Context, pool *pgxpool.Pool, ref Ref, change func(*Webhook, []string) error) (hook Webhook, err error) {
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if hook, err = ref.lock(ctx, tx); err != nil {
			return err
		}
		var delivered []string
		err = tx.QueryRow(ctx, `SELECT array_agg(DISTINCT type) FROM webhook_deliveries WHERE webhook_id = $1 AND type <> $2`,
			ref.ID, testEvent).Scan(&delivered)
		if err == nil {
			err = change(&hook, delivered)
		}
		if err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE webhooks SET url = $3, description = $4, events = $5, enabled = $6,
			enabled_at = CASE WHEN enabled THEN enabled_at ELSE now() END,
			dispatched_sequence = CASE WHEN enabled THEN dispatched_sequence ELSE `+endOfLog+` END
			WHERE tenant_id = $1 AND id = $2`, ref.TenantID, ref.ID, hook.URL, hook.Description, hook.Events, hook.Enabled)
		return err
	})
	return hook, err
}

// lock takes the tenant's row first, as the deletion of a tenant does.
func (r Ref) lock(ctx context.Context, tx pgx.Tx) (Webhook, error) {
	if _, err := tx.Exec(ctx, `SELECT FROM tenants WHERE id = $1 FOR KEY SHARE`, r.TenantID); err != nil {
		return Webhook{}, err
	}
	return r.one(ctx, tx, `SELECT `+webhookColumns+` FROM webhooks WHERE tenant_id = $1 AND id = $2 FOR NO KEY UPDATE`)
}

// Rotate gives a webhook a new secret, once for each secretID. The old one signs as well for the overlap.
func Rotate(ctx context.Context, pool *pgxpool.Pool, keys *keyring.Keyring, ref Ref, secretID string, overlap time.Duration) (Webhook, error) {
	_, err := pool.Exec(ctx, `UPDATE webhooks SET previous_secret = secret, previous_secret_until = now() + $5, secret = $4, secret_id = $3,
			earlier_secret_ids = (secret_id || earlier_secret_ids)[:$6]
		WHERE tenant_id = $1 AND id = $2 AND $3 <> ALL (secret_id || earlier_secret_ids)`,
		ref.TenantID, ref.ID, secretID, newSecret(keys, ref.ID), overlap, rememberedRotations-1)
	hook, getErr := Get(ctx, pool, ref)
	return hook, errors.Join(err, getErr)
}

// Delete removes a webhook and its deliveries.
func Delete(ctx context.Context, pool *pgxpool.Pool, ref Ref) error {
	_, err := ref.one(ctx, pool, `DELETE FROM webhooks WHERE tenant_id = $1 AND id = $2 RETURNING `+webhookColumns)
	return err
}
