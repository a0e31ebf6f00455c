package scheduler

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// notFetched is the data of a sandbox of which a host has only a record.
const notFetched = -1

// fakeStore is what the fake hosts of a world upload to.
type fakeStore struct {
	data sync.Map
	down atomic.Bool
	pool *pgxpool.Pool
	// tamper changes a key on its way back from a host.
	tamper atomic.Pointer[func(*chunks.Key)]
}

// begin stands for a host's calls to the object service, and returns the key.
func (f *fakeStore) begin(ctx context.Context, ownerID string, epoch uint64) string {
	key := chunks.Key{OwnerID: ownerID, Epoch: epoch, Index: sha256.Sum256([]byte(ids.New()))}
	// After a failure, the scheduler refuses the key.
	_ = f.pool.QueryRow(ctx, `SELECT tenant_id FROM served_objects WHERE id = $1`, ownerID).Scan(&key.TenantID)
	_, _ = f.pool.Exec(ctx, `INSERT INTO stored_states VALUES ($1, $2, $3, '{}', now() + '1 hour')`, key.String(), key.TenantID, ownerID)
	return key.String()
}

func (a *fakeAgent) Upload(ctx context.Context, r *agentv1.UploadRequest) (*agentv1.UploadResponse, error) {
	box, key := a.sandboxes[r.GetSandboxId()], a.store.begin(ctx, r.GetSandboxId()+r.GetSnapshotId(), r.GetEpoch())
	_, kept := a.snapshots[r.GetSnapshotId()]
	switch {
	case refusal(ctx) != nil:
		return &agentv1.UploadResponse{Problem: refusal(ctx)}, nil
	case a.store.down.Load():
		return &agentv1.UploadResponse{Problem: wireProblem(problem.Unavailable)}, nil
	case kept:
		a.store.data.Store(key, 0)
	case box == nil || box.state != agentv1.State_STATE_PAUSED || box.epoch > r.GetEpoch():
		return &agentv1.UploadResponse{Problem: wireProblem(problem.WrongState)}, nil
	case box.key != "":
		key = box.key
	default:
		a.store.data.Store(key, box.data)
		box.key = key
	}
	if tamper := a.store.tamper.Load(); tamper != nil {
		parsed, _ := chunks.ParseKey(key)
		(*tamper)(&parsed)
		key = parsed.String()
	}
	return &agentv1.UploadResponse{StoredKey: key}, nil
}

func (a *fakeAgent) fetch(box *fakeSandbox) *agentv1.Problem {
	if box.data != notFetched {
		return nil
	}
	data, found := a.store.data.Load(box.key)
	if !found || a.store.down.Load() {
		return wireProblem(problem.Unavailable)
	}
	box.data = data.(int)
	return nil
}

func (a *fakeAgent) fetchSnapshot(id, key string) *agentv1.Problem {
	if _, kept := a.snapshots[id]; kept || key == "" {
		return nil
	}
	if _, found := a.store.data.Load(key); !found || a.store.down.Load() {
		return wireProblem(problem.Unavailable)
	}
	a.snapshots[id] = true
	return nil
}

// write changes the data of a sandbox that runs on the host.
func (w *world) write(h *host, id string, data int) {
	w.t.Helper()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	require.Equal(w.t, agentv1.State_STATE_RUNNING, h.sandboxes[id].state)
	h.sandboxes[id].data = data
}

type assignment struct {
	ID, State string
	Epoch     uint64
	Stored    bool
}

// assignments reads the view under the host's own role.
func (w *world) assignments(h *host) map[string]assignment {
	w.t.Helper()
	found, role := map[string]assignment{}, "glovebox_host_"+h.id
	tx, err := w.pool.Begin(w.ctx)
	require.NoError(w.t, err)
	defer tx.Rollback(w.ctx) //nolint:errcheck // It only takes the role away again.
	_, err = tx.Exec(w.ctx, "CREATE ROLE "+role+"; GRANT SELECT ON assignments TO "+role+"; SET LOCAL ROLE "+role)
	require.NoError(w.t, err)
	rows, _ := tx.Query(w.ctx, `SELECT id, state, epoch, stored FROM assignments`)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[assignment])
	require.NoError(w.t, err)
	for _, row := range all {
		require.NotContains(w.t, found, row.ID, "the view says one thing of each object")
		found[row.ID] = row
	}
	return found
}

// reconcile does what an agent does every few seconds.
func (w *world) reconcile(h *host) {
	w.t.Helper()
	for id, row := range w.assignments(h) {
		local := h.sandbox(id)
		switch state := db.State(row.State); {
		case state == "moved" || state == db.Deleted || state == db.Failed:
			h.mutex.Lock()
			if box := h.sandboxes[id]; box != nil && (state != "moved" || box.epoch <= row.Epoch) {
				delete(h.sandboxes, id)
			}
			delete(h.snapshots, id)
			h.mutex.Unlock()
		case state == db.Paused && local.state == agentv1.State_STATE_RUNNING && local.epoch <= row.Epoch:
			require.NoError(w.t, w.report(h, id, row.Epoch, local.state, ""))
		}
	}
}

// sweepUntil does not wait for River's next sweep.
func (w *world) sweepUntil(what string, holds func() bool) {
	w.t.Helper()
	polls := 0
	w.until(what, func() bool {
		if polls++; polls%8 == 1 {
			require.NoError(w.t, w.service.sweep(w.ctx))
		}
		return holds()
	})
}

// stored pauses a sandbox, and waits until it is uploaded.
func (w *world) stored(id string) string {
	w.t.Helper()
	require.NoError(w.t, w.pause(id))
	w.sweepUntil("the sandbox is stored", func() bool { return w.row(id).StoredKey != "" })
	return id
}

func (w *world) storedSnapshot(id string) string {
	w.t.Helper()
	snapshot := w.snapshot(id)
	w.sweepUntil("the snapshot is stored", func() bool { return w.snapshotRow(snapshot).StoredKey != "" })
	return snapshot
}

func (w *world) administer(call func(context.Context, *pb.HostRequest) (*pb.Done, error), h *host) {
	w.t.Helper()
	require.NoError(w.t, errOf(call(w.ctx, &pb.HostRequest{HostId: h.id})))
}

func (w *world) hostRow(h *host) db.Host {
	w.t.Helper()
	row, err := db.New(w.pool).GetHost(w.ctx, h.id)
	require.NoError(w.t, err)
	return row.Host
}

// silence makes a host silent for longer than its grace.
func (w *world) silence(h *host) {
	h.goSilent()
	w.sql(`UPDATE hosts SET silent_since = now() - $2::interval, probed_at = now() WHERE id = $1`, h.id, 2*w.config.HostGrace)
}

func withBuilds(builds ...string) *pb.RuntimeOffer {
	return &pb.RuntimeOffer{
		Name: gvisor.GetName(), Isolation: gvisor.GetIsolation(), Capabilities: gvisor.GetCapabilities(),
		MinMemoryMib: gvisor.GetMinMemoryMib(), MemoryBuilds: builds,
	}
}
