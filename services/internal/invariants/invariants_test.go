package invariants

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

type (
	sandbox  = agentv1.HeldSandbox
	snapshot = agentv1.HeldSnapshot
)

// fakeHost holds what a test says. e2e/hosts_test.go checks the inventory of a real one.
type fakeHost struct {
	agentv1.UnimplementedVolumeServiceHandler
	mutex     sync.Mutex
	inventory *agentv1.Inventory
	volumes   []*agentv1.VolumeStatus
	// asked runs before each answer.
	asked func()
	stop  func()
}

func (h *fakeHost) TakeInventory(context.Context, *agentv1.TakeInventoryRequest) (*agentv1.Inventory, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.asked != nil {
		h.asked()
	}
	return h.inventory, nil
}

func (h *fakeHost) ListVolumes(context.Context, *agentv1.ListVolumesRequest) (*agentv1.ListVolumesResponse, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return &agentv1.ListVolumesResponse{Volumes: h.volumes}, nil
}

// fleet starts sound: host a has a running sandbox, a paused one and a snapshot, and host b has nothing.
type fleet struct {
	t        *testing.T
	pool     *pgxpool.Pool
	clients  *rpc.Clients
	a, b     *fakeHost
	run, nap *sandbox
	snap     *snapshot
}

func (f *fleet) sql(statement string, arguments ...any) {
	_, err := f.pool.Exec(context.Background(), statement, arguments...)
	assert.NoError(f.t, err)
}

func newFleet(t *testing.T, pool *pgxpool.Pool) *fleet {
	authority, err := rpc.NewAuthority()
	require.NoError(t, err)
	f := &fleet{
		t: t, pool: pool, clients: rpc.NewClients(authority.Identity(rpc.Peer{Role: rpc.Scheduler}, time.Hour)),
		run: &sandbox{Id: "run", State: "running", Epoch: 1, Alive: true}, nap: &sandbox{Id: "nap", State: "paused", Epoch: 1}, snap: &snapshot{Id: "snap"},
	}
	f.sql(`TRUNCATE tenants, hosts CASCADE; TRUNCATE usage_intervals; INSERT INTO tenants (id, name) VALUES ('t', 't')`)
	f.a = f.addHost(authority, "a", &agentv1.Inventory{Sandboxes: []*sandbox{f.run, f.nap}, Snapshots: []*snapshot{f.snap}})
	f.b = f.addHost(authority, "b", &agentv1.Inventory{})
	t.Cleanup(f.clients.Close)
	f.sql(`INSERT INTO sandboxes (id, state, reserved, stored_bytes, tenant_id, host_id, created_by, auto_resume, labels, template, template_digest,
			runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds, on_timeout, env)
		SELECT *, 't', 'a', '', false, '{}', 'base', '', 'gvisor', '', '{}', '{}', 1, 512, 1024, 900, 0, 'delete', '{}'
		FROM (VALUES ('run', 'running', true, 0), ('nap', 'paused', false, 100)) given`)
	f.sql(`INSERT INTO snapshots (id, tenant_id, host_id, sandbox_id, name, state, kind, size_bytes, template, template_digest,
			runtime, vcpus, memory_mib, disk_mib, env, created_by)
		VALUES ('snap', 't', 'a', 'run', '', 'ready', 'full', 10, '', '', '', 1, 1, 1, '{}', '')`)
	return f
}

