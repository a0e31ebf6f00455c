// Package secrets stores what a host adds to a tenant's requests outside the sandbox: the tenant's secrets, and the
// certificate authority with which it opens TLS. No error of this package holds a value.
package secrets

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxSecrets = 256
	// minValueBytes keeps the masking of a value from garbling answers that hold it by chance.
	minValueBytes = 8
	valuePlace    = "secrets.value"
	columns       = "id, name, description, hosts, version, created_at, updated_at"
)

// Store reads and writes secrets.
type Store struct {
	Pool *pgxpool.Pool
	Keys *keyring.Keyring
}

// Secret is all of a secret but its value.
type Secret struct {
	ID, Name, Description string
	Hosts                 []string
	// Version rises when the value is replaced.
	Version              int64
	CreatedAt, UpdatedAt time.Time
}

// Create stores a secret with the id, name, description and hosts of wanted. If that id exists, it returns that one.
func (s Store) Create(ctx context.Context, tenantID string, wanted Secret, value string) (made Secret, err error) {
	if wanted.Hosts, err = canonicalHosts(wanted.Hosts); err != nil {
		return Secret{}, err
	}
	sealed, err := s.seal(tenantID, wanted.ID, value)
	if err != nil {
		return Secret{}, err
	}
	err = s.change(ctx, tenantID, func(tx pgx.Tx) error {
		if made, err = get(ctx, tx, tenantID, wanted.ID); !problem.Is(err, problem.NotFound) {
			return err
		}
		var count, namesakes int
		err := tx.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE name = $2) FROM secrets WHERE tenant_id = $1`,
			tenantID, wanted.Name).Scan(&count, &namesakes)
		switch {
		case err != nil:
			return err
		case namesakes > 0:
			return problem.New(problem.AlreadyExists, "a secret named %s exists; change that one, or choose another name", wanted.Name)
		case count >= maxSecrets:
			return problem.New(problem.TenantLimit, "the tenant has %d secrets, which is the most; delete one first", maxSecrets)
		}
		rows, _ := tx.Query(ctx, `INSERT INTO secrets (id, tenant_id, name, description, hosts, value)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING `+columns, wanted.ID, tenantID, wanted.Name, wanted.Description, wanted.Hosts, sealed)
		made, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Secret])
		return err
	})
	return made, err
}

// Get returns a secret.
func (s Store) Get(ctx context.Context, tenantID, id string) (Secret, error) {
	return get(ctx, s.Pool, tenantID, id)
}

// List returns the secrets before a position, newest first. An empty name passes all.
func (s Store) List(ctx context.Context, tenantID, name string, beforeTime time.Time, beforeID string, limit int32) ([]Secret, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT `+columns+` FROM secrets
		WHERE tenant_id = $1 AND $2 IN ('', name) AND (created_at, id) < ($3, $4) ORDER BY created_at DESC, id DESC LIMIT $5`,
		tenantID, name, beforeTime, beforeID, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Secret])
}

// Change is what to change of a secret. A zero field changes nothing.
type Change struct {
	Value       string
	Hosts       []string
	Description *string
}

// Update changes a secret. A host can be added only along with a value, so that nobody can have a value that they do not
// know sent to a server of their own.
func (s Store) Update(ctx context.Context, tenantID, id string, change Change) (secret Secret, err error) {
	if change.Hosts, err = canonicalHosts(change.Hosts); err != nil {
		return Secret{}, err
	}
	if change.Hosts != nil && len(change.Hosts) == 0 {
		return Secret{}, problem.New(problem.InvalidRequest, "hosts is empty, but only a new secret can have none; give one at least")
	}
	var sealed []byte
	if change.Value != "" {
		if sealed, err = s.seal(tenantID, id, change.Value); err != nil {
			return Secret{}, err
		}
	}
	err = s.change(ctx, tenantID, func(tx pgx.Tx) error {
		if secret, err = get(ctx, tx, tenantID, id); err != nil {
			return err
		}
		if i := slices.IndexFunc(change.Hosts, func(host string) bool { return !covered(secret.Hosts, host) }); i >= 0 && sealed == nil {
			return problem.New(problem.Forbidden,
				"hosts[%d] (%s) is outside the secret's present hosts; give value as well, to bind it to a new host", i, change.Hosts[i])
		}
		rows, _ := tx.Query(ctx, `
			UPDATE secrets SET hosts = coalesce($2, hosts), description = coalesce($3, description), updated_at = now(),
				value = coalesce($4::bytea, value), version = version + ($4 IS NOT NULL)::integer
			WHERE id = $1 RETURNING `+columns, id, change.Hosts, change.Description, sealed)
		secret, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Secret])
		return err
	})
	return secret, err
}

