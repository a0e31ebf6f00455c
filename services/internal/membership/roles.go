package membership

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

// userPrefix and a host's id are its name in Redis and in Postgres, where the view `assignments` reads the id from it.
const userPrefix = "glovebox_host_"

// groupOf names the role through which hosts hold their rights. Several installations may share a server's roles.
func groupOf(authority *rpc.Authority) string {
	pin := rpc.PinOf(authority.Certificate())
	return fmt.Sprintf("glovebox_hosts_%x", pin[:8])
}

// changeRoles runs one change at a time, since Postgres fails concurrent ones.
func changeRoles(ctx context.Context, pool *pgxpool.Pool, change func(pgx.Tx) error) error {
	err := database.Briefly(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT FROM authority FOR UPDATE`); err != nil {
			return err
		}
		return change(tx)
	})
	const insufficientPrivilege = "42501"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == insufficientPrivilege {
		return fmt.Errorf("each host gets a Postgres role, so %s must own the database and have CREATEROLE: %w", pool.Config().ConnConfig.User, err)
	}
	return err
}

func roleExists(ctx context.Context, tx pgx.Tx, name string) (exists bool, err error) {
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1)`, name).Scan(&exists)
	return exists, err
}

func ensureGroup(ctx context.Context, tx pgx.Tx, group string) error {
	exists, err := roleExists(ctx, tx, group)
	if err == nil && !exists {
		_, err = tx.Exec(ctx, "CREATE ROLE "+group)
	}
	var name string
	if err == nil {
		err = tx.QueryRow(ctx, `SELECT quote_ident(current_database())`).Scan(&name)
	}
	if err != nil {
		return err
	}
	// By default every role may make temporary tables, and before Postgres 15 lasting ones too.
	_, err = tx.Exec(ctx, fmt.Sprintf(`
		REVOKE TEMPORARY ON DATABASE %[1]s FROM PUBLIC;
		REVOKE CREATE ON SCHEMA public FROM PUBLIC;
		GRANT CONNECT ON DATABASE %[1]s TO %[2]s;
		GRANT SELECT ON assignments TO %[2]s`, name, group))
	return err
}

func createRole(ctx context.Context, pool *pgxpool.Pool, group string, host member) error {
	name := userPrefix + host.ID
	return changeRoles(ctx, pool, func(tx pgx.Tx) error {
		if exists, err := roleExists(ctx, tx, name); err != nil || exists {
			return err
		}
		if err := ensureGroup(ctx, tx, group); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, fmt.Sprintf(`CREATE ROLE %s LOGIN CONNECTION LIMIT 32 PASSWORD %s IN ROLE %s`,
			pgx.Identifier{name}.Sanitize(), literal(host.PostgresVerifier), group))
		return err
	})
}

// dropRole shuts the host out first, since any role can come to own something, such as a large object, and one in
// another database keeps it from being dropped.
func dropRole(ctx context.Context, pool *pgxpool.Pool, hostID string) error {
	name := userPrefix + hostID
	const endSessions = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %[2]s; `
	for _, step := range []string{
		// Only a role's members may end its sessions, one of which may hold a lock on the role.
		`GRANT %[1]s TO CURRENT_USER; ` + endSessions + `ALTER ROLE %[1]s NOLOGIN`,
		endSessions,
		`DROP OWNED BY %[1]s; DROP ROLE %[1]s`,
	} {
		err := changeRoles(ctx, pool, func(tx pgx.Tx) error {
			exists, err := roleExists(ctx, tx, name)
			if exists {
				_, err = tx.Exec(ctx, fmt.Sprintf(step, pgx.Identifier{name}.Sanitize(), literal(name)))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// scramVerifier returns an ASCII password as Postgres stores it (RFC 5802), which keeps the password out of its logs.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	if err != nil {
		return "", err
	}
	derive := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(derive("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(derive("Server Key"))), nil
}