func (f *fleet) addHost(authority *rpc.Authority, id string, inventory *agentv1.Inventory) *fakeHost {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f.t, err)
	host := &fakeHost{inventory: inventory}
	handler := http.NewServeMux()
	handler.Handle(agentv1.NewInventoryServiceHandler(host, rpc.Options()))
	handler.Handle(agentv1.NewVolumeServiceHandler(host, rpc.Options()))
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() {
		assert.NoError(f.t, rpc.Serve(ctx, listener, authority.Identity(rpc.Peer{Role: rpc.Agent, HostID: id}, time.Hour), rpc.Only(rpc.Scheduler, handler)))
	})
	host.stop = func() {
		cancel()
		group.Wait()
	}
	f.t.Cleanup(host.stop)
	f.sql(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib) VALUES ($1, $2, 1, 1, 1, 4, 4096)`,
		id, listener.Addr().String())
	return host
}

func brief(differences []Difference) (lines []string) {
	for _, d := range differences {
		lines = append(lines, fmt.Sprintf("%s %s/%s", d.Kind, d.Host, d.Object))
	}
	return lines
}

func TestCheckCatchesEachKindOfDifference(t *testing.T) {
	type lines = []string
	pool := testenv.Postgres(t)
	for name, c := range map[string]struct {
		spoil                    func(*fleet)
		faults, inFlight, silent lines
	}{
		"a sound fleet": {spoil: func(*fleet) {}},
		"running in two places": {
			spoil:  func(f *fleet) { f.b.inventory.Sandboxes = []*sandbox{f.run} },
			faults: lines{"orphan b/run", "running_twice /run"},
		},
		"all gone from the host": {
			spoil:  func(f *fleet) { f.a.inventory = &agentv1.Inventory{} },
			faults: lines{"missing a/nap", "missing a/run", "missing a/snap"},
		},
		"gone from the host, but in the store": {spoil: func(f *fleet) {
			f.a.inventory, f.b.inventory.Snapshots = &agentv1.Inventory{Sandboxes: []*sandbox{f.run}}, []*snapshot{f.snap}
			f.sql(`UPDATE sandboxes SET stored_key = 'k' WHERE id = 'nap'; UPDATE snapshots SET stored_key = 'k'`)
		}},
		"unreadable":          {spoil: func(f *fleet) { f.nap.Damage, f.snap.Damage = "torn", "torn" }, faults: lines{"damaged a/nap", "damaged a/snap"}},
		"machines mixed up":   {spoil: func(f *fleet) { f.run.Alive, f.nap.Alive = false, true }, faults: lines{"wrong_state a/nap", "wrong_state a/run"}},
		"records that differ": {spoil: func(f *fleet) { f.run.State, f.nap.State = "paused", "failed" }, faults: lines{"wrong_state a/nap", "wrong_state a/run"}},
		"another epoch":       {spoil: func(f *fleet) { f.run.Epoch = 2 }, faults: lines{"wrong_state a/run"}},
		"a cached copy of a deleted snapshot": {
			spoil:    func(f *fleet) { f.b.inventory.Snapshots = []*snapshot{{Id: "y", Fetched: true}} },
			inFlight: lines{"orphan b/y"},
		},
		"orphans": {
			spoil: func(f *fleet) {
				f.b.inventory = &agentv1.Inventory{Sandboxes: []*sandbox{{Id: "x"}}, Snapshots: []*snapshot{{Id: "y"}}, StrayMachines: lines{"z"}}
				f.sql(`UPDATE sandboxes SET state = 'deleted', reserved = false, ended_at = now() WHERE id = 'run'`)
			},
			faults: lines{"orphan a/run", "orphan b/x", "orphan b/y", "orphan b/z"},
		},
		"a host's counters": {
			spoil:  func(f *fleet) { f.sql(`UPDATE hosts SET reserved_vcpus = 1, reserved_memory_mib = 511`) },
			faults: lines{"reservation a/", "reservation b/", "reservation b/"},
		},
		"room that a paused sandbox holds": {
			spoil: func(f *fleet) { f.sql(`UPDATE sandboxes SET reserved = true`) }, faults: lines{"reservation a/nap"},
		},
		"a tenant's counters": {
			spoil: func(f *fleet) {
				f.sql(`UPDATE quotas SET used_sandboxes = 2, used_vcpus = 0, used_memory_mib = 1, used_storage_bytes = 100, used_builds = 1`)
			},
			faults: lines{"quota /", "quota /", "quota /", "quota /", "quota /"},
		},
		"volumes out of place": {
			spoil: func(f *fleet) {
				f.sql(`INSERT INTO volumes (id, name, host_id, written, releasing, epoch, tenant_id, size_mib, created_by)
					SELECT id, id, 'a', written, releasing, 1, 't', 1, '' FROM (VALUES
						('sound', true, false), ('gone', true, false), ('stored', false, false), ('ahead', true, false), ('leaving', true, true)
					) given (id, written, releasing);
					INSERT INTO volume_mounts VALUES ('sound', 'run')`)
				f.a.volumes = []*agentv1.VolumeStatus{{VolumeId: "sound", Epoch: 1, Mounted: true}, {VolumeId: "ahead", Epoch: 2}}
				f.b.volumes = []*agentv1.VolumeStatus{{VolumeId: "sound"}, {VolumeId: "stored", Mounted: true}, {VolumeId: "x"}}
			},
			faults: lines{"missing a/gone", "orphan b/x", "wrong_state a/ahead", "wrong_state b/stored"}, inFlight: lines{"changing a/leaving"},
		},
		"a sandbox apart from its volume": {
			spoil: func(f *fleet) {
				f.sql(`INSERT INTO volumes (id, name, tenant_id, size_mib, created_by) VALUES ('v', 'v', 't', 1, '');
					INSERT INTO volume_mounts VALUES ('v', 'run')`)
			},
			faults: lines{"reservation a/run"},
		},
		"capacity":      {spoil: func(f *fleet) { f.sql(`UPDATE hosts SET memory_capacity_mib = 511`) }, faults: lines{"capacity a/"}},
		"a silent host": {spoil: func(f *fleet) { f.a.stop() }, silent: lines{"a false"}},
		"running on a lost host": {
			spoil: func(f *fleet) {
				f.a.stop()
				f.sql(`UPDATE hosts SET lost_at = now() WHERE id = 'a'`)
			},
			faults: lines{"wrong_state a/run"}, silent: lines{"a true"},
		},
		"a change under way": {
			spoil: func(f *fleet) {
				f.run.Alive = false
				f.sql(`UPDATE sandboxes SET state = 'pausing' WHERE id = 'run'`)
			},
			inFlight: lines{"changing a/run"},
		},
		"a transaction's rollback": {spoil: func(f *fleet) { f.run.Alive, f.run.Busy = false, true }, inFlight: lines{"wrong_state a/run"}},
		"a change while the host is read": {
			spoil: func(f *fleet) {
				f.a.asked = func() { f.sql(`UPDATE sandboxes SET epoch = epoch + 1 WHERE id = 'run'`) }
			},
			inFlight: lines{"wrong_state a/run"},
		},
		"a difference that the fleet repairs": {spoil: func(f *fleet) { f.a.asked = func() { f.run.Alive = !f.run.Alive } }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, pool)
			f.a.mutex.Lock()
			f.b.mutex.Lock()
			c.spoil(f)
			f.a.mutex.Unlock()
			f.b.mutex.Unlock()
			report, err := Check(t.Context(), pool, f.clients, time.Millisecond)
			require.NoError(t, err)
			assert.Equal(t, c.faults, brief(report.Faults), report.Faults)
			assert.Equal(t, c.inFlight, brief(report.InFlight), report.InFlight)
			var silent lines
			for _, host := range report.Unreachable {
				silent = append(silent, fmt.Sprint(host.Host, " ", host.Lost))
			}
			assert.Equal(t, c.silent, silent)
			assert.Equal(t, 2, report.Hosts)
		})
	}
}
