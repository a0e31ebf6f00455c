package scheduler

import (
	"context"
	"math"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// pauseWithinQuota pauses a sandbox on request. Its size is known only after the save, so it holds room for the most
// that it is likely to be. Pauses run side by side while the quota has that for each, and otherwise in turn.
func (s *Scheduler) pauseWithinQuota(ctx context.Context, box db.Sandbox, diskOnly bool) error {
	const all = math.MaxInt64
	wanted := (int64(box.MemoryMiB) + int64(box.DiskMiB)) << 20
	return quota.AwaitRoom(ctx, func() error {
		for {
			err := s.change(ctx, box.ID, func(_ *db.Queries, box db.Sandbox) (*transition, error) {
				if box.State != db.Running {
					return nil, requireLive(box)
				}
				return &transition{to: db.Pausing, diskOnly: diskOnly, wantsBytes: wanted}, nil
			})
			refusal, _ := problem.As(err)
			if wanted == all || refusal == nil || refusal.Quota == nil || refusal.Quota.Used+refusal.Quota.Requested > refusal.Quota.Limit {
				return err
			}
			wanted = all // It outgrew what it held, but not the quota.
		}
	})
}
