package membership

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const tokenPrefix = "gbj_"

// Token lets a host join. Its pin lets the host know the installation before it gives the secret away.
type Token struct {
	Secret auth.Secret
	Pin    rpc.Pin
}

// Text returns the token as people pass it on.
func (t Token) Text() string { return t.Secret.Text(tokenPrefix) + "_" + hex.EncodeToString(t.Pin[:]) }

// ParseToken undoes Text.
func ParseToken(text string) (Token, error) {
	text = strings.TrimSpace(textfile.Decode([]byte(text)))
	if cut := strings.LastIndexByte(text, '_'); cut >= 0 {
		secret, ok := auth.ParseSecret(tokenPrefix, text[:cut])
		if pin, err := hex.DecodeString(text[cut+1:]); ok && err == nil && len(pin) == len(rpc.Pin{}) {
			return Token{Secret: secret, Pin: rpc.Pin(pin)}, nil
		}
	}
	return Token{}, errors.New(`the join token is malformed: one is "gbj_", 40 hex digits, "_" and 64 more`)
}

// NewToken returns a token that is not stored yet.
func NewToken(authority *rpc.Authority) Token {
	return Token{Secret: auth.NewSecret(), Pin: rpc.PinOf(authority.Certificate())}
}

// StoreToken makes a token usable for whoever holds the database. One that is known stays as it is, used up or not.
func StoreToken(ctx context.Context, pool *pgxpool.Pool, token Token, name string, uses int, lifetime time.Duration) error {
	_, err := pool.Exec(ctx, `
		WITH made AS (
			INSERT INTO join_tokens (id, name, hash, uses, created_by, expires_at)
			VALUES ($1, $2, $3, $4, 'system', now() + $5::interval) ON CONFLICT DO NOTHING RETURNING *)
		SELECT record_system_event('', '', 'join_token.create', 'succeeded', '',
			json_build_object('join_token', id, 'name', name, 'uses', uses, 'expires_at', expires_at)) FROM made`,
		ids.New(), name, token.Secret.Hash(), uses, lifetime)
	return err
}
