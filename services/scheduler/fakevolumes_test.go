package scheduler

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// fakeVolume is a host's copy, under the rules of VolumeService. Its data is also its size in bytes.
type fakeVolume struct {
	epoch, revision, limit uint64
	data                   int
	released               bool
	// storedKey names the data, unless that has changed since. An upload keeps changing it.
	storedKey string
	uploading bool
}

func refusedCall(ctx context.Context) error {
	if refused := refusal(ctx); refused != nil {
		return problem.New(problem.Code(refused.GetCode()), "%s", refused.GetDetail())
	}
	return nil
}

func (a *fakeAgent) OpenVolume(ctx context.Context, r *agentv1.OpenVolumeRequest) (*agentv1.VolumeStatus, error) {
	held := a.volumes[r.GetVolumeId()]
	key, _ := chunks.ParseKey(r.GetStoredKey())
	switch {
	case refusedCall(ctx) != nil:
		return nil, refusedCall(ctx)
	case held == nil && r.GetHeld():
		return nil, problem.New(problem.NotFound, "no copy")
	case held != nil && (r.GetEpoch() < held.epoch || r.GetEpoch() == held.epoch && held.released):
		return nil, problem.New(problem.StaleEpoch, "the epoch is %d", held.epoch)
	case held == nil && r.GetStoredKey() == "":
		held = &fakeVolume{}
	case held == nil || key.Epoch > held.epoch:
		data, found := a.store.data.Load(r.GetStoredKey())
		if !found || a.store.down.Load() {
			return nil, problem.New(problem.Unavailable, "the store is down")
		}
		held = &fakeVolume{data: data.(int), storedKey: r.GetStoredKey()}
	case r.GetMaxBytes() < min(held.limit, uint64(held.data)):
		return nil, problem.New(problem.InvalidRequest, "it holds more")
	}
	held.epoch, held.limit, held.released = r.GetEpoch(), r.GetMaxBytes(), false
	a.volumes[r.GetVolumeId()] = held
	status := &agentv1.VolumeStatus{VolumeId: r.GetVolumeId(), Epoch: held.epoch, UsedBytes: uint64(held.data), StoredKey: held.storedKey}
	if held.uploading {
		status.IdleFor = durationpb.New(0)
	}
	return status, nil
}

func (a *fakeAgent) SaveVolume(ctx context.Context, r *agentv1.SaveVolumeRequest) (*agentv1.SaveVolumeResponse, error) {
	held := a.volumes[r.GetVolumeId()]
	switch {
	case refusedCall(ctx) != nil:
		return nil, refusedCall(ctx)
	case held == nil:
		return nil, problem.New(problem.NotFound, "no copy")
	case held.epoch != r.GetEpoch():
		return nil, problem.New(problem.StaleEpoch, "the epoch is %d", held.epoch)
	case r.GetRelease() && a.runsWith(r.GetVolumeId()):
		return nil, problem.New(problem.WrongState, "it is mounted")
	case a.store.down.Load():
		return nil, problem.New(problem.Unavailable, "the store is down")
	}
	key := a.store.begin(ctx, r.GetVolumeId(), r.GetEpoch())
	a.store.data.Store(key, held.data)
	held.revision, held.released, held.storedKey = held.revision+1, held.released || r.GetRelease(), key
	return &agentv1.SaveVolumeResponse{StoredKey: key, Revision: held.revision, UsedBytes: uint64(held.data)}, nil
}

func (a *fakeAgent) DropVolume(_ context.Context, r *agentv1.DropVolumeRequest) (*agentv1.DropVolumeResponse, error) {
	if held := a.volumes[r.GetVolumeId()]; held != nil && held.epoch <= r.GetEpoch() {
		delete(a.volumes, r.GetVolumeId())
	}
	return &agentv1.DropVolumeResponse{}, nil
}

func (a *fakeAgent) ListVolumes(context.Context, *agentv1.ListVolumesRequest) (*agentv1.ListVolumesResponse, error) {
	listed := &agentv1.ListVolumesResponse{}
	for id, held := range a.volumes {
		listed.Volumes = append(listed.Volumes, &agentv1.VolumeStatus{VolumeId: id, Epoch: held.epoch})
	}
	return listed, nil
}

