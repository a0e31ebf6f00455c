package auth

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// SignInLinkPrefix begins the secret of a sign-in link.
const SignInLinkPrefix = "gbo_"

// SignInLink signs a user in once.
type SignInLink struct {
	Secret    string
	ExpiresAt time.Time
}

// URL returns the link on a gateway's origin. A browser sends its fragment to no server, so no log holds the secret.
func (l SignInLink) URL(origin string) string {
	return strings.TrimSuffix(origin, "/") + "/app/sign-in#link=" + l.Secret
}

// CreateSignInLink replaces a user's link, with no check of a caller.
func CreateSignInLink(ctx context.Context, pool *pgxpool.Pool, userID string, lifetime time.Duration) (SignInLink, error) {
	secret := NewSecret()
	link := SignInLink{Secret: secret.Text(SignInLinkPrefix), ExpiresAt: time.Now().Add(lifetime).Truncate(time.Microsecond)}
	stored, err := pool.Exec(ctx, `INSERT INTO sign_in_links (user_id, hash, expires_at) SELECT id, $2, $3 FROM users WHERE id = $1 FOR KEY SHARE
		ON CONFLICT (user_id) DO UPDATE SET hash = excluded.hash, expires_at = excluded.expires_at`, userID, secret.Hash(), link.ExpiresAt)
	if err == nil && stored.RowsAffected() == 0 {
		err = problem.New(problem.NotFound, "there is no user %s; check the id", userID)
	}
	return link, err
}
