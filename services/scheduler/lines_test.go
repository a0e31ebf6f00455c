package scheduler

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// fullHost gives its room to whoever asks, and notes who got it.
type fullHost struct {
	*Scheduler
	mutex           sync.Mutex
	room            int64
	served, refused []string
}

func newFullHost() *fullHost {
	return &fullHost{Scheduler: &Scheduler{config: DefaultConfig(), lines: newLines(), flights: newFlights()}}
}

func (h *fullHost) ask(tenantID string, vcpus int64) {
	go func() {
		err := h.patiently(context.Background(), tenantID, func(inTurn bool) error {
			h.mutex.Lock()
			defer h.mutex.Unlock()
			if wanted := (size{vcpus: vcpus}); h.room < vcpus || !inTurn && h.lines.ahead("host", wanted) {
				return &unplaced{cause: problem.New(problem.NoCapacity, "full"), line: "host", size: wanted}
			}
			h.room, h.served = h.room-vcpus, append(h.served, tenantID)
			return nil
		})
		if problem.Is(err, problem.NoCapacity) {
			h.mutex.Lock()
			defer h.mutex.Unlock()
			h.refused = append(h.refused, tenantID)
		}
	}()
	synctest.Wait()
}

func (h *fullHost) free(vcpus int64) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.room += vcpus
}

func TestTenantsTakeTurnsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFullHost()
		for range 50 {
			h.ask("crowd", 1)
		}
		h.ask("large", 100)
		for _, tenantID := range []string{"a", "a", "b"} {
			h.ask(tenantID, 1)
		}
		for range 4 {
			h.free(1)
			h.ask("crowd", 1) // A newcomer does not get ahead of the line.
		}
		h.free(3)
		time.Sleep(2 * h.config.CapacityWait)
		synctest.Wait()
		assert.Equal(t, []string{"crowd", "a", "b", "crowd", "a", "crowd", "crowd"}, h.served)
		assert.Len(t, h.refused, 51)
		assert.Empty(t, h.lines.byKey)
	})
}

func TestALineIsBoundedForEachTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFullHost()
		for range maxWaitingOfTenant + 2 {
			h.ask("crowd", 1)
		}
		h.ask("other", 1)
		assert.Equal(t, []string{"crowd", "crowd"}, h.refused)
		h.free(2)
		time.Sleep(2 * h.config.CapacityWait)
		assert.Equal(t, []string{"crowd", "other"}, h.served)
	})
}

func TestRequestsWaitForRoom(t *testing.T) {
	w := newWorld(t, func(w *world) { w.config.CapacityWait = time.Hour })
	h := w.addHost(1, gvisor)
	paused := w.create(nil)
	require.NoError(t, w.pause(paused))
	holder := w.create(nil)
	require.NoError(t, w.tryCreate(&pb.CreateRequest{SandboxId: holder}), "a repeated request needs no room")
	requireProblem(t, w.fork(holder, newIDs(2)...), problem.NoCapacity) // It could never fit.

	waiting := func(count int) {
		w.until("they wait", func() bool {
			w.service.lines.mutex.Lock()
			defer w.service.lines.mutex.Unlock()
			return w.service.lines.total == count
		})
	}
	resumed := background(func() error { return w.resume(paused) })
	waiting(1)
	mine, theirs := ids.New(), ids.New()
	second := background(func() error { return w.tryCreate(&pb.CreateRequest{SandboxId: mine}) })
	waiting(2)
	strangers := background(func() error { return w.tryCreate(&pb.CreateRequest{Caller: stranger, SandboxId: theirs}) })
	waiting(3)

	require.NoError(t, w.remove(holder))
	require.NoError(t, <-resumed)
	require.NoError(t, w.remove(paused))
	require.NoError(t, <-strangers)
	require.NoError(t, errOf(w.Delete(w.ctx, &pb.DeleteRequest{Caller: stranger, SandboxId: theirs})))
	require.NoError(t, <-second)
	assert.Equal(t, 1, w.reserved(h))
}
