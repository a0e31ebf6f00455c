// Package objects lets hosts use the object store, and removes from it what nothing needs.
//
// An upload counts itself on each of its chunks before it asks which of them the store lacks, and only a chunk that
// nothing has counted on for the grace period is removed. So a chunk that an upload has skipped is still there at its end.
package objects

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	linkLifetime = 5 * time.Minute
	// grace is how long a state outlives the last step of its upload, and a chunk the last state that had it.
	grace = 3 * linkLifetime
	// So many requests to the store are under way at once, for one call.
	concurrency = 8
)

// Service implements schedulerv1.ObjectServiceHandler.
type Service struct {
	Pool  *pgxpool.Pool
	Store objectstore.Store
}

// Check fails unless the store answers.
func (s Service) Check(ctx context.Context) error {
	_, err := s.Store.Has(ctx, "probe")
	return err
}

var errNotServed = problem.New(problem.Forbidden, "the host holds no such sandbox, snapshot or volume")

// tenantOf returns the tenant of a sandbox, a snapshot or a volume that the calling host holds. No host has cause to
// read for a snapshot.
func (s Service) tenantOf(ctx context.Context, id string, reading bool) (tenantID string, err error) {
	err = s.Pool.QueryRow(ctx, `SELECT tenant_id FROM served_objects WHERE id = $1 AND host_id = $2 AND NOT ($3 AND kind = 'snapshot')`,
		id, rpc.Caller(ctx).HostID, reading).Scan(&tenantID)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", errNotServed
	}
	return tenantID, err
}

func checkChunks(digests [][]byte, most int) error {
	if len(digests) > most {
		return problem.New(problem.InvalidRequest, "the call may name at most %d chunks", most)
	}
	for _, digest := range digests {
		if len(digest) != len(chunks.Digest{}) {
			return problem.New(problem.InvalidRequest, "a chunk goes by its SHA-256")
		}
	}
	return nil
}

func (s Service) sign(ctx context.Context, method, name string) (*schedulerv1.ObjectLink, error) {
	link, err := s.Store.Sign(ctx, method, name, linkLifetime)
	return &schedulerv1.ObjectLink{Name: link.Name, Url: link.URL}, err
}

func (s Service) signChunks(ctx context.Context, method, tenantID string, digests [][]byte) (*schedulerv1.ChunkLinks, error) {
	signed := &schedulerv1.ChunkLinks{}
	for _, digest := range digests {
		link, err := s.sign(ctx, method, chunks.Name(tenantID, chunks.Digest(digest)))
		if err != nil {
			return nil, err
		}
		signed.Links = append(signed.Links, &schedulerv1.ChunkLink{Chunk: digest, Link: link})
	}
	return signed, nil
}

// SignDownloads implements schedulerv1.ObjectServiceHandler.
func (s Service) SignDownloads(ctx context.Context, request *schedulerv1.SignDownloadsRequest) (*schedulerv1.ChunkLinks, error) {
	if err := checkChunks(request.GetChunks(), chunks.MaxPerCall); err != nil {
		return nil, err
	}
	tenantID, err := s.tenantOf(ctx, request.GetSandboxId(), true)
	if err != nil {
		return nil, err
	}
	return s.signChunks(ctx, http.MethodGet, tenantID, request.GetChunks())
}

// SignBlob implements schedulerv1.ObjectServiceHandler. A pool is on every host that can run it.
func (s Service) SignBlob(ctx context.Context, request *schedulerv1.SignBlobRequest) (*schedulerv1.ObjectLink, error) {
	var needed bool
	err := s.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM blob_holds h WHERE h.digest = b.digest AND h.image IN (
			SELECT template_digest FROM served_objects WHERE host_id = $2 AND kind = 'sandbox'
			UNION
			SELECT template_digest(coalesce(p.tenant_id, ''), p.template) FROM pools p, hosts
			WHERE p.minimum > 0 AND hosts.id = $2 AND hosts.lost_at IS NULL))
		FROM blobs b WHERE b.digest = $1`, request.GetDigest(), rpc.Caller(ctx).HostID).Scan(&needed)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, problem.New(problem.NotFound, "the object store has no such part of a template")
	case err != nil:
		return nil, err
	case !needed:
		return nil, problem.New(problem.Forbidden, "nothing on the host needs the template")
	}
	return s.sign(ctx, http.MethodGet, imagestore.ObjectName(request.GetDigest()))
}

// ListKept implements schedulerv1.ObjectServiceHandler. A key cannot be guessed, so this tells a host nothing of others.
func (s Service) ListKept(ctx context.Context, request *schedulerv1.StoredKeys) (*schedulerv1.StoredKeys, error) {
	kept, err := column[string](ctx, s.Pool, `SELECT key FROM stored_states s
		WHERE key = ANY($1) AND EXISTS (SELECT FROM stored_keys_in_use u WHERE u.key = s.key)`, request.GetKeys())
	return &schedulerv1.StoredKeys{Keys: kept}, err
}

// ListMemoryBuilds implements schedulerv1.ObjectServiceHandler. What other hosts boot now counts, since their sandboxes
// may move to a host that has been upgraded.
func (s Service) ListMemoryBuilds(ctx context.Context, _ *schedulerv1.ListMemoryBuildsRequest) (*schedulerv1.ListMemoryBuildsResponse, error) {
	builds, err := column[string](ctx, s.Pool, `SELECT build FROM (
			SELECT memory_build AS build FROM sandboxes WHERE ended_at IS NULL AND state <> 'deleted'
			UNION SELECT memory_build FROM snapshots WHERE state <> 'deleted'
			UNION SELECT r.memory_builds[1] FROM host_runtimes r JOIN hosts h ON h.id = r.host_id WHERE h.id <> $1 AND h.lost_at IS NULL
		) b WHERE build <> ''`, rpc.Caller(ctx).HostID)
	return &schedulerv1.ListMemoryBuildsResponse{MemoryBuilds: builds}, err
}

func column[T any](ctx context.Context, pool *pgxpool.Pool, query string, arguments ...any) ([]T, error) {
	rows, _ := pool.Query(ctx, query, arguments...) // The rows hold the error.
	return pgx.CollectRows(rows, pgx.RowTo[T])
}