func (a *fakeAgent) runsWith(volumeID string) bool {
	for _, box := range a.sandboxes {
		if box.state == agentv1.State_STATE_RUNNING &&
			slices.ContainsFunc(box.spec.GetMounts(), func(mount *agentv1.Mount) bool { return mount.GetVolumeId() == volumeID }) {
			return true
		}
	}
	return false
}

// lacksVolume reports whether a sandbox cannot run, since one of its volumes is not open.
func (a *fakeAgent) lacksVolume(box *fakeSandbox) bool {
	return slices.ContainsFunc(box.spec.GetMounts(), func(mount *agentv1.Mount) bool {
		held := a.volumes[mount.GetVolumeId()]
		return held == nil || held.released
	})
}

// volume returns the host's copy, whose epoch is zero if there is none.
func (a *fakeAgent) volume(id string) fakeVolume {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if held := a.volumes[id]; held != nil {
		return *held
	}
	return fakeVolume{}
}

// changeVolume adds to a volume's data, and reports whether it is open. With an epoch, it must be open at that.
func (a *fakeAgent) changeVolume(id string, epoch uint64, more int) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	held := a.volumes[id]
	if held == nil || held.released || epoch != 0 && epoch != held.epoch {
		return false
	}
	held.data, held.storedKey = held.data+more, ""
	return true
}

// addVolume makes a volume of 8 MiB as a gateway does. Its name is its id in capitals, and an underscore.
func (w *world) addVolume() string {
	w.t.Helper()
	id := ids.New()
	w.sql(`INSERT INTO volumes (id, tenant_id, name, size_mib, created_by) VALUES ($1, 'tenant', upper($1) || '_', 8, 'key:one')`, id)
	return id
}

func (w *world) volumeRow(id string) db.Volume {
	w.t.Helper()
	row, err := db.New(w.pool).GetVolume(w.ctx, id)
	require.NoError(w.t, err)
	return row.Volume
}

func (w *world) volumeClient() pb.VolumeServiceClient {
	return pb.NewVolumeServiceClient(w.gateway.For(rpc.Peer{Role: rpc.Scheduler}), w.url, rpc.Options())
}

func (w *world) reach(id string, write bool) (*pb.VolumeRoute, error) {
	return w.volumeClient().ReachVolume(w.ctx, &pb.ReachVolumeRequest{Caller: tenant, VolumeId: id, Write: write})
}

func (w *world) resize(id string, sizeMiB uint32) error {
	return errOf(w.volumeClient().ResizeVolume(w.ctx, &pb.ResizeVolumeRequest{Caller: tenant, VolumeId: id, SizeMib: sizeMiB}))
}

func (w *world) revert(id string) error {
	return errOf(w.volumeClient().RevertVolume(w.ctx, &pb.RevertVolumeRequest{Caller: tenant, VolumeId: id}))
}

// idle makes a volume due, and waits until it is on no host.
func (w *world) idle(id string) {
	w.t.Helper()
	w.sweepUntil("the volume is released", func() bool {
		w.sql(`UPDATE volumes SET used_at = now() - interval '2 hours', check_at = now(), transfer_at = now() WHERE id = $1`, id)
		return w.volumeRow(id).HostID == nil
	})
}

// mounting asks for a sandbox with volumes, on the given host unless that is nil.
func mounting(h *host, volumeIDs ...string) *pb.CreateRequest {
	request := &pb.CreateRequest{}
	if h != nil {
		request.HostLabels = map[string]string{"id": h.id}
	}
	for _, id := range volumeIDs {
		request.Mounts = append(request.Mounts, &agentv1.Mount{VolumeId: id, Path: "/mnt/" + id})
	}
	return request
}

// addLabelledHost registers a host that a sandbox can ask for.
func (w *world) addLabelledHost(room int) *host {
	h := w.addHost(room, gvisor)
	h.registration.Labels = map[string]string{"id": h.id}
	require.NoError(w.t, errOf(h.fleet.Register(w.ctx, h.registration)))
	return h
}
