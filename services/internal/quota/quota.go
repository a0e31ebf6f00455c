// Package quota words the refusals of tenants' quotas. Triggers in Postgres count the use and make the refusals, in
// the transaction that takes the room, so they are exact however many services run.
package quota

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// The names of the quotas that are refused outside Postgres too.
const (
	Storage  = "storage_mib"
	Rate     = "requests_per_second"
	Lifetime = "lifetime_seconds"
)

var remedies = map[string]string{
	"sandboxes":  "pause or delete sandboxes",
	"vcpus":      "pause or delete sandboxes, ask for fewer vcpus",
	"memory_mib": "pause or delete sandboxes, ask for less memory",
	Storage:      "delete snapshots or paused sandboxes, shrink or delete volumes",
	"builds":     "wait for a build to end",
	Lifetime:     "ask for a shorter timeout_seconds, pause and resume the sandbox",
}

// ErrRoomHeld means that whether something fits in the storage quota depends on pauses that are under way.
var ErrRoomHeld = problem.New(problem.Unavailable, "pauses that are under way hold what is left of the quota storage_mib; try again shortly")

const (
	roomPatience = 2 * time.Minute
	firstRetry   = 10 * time.Millisecond
	longestRetry = 250 * time.Millisecond
)

// AwaitRoom repeats attempt while it returns ErrRoomHeld, for as long as a pause may take. No lock may be held meanwhile.
func AwaitRoom(ctx context.Context, attempt func() error) error {
	giveUp := time.Now().Add(roomPatience)
	for delay := firstRetry; ; delay = min(2*delay, longestRetry) {
		if err := attempt(); !errors.Is(err, ErrRoomHeld) || time.Now().After(giveUp) || clock.Sleep(ctx, delay) != nil {
			return err
		}
	}
}

// Exceeded returns the problem of a request that does not fit.
func Exceeded(excess problem.Quota) *problem.Error {
	refusal := problem.New(problem.QuotaExceeded,
		"the quota %s has a limit of %d with %d used, and this needs %d more; %s, or ask a platform admin to raise it",
		excess.Name, excess.Limit, excess.Used, excess.Requested, remedies[excess.Name])
	refusal.Quota = &excess
	return refusal
}

// Explain returns the problem if err is Postgres's refusal for a quota, and otherwise err.
func Explain(err error) error {
	var excess problem.Quota
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if ok && failure.ConstraintName == "storage_held" {
		return ErrRoomHeld
	}
	if !ok || failure.ConstraintName != "quota" || json.Unmarshal([]byte(failure.Detail), &excess) != nil {
		return err
	}
	return Exceeded(excess)
}

// MiB rounds bytes up, as every figure of storage is.
func MiB(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

// ReserveBuild counts a build against its tenant's quota, once however often it is called. Call it last in the
// transaction that starts the build.
func ReserveBuild(ctx context.Context, tx pgx.Tx, tenantID, buildID string) error {
	_, err := tx.Exec(ctx,
		`INSERT INTO build_reservations (build_id, tenant_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, buildID, tenantID)
	return Explain(err)
}

// ReleaseBuild undoes ReserveBuild, in the transaction that ends the build.
func ReleaseBuild(ctx context.Context, tx pgx.Tx, buildID string) error {
	_, err := tx.Exec(ctx, `DELETE FROM build_reservations WHERE build_id = $1`, buildID)
	return err
}
