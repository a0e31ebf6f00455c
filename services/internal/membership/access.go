package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
)

const (
	accessInterval = 2 * time.Second
	accessTimeout  = time.Minute
)

// member is a host that has joined, at any time.
type member struct {
	ID               string
	PostgresVerifier string
	RedisHash        []byte
	Removed, HasRole bool
}

// members returns one host, or all for "".
func (r *Registrar) members(ctx context.Context, hostID string) ([]member, error) {
	rows, _ := r.Pool.Query(ctx, `
		SELECT id, postgres_verifier, redis_hash, id IN (SELECT id FROM removed_hosts), $2 || id IN (SELECT rolname::text FROM pg_roles)
		FROM host_identities WHERE id = $1 OR $1 = ''`, hostID, userPrefix)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[member])
}

// keepAccess gives each host its role and its user, and takes a removed host's away, until ctx ends. Redis forgets its
// users when it restarts, and a restored database may lack its roles.
func (r *Registrar) keepAccess(ctx context.Context) {
	for failing := false; ; {
		round, cancel := context.WithTimeout(ctx, accessTimeout)
		hosts, err := r.members(round, "")
		if err == nil {
			err = errors.Join(r.setRoles(round, hosts), r.setRedisUsers(round, hosts))
		}
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot keep the hosts' Postgres roles and Redis users; trying again", "error", err)
		}
		failing = err != nil
		if clock.Sleep(ctx, accessInterval) != nil {
			return
		}
	}
}

// setRoles goes on past a failure, and returns the last.
func (r *Registrar) setRoles(ctx context.Context, hosts []member) (failure error) {
	for _, host := range hosts {
		var err error
		if host.Removed && host.HasRole {
			err = dropRole(ctx, r.Pool, host.ID)
		} else if !host.Removed && !host.HasRole {
			err = createRole(ctx, r.Pool, groupOf(r.Authority), host)
		}
		if err != nil {
			failure = fmt.Errorf("set the Postgres role of host %s: %w", host.ID, err)
		}
	}
	return failure
}

func (r *Registrar) setRedisUsers(ctx context.Context, hosts []member) error {
	names, err := r.Redis.Do(ctx, "ACL", "USERS").StringSlice()
	if err != nil {
		return fmt.Errorf("list Redis's users (if it allows no ACL commands, give the agents a --redis-url with a user): %w", err)
	}
	exists := map[string]bool{}
	for _, name := range names {
		exists[name] = true
	}
	changes := r.Redis.Pipeline()
	for _, host := range hosts {
		switch name := userPrefix + host.ID; {
		case host.Removed && exists[name]:
			changes.Do(ctx, "ACL", "DELUSER", name)
		case !host.Removed && !exists[name]:
			changes.Do(ctx, "ACL", "SETUSER", name, "reset", "on", fmt.Sprintf("#%x", host.RedisHash),
				"~"+heartbeat.Key(host.ID), "+set", "+ping", "+select")
		}
	}
	if _, err := changes.Exec(ctx); err != nil {
		return fmt.Errorf("set the hosts' Redis users: %w", err)
	}
	return nil
}
