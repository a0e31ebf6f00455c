package objects

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"net/http"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// counting runs step as the only one that changes the counts of a tenant's chunks, which two would lock in any order.
func (s Service) counting(ctx context.Context, tenantID string, step func(pgx.Tx) error) error {
	return database.Briefly(ctx, s.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('stored_chunks/' || $1::text, 0))`, tenantID); err != nil {
			return err
		}
		return step(tx)
	})
}

// BeginUpload implements schedulerv1.ObjectServiceHandler.
func (s Service) BeginUpload(ctx context.Context, request *schedulerv1.BeginUploadRequest) (*schedulerv1.BeginUploadResponse, error) {
	digests := append(request.GetChunks(), request.GetIndex())
	if err := checkChunks(digests, chunks.MaxPerState+1); err != nil {
		return nil, err
	} else if request.GetEpoch() > math.MaxInt64 {
		return nil, problem.New(problem.InvalidRequest, "%d is not an epoch", request.GetEpoch())
	}
	tenantID, err := s.tenantOf(ctx, request.GetOwnerId(), false)
	if err != nil {
		return nil, err
	}
	key := chunks.Key{TenantID: tenantID, OwnerID: request.GetOwnerId(), Epoch: request.GetEpoch(), Index: chunks.Digest(request.GetIndex())}
	err = s.counting(ctx, tenantID, func(tx pgx.Tx) error {
		known, err := tx.Exec(ctx, `UPDATE stored_states SET kept_until = now() + $2 WHERE key = $1`, key.String(), grace)
		if err != nil || known.RowsAffected() > 0 {
			return err
		}
		_, err = tx.Exec(ctx, `WITH state AS (
				INSERT INTO stored_states VALUES ($1, $2, $3, ARRAY(SELECT DISTINCT unnest($4::bytea[])), now() + $5) RETURNING chunks)
			INSERT INTO stored_chunks (tenant_id, digest, states) SELECT $2, unnest(chunks), 1 FROM state
			ON CONFLICT (tenant_id, digest) DO UPDATE SET states = stored_chunks.states + 1`,
			key.String(), tenantID, key.OwnerID, digests, grace)
		return err
	})
	return &schedulerv1.BeginUploadResponse{StoredKey: key.String()}, err
}

// SignUploads implements schedulerv1.ObjectServiceHandler. It takes no host's word that a chunk is stored, and signs no
// link over one that is.
func (s Service) SignUploads(ctx context.Context, request *schedulerv1.SignUploadsRequest) (*schedulerv1.ChunkLinks, error) {
	key, keyErr := chunks.ParseKey(request.GetStoredKey())
	if err := errors.Join(keyErr, checkChunks(request.GetChunks(), chunks.MaxPerCall)); err != nil {
		return nil, err
	}
	tenantID, err := s.tenantOf(ctx, key.OwnerID, false)
	if err != nil {
		return nil, err
	}
	renewed, err := s.Pool.Exec(ctx, `UPDATE stored_states SET kept_until = now() + $3 WHERE key = $1 AND tenant_id = $2`, key.String(), tenantID, grace)
	if err != nil {
		return nil, err
	} else if renewed.RowsAffected() == 0 {
		return nil, problem.New(problem.Unavailable, "the upload stood still for too long, and must begin again")
	}
	// A chunk that was seen within the grace period cannot have been removed, even if this database is an old backup.
	var (
		digest                []byte
		counted, seen, doomed bool
		doubtful              [][]byte
	)
	rows, _ := s.Pool.Query(ctx, `SELECT digest, coalesce(c.states > 0, false), coalesce(c.seen_at > now() - $3::interval, false),
			coalesce(c.doomed_until > now(), false)
		FROM unnest($2::bytea[]) AS asked (digest) LEFT JOIN (SELECT * FROM stored_chunks WHERE tenant_id = $1) c USING (digest)`,
		tenantID, request.GetChunks(), grace)
	_, err = pgx.ForEachRow(rows, []any{&digest, &counted, &seen, &doomed}, func() error {
		switch {
		case !counted:
			return problem.New(problem.InvalidRequest, "the chunk %x is not one of the upload's", digest)
		case doomed:
			return problem.New(problem.Unavailable, "the object store may still be removing an old copy of a part of it; try again in a few minutes")
		case !seen:
			doubtful = append(doubtful, digest)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	lacking, err := s.lacking(ctx, tenantID, doubtful)
	if err != nil {
		return nil, err
	}
	return s.signChunks(ctx, http.MethodPut, tenantID, lacking)
}

// Confirm reports whether a key that a host has answered with is that of an upload of the owner, as of an epoch, and
// keeps its state until a row can hold it. Other hosts take the tenant from the key.
func (s Service) Confirm(ctx context.Context, storedKey, ownerID string, epoch uint64) (bool, error) {
	if key, malformed := chunks.ParseKey(storedKey); malformed != nil || key.Epoch > epoch {
		return false, nil //nolint:nilerr // That is the answer.
	}
	renewed, err := s.Pool.Exec(ctx, `UPDATE stored_states SET kept_until = now() + $3 WHERE key = $1 AND owner_id = $2`, storedKey, ownerID, grace)
	return renewed.RowsAffected() > 0, err
}

// lacking asks the store for the chunks, and notes those that it has.
func (s Service) lacking(ctx context.Context, tenantID string, digests [][]byte) (lacking [][]byte, err error) {
	has := make([]bool, len(digests))
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for at, digest := range digests {
		group.Go(func() (err error) {
			has[at], err = s.Store.Has(asking, chunks.Name(tenantID, chunks.Digest(digest)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		if ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot ask the object store what it has", "error", err)
		}
		return nil, err
	}
	var found [][]byte
	for at, digest := range digests {
		if has[at] {
			found = append(found, digest)
		} else {
			lacking = append(lacking, digest)
		}
	}
	if len(found) > 0 {
		// This only saves later questions, so it waits for no lock.
		_, err = s.Pool.Exec(ctx, `UPDATE stored_chunks SET seen_at = now() WHERE tenant_id = $1 AND digest IN (
			SELECT digest FROM stored_chunks WHERE tenant_id = $1 AND digest = ANY($2) AND states > 0 FOR UPDATE SKIP LOCKED)`, tenantID, found)
	}
	return lacking, err
}

// ReportDamage implements schedulerv1.ObjectServiceHandler. It checks for itself, or a host could have any chunk removed.
func (s Service) ReportDamage(ctx context.Context, request *schedulerv1.ReportDamageRequest) (*schedulerv1.ReportDamageResponse, error) {
	if err := checkChunks([][]byte{request.GetChunk()}, 1); err != nil {
		return nil, err
	}
	tenantID, err := s.tenantOf(ctx, request.GetSandboxId(), true)
	if err != nil {
		return nil, err
	}
	digest := chunks.Digest(request.GetChunk())
	name := chunks.Name(tenantID, digest)
	object, err := s.Store.Get(ctx, name)
	if err == nil {
		defer object.Close()
		if _, err = chunks.Decode(object, digest, chunks.MaxIndexBytes); err == nil {
			return &schedulerv1.ReportDamageResponse{}, nil
		}
	}
	if !errors.Is(err, chunks.ErrDamaged) && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	slog.ErrorContext(ctx, "the object store has lost a chunk; the next upload that has it restores it", "object", name, "error", err)
	deleteErr := s.Store.Delete(ctx, name)
	_, err = s.Pool.Exec(ctx, `UPDATE stored_chunks SET seen_at = NULL WHERE tenant_id = $1 AND digest = $2`, tenantID, digest[:])
	return &schedulerv1.ReportDamageResponse{}, errors.Join(deleteErr, err)
}
