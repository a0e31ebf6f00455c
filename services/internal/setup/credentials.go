package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

// AdminKey says where the first admin key comes from. With neither a key nor a file, one is made and printed.
type AdminKey struct {
	Key string
	// File is made if it is missing.
	File string
	// Another adds the key even though the installation has had one.
	Another bool
}

// Ensure stores the key if the installation has never had one, so that no run brings back access that was taken away.
func (a AdminKey) Ensure(ctx context.Context, pool *pgxpool.Pool, out io.Writer) error {
	var had bool
	if err := pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM api_keys WHERE tenant_id IS NULL)`).Scan(&had); err != nil {
		return err
	}
	if had && !a.Another {
		_, err := fmt.Fprintln(out, "The first admin key was made earlier. If all are lost, --new-admin-key adds one.")
		return err
	}
	text, err := a.text(out)
	if err != nil {
		return err
	}
	secret, err := auth.ParseKey(strings.TrimSpace(textfile.Decode([]byte(text))))
	if err != nil {
		return fmt.Errorf("read the admin key: %w", err)
	}
	stored, err := pool.Exec(ctx, `
		WITH made AS (
			INSERT INTO api_keys (id, name, hash, scopes, created_by) VALUES ($1, 'init', $2, '{*}', 'system')
			ON CONFLICT DO NOTHING RETURNING id)
		SELECT record_system_event('', '', 'key.create', 'succeeded', '', json_build_object('key', id, 'name', 'init')) FROM made`,
		ids.New(), secret.Hash())
	if err == nil && stored.RowsAffected() == 0 {
		return errors.New("the installation already knows this key; for a new admin key, give another or a file that does not exist")
	}
	return err
}

func (a AdminKey) text(out io.Writer) (string, error) {
	fresh := auth.NewSecret().Key()
	switch {
	case a.File != "":
		return readOrMake(a.File, func() (string, error) { return fresh, nil })
	case a.Key != "":
		return a.Key, nil
	}
	_, err := fmt.Fprintf(out, "The admin key, which is shown only now: %s\n", fresh)
	return fresh, err
}

// JoinToken makes the file with a join token, if it is missing. A token that was used up or has expired stays so.
func JoinToken(ctx context.Context, pool *pgxpool.Pool, authority *rpc.Authority, path string, uses int, lifetime time.Duration) error {
	fresh := membership.NewToken(authority)
	text, err := readOrMake(path, func() (string, error) { return fresh.Text(), nil })
	if err != nil {
		return err
	}
	token, err := membership.ParseToken(text)
	if err != nil || token.Pin != fresh.Pin {
		return fmt.Errorf("%s holds no join token of this installation; delete it to get one", path)
	}
	return membership.StoreToken(ctx, pool, token, "init", uses, lifetime)
}
