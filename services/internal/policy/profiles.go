package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// These hold for each tenant, and apart from that for the operator. Those of a shelf are for all its profiles
	// together, and keep an effective policy small enough to work out and deliver, or else no ceiling could reach it.
	maxProfiles     = 64
	maxDepth        = 8
	maxShelfRules   = 4096
	maxShelfSecrets = 256
	maxShelfBytes   = 512 << 10

	profileColumns = "id, name, description, tenant_id IS NULL, policy, created_at, updated_at"
)

// Profile is a named policy.
type Profile struct {
	ID, Name, Description string
	// Shared means that it is the operator's.
	Shared               bool
	Policy               Document
	CreatedAt, UpdatedAt time.Time
}

// Profiles are those of one tenant, which can also read the shared ones. With no TenantID they are the shared ones.
type Profiles struct {
	Pool     *pgxpool.Pool
	TenantID string
}

// Get returns a profile.
func (p Profiles) Get(ctx context.Context, id string) (Profile, error) { return p.get(ctx, p.Pool, id) }

func (p Profiles) get(ctx context.Context, db Querier, id string) (Profile, error) {
	profile, err := scanProfile(db.QueryRow(ctx,
		`SELECT `+profileColumns+` FROM profiles WHERE id = $1 AND coalesce(tenant_id, '') IN ($2, '')`, id, p.TenantID))
	if errors.Is(err, pgx.ErrNoRows) {
		err = problem.New(problem.NotFound, "there is no profile %s; check the id", id)
	}
	return profile, err
}

// List returns the profiles before a position, newest first. An empty name passes all.
func (p Profiles) List(ctx context.Context, name string, beforeTime time.Time, beforeID string, limit int32) ([]Profile, error) {
	rows, _ := p.Pool.Query(ctx, `SELECT `+profileColumns+` FROM profiles
		WHERE coalesce(tenant_id, '') IN ($1, '') AND $2 IN ('', name) AND (created_at, id) < ($3, $4)
		ORDER BY created_at DESC, id DESC LIMIT $5`, p.TenantID, name, beforeTime, beforeID, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Profile, error) { return scanProfile(row) })
}

// Create stores a profile with the id, name, description and policy of wanted. If that id exists, it returns that one.
func (p Profiles) Create(ctx context.Context, wanted Profile, rights Rights) (made Profile, err error) {
	err = p.change(ctx, func(tx pgx.Tx, library *Library) error {
		if made, err = p.get(ctx, tx, wanted.ID); !problem.Is(err, problem.NotFound) {
			return err
		}
		if _, taken := library.shelf()[wanted.Name]; taken {
			return problem.New(problem.AlreadyExists, "a profile named %s exists; change that one, or choose another name", wanted.Name)
		}
		if len(library.shelf()) >= maxProfiles {
			return problem.New(problem.TenantLimit, "there are %d profiles, which is the most; delete one first", maxProfiles)
		}
		document, err := library.putProfile(wanted.Name, wanted.Policy, rights)
		if err != nil {
			return err
		}
		made, err = scanProfile(tx.QueryRow(ctx, `INSERT INTO profiles (id, tenant_id, name, description, policy)
			VALUES ($1, nullif($2, ''), $3, $4, $5) RETURNING `+profileColumns, wanted.ID, p.TenantID, wanted.Name, wanted.Description, document))
		return err
	})
	return made, err
}

// Update replaces a profile's policy or description, whichever is set.
func (p Profiles) Update(ctx context.Context, id string, document *Document, description *string, rights Rights) (profile Profile, err error) {
	err = p.change(ctx, func(tx pgx.Tx, library *Library) error {
		if profile, err = p.own(ctx, tx, id); err != nil {
			return err
		}
		if document != nil {
			if profile.Policy, err = library.putProfile(profile.Name, *document, rights); err != nil {
				return err
			}
		}
		profile, err = scanProfile(tx.QueryRow(ctx, `UPDATE profiles SET policy = $2, description = coalesce($3, description), updated_at = now()
			WHERE id = $1 RETURNING `+profileColumns, id, profile.Policy, description))
		return err
	})
	return profile, err
}

// Delete removes a profile that nothing uses, so that no sandbox loses its restrictions.
func (p Profiles) Delete(ctx context.Context, id string) error {
	return p.change(ctx, func(tx pgx.Tx, _ *Library) error {
		profile, err := p.own(ctx, tx, id)
		if err != nil {
			return err
		}
		var user string
		err = tx.QueryRow(ctx, `
			WITH users AS (
				SELECT 'profile ' || id AS name, tenant_id, policy FROM profiles WHERE id <> $3
				UNION ALL SELECT 'sandbox ' || id, tenant_id, policy FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted')
			SELECT name FROM users u
			WHERE (policy -> 'profiles' ? $2 OR policy -> 'monitor' -> 'profiles' ? $2)
			  AND (tenant_id = $1 OR $1 = '' AND NOT EXISTS (SELECT FROM profiles own WHERE own.tenant_id = u.tenant_id AND own.name = $2))
			LIMIT 1`, p.TenantID, profile.Name, id).Scan(&user)
		if !errors.Is(err, pgx.ErrNoRows) {
			return cmp.Or[error](err, problem.New(problem.WrongState, "%s uses the profile %s; change or delete that first", user, profile.Name))
		}
		_, err = tx.Exec(ctx, `DELETE FROM profiles WHERE id = $1`, id)
		return err
	})
}

