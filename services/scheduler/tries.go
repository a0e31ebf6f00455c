package scheduler

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

var errAbandoned = problem.New(problem.Unavailable, "the call has been sent again since, and is left to that try")

// abandonEarlierTries keeps a scheduler that hung from acting on the call when it wakes. A rollback would then undo
// what was written after its answer.
func (s *Scheduler) abandonEarlierTries(ctx context.Context) error {
	if try := rpc.TryOf(ctx); try.Number > 1 {
		return s.queries.NoteRepeatedCall(ctx, try.CallID, try.Number)
	}
	return nil
}

// requireLatestTry must follow the lock on the sandbox, for which a later try then waits.
func requireLatestTry(ctx context.Context, q *db.Queries) error {
	try := rpc.TryOf(ctx)
	if try.Number == 0 {
		return nil
	}
	abandoned, err := q.IsTryAbandoned(ctx, try.CallID, try.Number)
	if abandoned {
		return errAbandoned
	}
	return err
}
