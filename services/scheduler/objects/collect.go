package objects

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/chunks"
)

// CollectInterval is how often a CollectJob should run.
const CollectInterval = time.Minute

// CollectJob is the job that runs Collect.
type CollectJob struct{}

// Kind implements river.JobArgs.
func (CollectJob) Kind() string { return "collect_objects" }

// Collector returns the worker of a CollectJob. What one has no time for is left to the next.
func (s Service) Collector() river.Worker[CollectJob] {
	return river.WorkFunc(func(ctx context.Context, _ *river.Job[CollectJob]) error {
		if s.Store == nil {
			return nil
		}
		if err := s.Collect(ctx); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// Collect removes the chunks that no state has had for the grace period, and forgets the states that nothing holds.
// Any number may run at once, and any may stop at any point.
func (s Service) Collect(ctx context.Context) error {
	for {
		removed, removeErr := s.removeChunks(ctx)
		forgotten, forgetErr := s.forgetStates(ctx)
		if err := errors.Join(removeErr, forgetErr); err != nil || removed+forgotten == 0 {
			return err
		}
	}
}

const unheld = `kept_until < now() AND NOT EXISTS (SELECT FROM stored_keys_in_use u WHERE u.key = s.key)`

func (s Service) forgetStates(ctx context.Context) (int, error) {
	rows, _ := s.Pool.Query(ctx, `SELECT key, tenant_id FROM stored_states s WHERE `+unheld+` LIMIT 100`) // The rows hold the error.
	states, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Key, TenantID string }])
	for _, state := range states {
		if err != nil {
			break
		}
		err = s.counting(ctx, state.TenantID, func(tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `WITH gone AS (DELETE FROM stored_states s WHERE key = $1 AND `+unheld+` RETURNING chunks)
				UPDATE stored_chunks SET states = states - 1, released_at = now()
				WHERE tenant_id = $2 AND digest IN (SELECT unnest(chunks) FROM gone)`, state.Key, state.TenantID)
			return err
		})
	}
	return len(states), err
}

const (
	unused = `states = 0 AND released_at < now() - $1::interval`
	// lateRemoval is how long after it was begun a removal may still take effect.
	removalTimeout, lateRemoval = time.Minute, 5 * time.Minute
)

// removeChunks keeps the rows locked while their objects go, so that an upload which wants one begins afterwards. A
// request to the store can outlast the locks, so the rows are first marked, in a transaction of their own.
func (s Service) removeChunks(ctx context.Context) (removed int, err error) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	var until *time.Time
	err = s.Pool.QueryRow(ctx, `WITH doomed AS (
			UPDATE stored_chunks SET doomed_until = now() + $2 WHERE (tenant_id, digest) IN (
				SELECT tenant_id, digest FROM stored_chunks WHERE `+unused+` AND coalesce(doomed_until < now(), true)
				LIMIT 256 FOR UPDATE SKIP LOCKED)
			RETURNING doomed_until)
		SELECT max(doomed_until) FROM doomed`, grace, lateRemoval).Scan(&until)
	if err != nil || until == nil {
		return 0, err
	}
	err = pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `DELETE FROM stored_chunks WHERE (tenant_id, digest) IN (
				SELECT tenant_id, digest FROM stored_chunks WHERE `+unused+` AND doomed_until = $2 FOR UPDATE SKIP LOCKED)
			RETURNING tenant_id, digest`, grace, until)
		doomed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			TenantID string
			Digest   []byte
		}])
		if err != nil {
			return err
		}
		removed = len(doomed)
		group, deleting := errgroup.WithContext(ctx)
		group.SetLimit(concurrency)
		for _, chunk := range doomed {
			group.Go(func() error {
				return s.Store.Delete(deleting, chunks.Name(chunk.TenantID, chunks.Digest(chunk.Digest)))
			})
		}
		return group.Wait()
	})
	return removed, err
}