func (p Profiles) own(ctx context.Context, tx pgx.Tx, id string) (Profile, error) {
	profile, err := p.get(ctx, tx, id)
	if profile.Shared && p.TenantID != "" {
		return Profile{}, problem.New(problem.Forbidden, "the profile %s is the operator's; create your own of that name, which hides it", profile.Name)
	}
	return profile, err
}

// change runs step with the profiles to itself, and raises the version of every policy that could rest on them.
func (p Profiles) change(ctx context.Context, step func(pgx.Tx, *Library) error) error {
	return pgx.BeginFunc(ctx, p.Pool, func(tx pgx.Tx) (err error) {
		if p.TenantID == "" {
			_, err = tx.Exec(ctx, `UPDATE shared_policies SET revision = revision + 1`)
		} else {
			_, err = tx.Exec(ctx, `UPDATE tenant_policies SET revision = revision + 1 WHERE tenant_id = $1`, p.TenantID)
		}
		if err != nil {
			return err
		}
		var library Library
		if err := tx.QueryRow(ctx, `SELECT policy_library($1)`, p.TenantID).Scan(&library); err != nil {
			return err
		}
		library.TenantID = p.TenantID
		return step(tx, &library)
	})
}

func scanProfile(row pgx.Row) (p Profile, err error) {
	err = row.Scan(&p.ID, &p.Name, &p.Description, &p.Shared, &p.Policy, &p.CreatedAt, &p.UpdatedAt)
	return p, err
}

// shelf returns the profiles of the library's owner, who is the operator if it has no tenant.
func (l *Library) shelf() map[string]Document {
	shelf := &l.Own
	if l.TenantID == "" {
		shelf = &l.Shared
	}
	if *shelf == nil {
		*shelf = map[string]Document{}
	}
	return *shelf
}

// putProfile checks a profile and adds it to a library that nobody else holds. It returns the canonical form.
func (l *Library) putProfile(name string, d Document, rights Rights) (Document, error) {
	d, err := d.Canonical()
	if err != nil {
		return Document{}, err
	}
	if len(d.Network.Headers) > 0 {
		return Document{}, errHeadersElsewhere
	}
	shared := l.TenantID == ""
	if shared && len(d.Secrets) > 0 {
		return Document{}, invalid("secrets belong to a tenant, so a shared profile has none; leave secrets out")
	}
	var before Document
	if _, exists := l.find(name, source{}); exists {
		before = l.compose(Document{Profiles: []string{name}})
	}
	l.shelf()[name] = d
	root := part{source{shared: shared}, d}
	if err := cmp.Or(l.checkNames(root, before), checkIncludes(l.shelf()), checkShelfSize(l.shelf())); err != nil || shared {
		return d, err
	}
	parts, _ := l.parts(root)
	return d, cmp.Or(l.checkCeiling(parts, before), l.checkSecretRights(before, d, rights))
}

func checkShelfSize(shelf map[string]Document) error {
	count := func(n Network, c Commands) int {
		return len(n.Allow) + len(n.Deny) + len(n.Ask) + len(c.Allow) + len(c.Deny) + len(c.Ask)
	}
	var rules, secrets int
	for _, d := range shelf {
		rules += count(d.Network, d.Commands) + count(d.Monitor.Network, d.Monitor.Commands)
		secrets += len(d.Secrets)
	}
	encoded, err := json.Marshal(shelf)
	check := func(what string, count, most int) error {
		if count > most {
			return invalid("all profiles together would have %d %s, and the most is %d; include a profile where it is repeated, or delete some", count, what, most)
		}
		return nil
	}
	return cmp.Or(err, check("rules", rules, maxShelfRules), check("secrets", secrets, maxShelfSecrets), check("bytes as JSON", len(encoded), maxShelfBytes))
}

// checkIncludes refuses a cycle, or too long a chain, among one owner's profiles.
func checkIncludes(shelf map[string]Document) error {
	longest := map[string][]string{}
	var walk func(path []string) error
	walk = func(path []string) error {
		name := path[len(path)-1]
		if first := slices.Index(path, name); first < len(path)-1 {
			return invalid("profiles would include each other (%s); remove one from the cycle", strings.Join(path[first:], " > "))
		}
		if _, own := shelf[name]; !own || longest[name] != nil {
			return nil
		}
		var below []string
		for _, next := range shelf[name].Profiles {
			if err := walk(append(path, next)); err != nil {
				return err
			}
			if len(longest[next]) > len(below) {
				below = longest[next]
			}
		}
		if longest[name] = append([]string{name}, below...); len(longest[name]) > maxDepth {
			return invalid("profiles would be nested deeper than %d (%s); flatten some", maxDepth, strings.Join(longest[name], " > "))
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(shelf)) {
		if err := walk([]string{name}); err != nil {
			return err
		}
	}
	return nil
}
