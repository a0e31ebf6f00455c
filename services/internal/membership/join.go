package membership

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

var passwordPattern = regexp.MustCompile(`^[A-Za-z0-9]{26,128}$`)

func idOf(key *ecdsa.PublicKey) string {
	point, _ := key.Bytes() // It fails only for a key that is not on its curve, which no parser returns.
	return ids.Derive(string(point), 0)
}

// joinDigest is what a joining host signs.
func joinDigest(request *schedulerv1.JoinRequest) []byte {
	passwords := request.GetPasswords()
	digest := sha256.Sum256(fmt.Appendf(nil, "glovebox join %x %q %q", request.GetSecret(), passwords.GetPostgres(), passwords.GetRedis()))
	return digest[:]
}

// Join spends one use of a token on the holder of a key. That holder may ask again for nothing, until the token is
// revoked or the certificate expires.
func (r *Registrar) Join(ctx context.Context, request *schedulerv1.JoinRequest) (*schedulerv1.Membership, error) {
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), request.GetPublicKey())
	if err != nil || len(request.GetSecret()) != len(auth.Secret{}) || !ecdsa.VerifyASN1(key, joinDigest(request), request.GetSignature()) {
		return nil, problem.New(problem.InvalidRequest, "a join needs a token's secret and a P-256 key, and must be signed with that key")
	}
	var tokenID string
	err = r.Pool.QueryRow(ctx, `SELECT id FROM join_tokens WHERE hash = $1`, auth.Secret(request.GetSecret()).Hash()).Scan(&tokenID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, problem.New(problem.Forbidden, "this installation does not know the join token; ask an admin for another")
	} else if err != nil {
		return nil, err
	}
	host, err := r.certify(key, request.GetPasswords())
	if err != nil {
		return nil, err
	}
	err = pgx.BeginFunc(ctx, r.Pool, func(tx pgx.Tx) error { return admit(ctx, tx, host, tokenID) })
	if refusal, refused := problem.As(err); refused {
		err = errors.Join(err, recordJoin(ctx, r.Pool, host.id, tokenID, refusal.Code))
	}
	if err != nil {
		return nil, err
	}
	return r.welcome(ctx, host)
}

func admit(ctx context.Context, tx pgx.Tx, host applicant, tokenID string) error {
	var revoked, expired, usedUp, removed, repeated bool
	err := tx.QueryRow(ctx, `SELECT revoked_at IS NOT NULL, expires_at <= now(), used >= uses FROM join_tokens WHERE id = $1 FOR NO KEY UPDATE`,
		tokenID).Scan(&revoked, &expired, &usedUp)
	if err != nil {
		return err
	}
	// A statement of its own, which sees a join that the lock above waited for.
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM removed_hosts WHERE id = $1),
		       EXISTS (SELECT FROM host_identities WHERE id = $1 AND join_token_id = $2 AND certificate_expires_at > now())`,
		host.id, tokenID).Scan(&removed, &repeated)
	switch {
	case err != nil:
		return err
	case removed:
		return removedProblem(host.id)
	case revoked:
		return problem.New(problem.Forbidden, "the join token was revoked; ask an admin for another")
	case repeated:
		return host.store(ctx, tx, nil)
	case expired:
		return problem.New(problem.Forbidden, "the join token has expired; ask an admin for another")
	case usedUp:
		return problem.New(problem.Forbidden, "the join token is used up; ask an admin for another")
	}
	if _, err := tx.Exec(ctx, `UPDATE join_tokens SET used = used + 1 WHERE id = $1`, tokenID); err != nil {
		return err
	}
	if err := host.store(ctx, tx, &tokenID); err != nil {
		return err
	}
	return recordJoin(ctx, tx, host.id, tokenID, "")
}

// Readmit undoes a host's removal for whoever holds the database, and reports whether there was one. The host then
// returns as a lost one does.
func Readmit(ctx context.Context, pool *pgxpool.Pool, hostID string) (bool, error) {
	undone, err := pool.Exec(ctx, `
		WITH joined AS (UPDATE host_identities SET removed_at = NULL WHERE id = $1 AND removed_at IS NOT NULL RETURNING id),
		     registered AS (UPDATE hosts SET removed_at = NULL, cordoned = false WHERE id = $1 AND removed_at IS NOT NULL RETURNING id)
		SELECT record_system_event('', '', 'host.join', 'succeeded', '', json_build_object('host', id, 'readmitted', true))
		FROM (SELECT id FROM joined UNION SELECT id FROM registered) AS readmitted`, hostID)
	return undone.RowsAffected() > 0, err
}

type executor interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
}

func recordJoin(ctx context.Context, database executor, hostID, tokenID string, refusal problem.Code) error {
	_, err := database.Exec(ctx, `
		SELECT record_system_event('', '', 'host.join', CASE $3::text WHEN '' THEN 'succeeded' ELSE 'refused' END, $3::text,
			json_build_object('host', $1::text, 'join_token', $2::text))`, hostID, tokenID, string(refusal))
	return err
}

// applicant is a host with a certificate that it has not been given yet.
type applicant struct {
	id               string
	certificate      *x509.Certificate
	postgresVerifier string
	redisHash        [sha256.Size]byte
}

func (r *Registrar) certify(key *ecdsa.PublicKey, passwords *schedulerv1.HostPasswords) (host applicant, err error) {
	if !passwordPattern.MatchString(passwords.GetPostgres()) || !passwordPattern.MatchString(passwords.GetRedis()) {
		return host, problem.New(problem.InvalidRequest, "a host's passwords must be 26 to 128 letters and digits")
	}
	host = applicant{id: idOf(key), redisHash: sha256.Sum256([]byte(passwords.GetRedis()))}
	if host.postgresVerifier, err = scramVerifier(passwords.GetPostgres()); err == nil {
		host.certificate, err = r.Authority.Sign(rpc.Peer{Role: rpc.Agent, HostID: host.id}, key, r.Lifetime)
	}
	return host, err
}

// store records the host and its new certificate. tokenID is nil unless a token was spent on that.
func (a applicant) store(ctx context.Context, database executor, tokenID *string) error {
	_, err := database.Exec(ctx, `
		INSERT INTO host_identities AS old (id, join_token_id, postgres_verifier, redis_hash, certificate_expires_at)
		VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET
			join_token_id = coalesce(excluded.join_token_id, old.join_token_id), certificate_expires_at = excluded.certificate_expires_at`,
		a.id, tokenID, a.postgresVerifier, a.redisHash[:], a.certificate.NotAfter)
	return err
}
