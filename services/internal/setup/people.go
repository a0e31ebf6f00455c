package setup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
)

// Admin makes a platform admin who has no password. It leaves a user who has the address already as they are, since
// anybody may have signed up under it, and reports whether they are an admin.
func Admin(ctx context.Context, pool *pgxpool.Pool, email string) (isAdmin bool, err error) {
	email = strings.ToLower(email)
	_, err = pool.Exec(ctx, `WITH made AS (
			INSERT INTO users (id, email, name, verified, admin) VALUES ($1, $2, '', true, true) ON CONFLICT DO NOTHING RETURNING id)
		SELECT record_system_event('', '', 'user.create', 'succeeded', '', json_build_object('user', id, 'email', $2::text, 'admin', true))
		FROM made`, ids.New(), email)
	if err == nil {
		err = pool.QueryRow(ctx, `SELECT admin FROM users WHERE email = $1`, email).Scan(&isAdmin)
	}
	return isAdmin, err
}

// ErrNoUser means that nobody has an email address.
var ErrNoUser = errors.New("there is no such user")

// SignInLink makes a link for whoever holds the database, and says so in the platform's audit log.
func SignInLink(ctx context.Context, pool *pgxpool.Pool, email string, lifetime time.Duration) (auth.SignInLink, error) {
	var userID string
	err := pool.QueryRow(ctx, `SELECT id FROM users WHERE email = $1`, strings.ToLower(email)).Scan(&userID)
	if errors.Is(err, pgx.ErrNoRows) {
		return auth.SignInLink{}, fmt.Errorf("%w as %s", ErrNoUser, email)
	}
	if err == nil {
		_, err = pool.Exec(ctx, `SELECT record_system_event('', '', 'user.create_sign_in_link', 'succeeded', '',
			json_build_object('user', $1::text))`, userID)
	}
	if err != nil {
		return auth.SignInLink{}, err
	}
	return auth.CreateSignInLink(ctx, pool, userID, lifetime)
}