// Delete removes a secret. The sandboxes that name it go on without it.
func (s Store) Delete(ctx context.Context, tenantID, id string) error {
	return s.change(ctx, tenantID, func(tx pgx.Tx) error {
		deleted, err := tx.Exec(ctx, `DELETE FROM secrets WHERE tenant_id = $1 AND id = $2`, tenantID, id)
		if err == nil && deleted.RowsAffected() == 0 {
			return noSecret(id)
		}
		return err
	})
}

// Value is a secret in the clear.
type Value struct {
	ID      string
	Version int64
	Bytes   []byte
}

// Open returns the values of those of a tenant's secrets that still exist.
func (s Store) Open(ctx context.Context, tenantID string, ids []string) ([]Value, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT id, version, value FROM secrets WHERE tenant_id = $1 AND id = ANY($2) ORDER BY id`, tenantID, ids)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Value, error) {
		value, err := pgx.RowToStructByPos[Value](row)
		if err == nil {
			value.Bytes, err = s.Keys.Open(value.Bytes, valuePlace, tenantID, value.ID)
		}
		return value, err
	})
}

// change runs step with the tenant's secrets to itself, and raises the version of its sandboxes' policies.
func (s Store) change(ctx context.Context, tenantID string, step func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE tenant_policies SET revision = revision + 1 WHERE tenant_id = $1`, tenantID); err != nil {
			return err
		}
		return step(tx)
	})
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func get(ctx context.Context, db querier, tenantID, id string) (Secret, error) {
	rows, _ := db.Query(ctx, `SELECT `+columns+` FROM secrets WHERE tenant_id = $1 AND id = $2`, tenantID, id)
	secret, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Secret])
	if errors.Is(err, pgx.ErrNoRows) {
		err = noSecret(id)
	}
	return secret, err
}

func noSecret(id string) error {
	return problem.New(problem.NotFound, "there is no secret %s; check the id", id)
}

// seal takes a value as it comes from a file that an editor saved.
func (s Store) seal(tenantID, id, value string) ([]byte, error) {
	value = strings.Trim(value, " \t\r\n\uFEFF")
	switch {
	case len(value) < minValueBytes:
		return nil, problem.New(problem.InvalidRequest, "value has fewer than %d bytes, which is too short to be masked in answers", minValueBytes)
	case strings.ContainsFunc(value, unicode.IsControl):
		return nil, problem.New(problem.InvalidRequest, "value holds a line break or another control character, which no HTTP header can carry")
	}
	return s.Keys.Seal([]byte(value), valuePlace, tenantID, id), nil
}

func canonicalHosts(hosts []string) ([]string, error) {
	hosts = slices.Clone(hosts)
	for i, text := range hosts {
		host, err := netrules.ParseNames(text)
		if err != nil {
			return nil, problem.New(problem.InvalidRequest, "hosts[%d] is not valid: %s", i, err)
		}
		hosts[i] = host.String()
	}
	return hosts, nil
}

// covered takes hosts that are canonical.
func covered(hosts []string, host string) bool {
	narrower, _ := netrules.ParseNames(host)
	return slices.ContainsFunc(hosts, func(text string) bool {
		wider, _ := netrules.ParseNames(text)
		return wider.Covers(narrower)
	})
}
