package scheduler

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError)
	goleak.VerifyTestMain(m, testenv.IgnoreServers()...)
}

var (
	tenant   = &pb.Caller{TenantId: "tenant", Actor: "key:one"}
	stranger = &pb.Caller{TenantId: "stranger", Actor: "key:two"}

	gvisor       = &pb.RuntimeOffer{Name: "gvisor", Isolation: "userspace-kernel", Capabilities: []string{"disk_snapshot", "memory_snapshot"}, MinMemoryMib: 64}
	kata         = &pb.RuntimeOffer{Name: "kata", Isolation: "microvm", Capabilities: []string{"disk_snapshot"}, MinMemoryMib: 256}
	emulatedQEMU = &pb.RuntimeOffer{Name: "qemu", Isolation: "emulated", Capabilities: []string{"disk_snapshot", "memory_snapshot", "shared_memory"}, MinMemoryMib: 128}
)

// world is an installation with real stores and schedulers, and fake hosts. It calls its first scheduler.
type world struct {
	*replica
	t         *testing.T
	ctx       context.Context
	config    Config
	pool      *pgxpool.Pool
	redis     *redis.Client
	authority *rpc.Authority
	gateway   *rpc.Clients
	store     *fakeStore
}

type replica struct {
	pb.LifecycleServiceClient
	pb.HostAdminServiceClient
	service *Scheduler
	url     string
	// kill stops the replica without settling anything, and waits.
	kill func()
}

type host struct {
	*fakeAgent
	id           string
	fleet        pb.FleetServiceClient
	registration *pb.RegisterRequest
	policies     map[string]*agentv1.Policy
	// stop closes its port, so that no call reaches it.
	stop func()
}

// Options of newWorld. Without them, nothing happens because of a slow machine.
func impatient(w *world)   { w.config.Patience = time.Millisecond }
func quickRepair(w *world) { w.config.RepairAfter = time.Millisecond }

func uploading(w *world) { w.config.Upload = UploadAlways }

func newWorld(t *testing.T, options ...func(*world)) *world {
	t.Parallel()
	authority, err := rpc.NewAuthority()
	require.NoError(t, err)
	w := &world{t: t, ctx: t.Context(), config: DefaultConfig(), pool: testenv.Postgres(t), redis: testenv.Redis(t), authority: authority}
	w.config.HostGrace, w.config.RepairAfter, w.config.Patience = time.Hour, time.Hour, time.Minute
	w.config.HostLostAfter, w.config.CapacityWait, w.store = 0, 0, &fakeStore{pool: w.pool}
	w.config.Keys = keyring.Random()
	for _, option := range options {
		option(w)
	}
	w.sql(`INSERT INTO tenants (id, name) VALUES ('tenant', 'tenant'), ('stranger', 'stranger')`)
	w.sql(`SELECT install_template(NULL, 'base', 'sha256:base')`)
	w.gateway = w.clientsOf(w.identity(rpc.Peer{Role: rpc.Gateway}))
	w.replica = w.addReplica()
	return w
}

func (w *world) identity(peer rpc.Peer) *rpc.Identity {
	return w.authority.Identity(peer, rpc.CertificateLifetime)
}

func (w *world) clientsOf(identity *rpc.Identity) *rpc.Clients {
	clients := rpc.NewClients(identity)
	w.t.Cleanup(clients.Close)
	return clients
}

func (w *world) serve(run func(context.Context, net.Listener) error) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- run(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(w.t, <-ended)
		listener.Close()
	})
	w.t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func (w *world) addReplica() *replica {
	service, err := New(w.config, w.identity(rpc.Peer{Role: rpc.Scheduler}), w.pool, w.redis)
	require.NoError(w.t, err)
	address, kill := w.serve(service.Serve)
	// A server waits for connections that have carried no request yet, so they are closed first.
	w.t.Cleanup(w.gateway.Close)
	url := "https://" + address
	client := pb.NewLifecycleServiceClient(w.gateway.For(rpc.Peer{Role: rpc.Scheduler}), url, rpc.Options())
	admin := pb.NewHostAdminServiceClient(w.gateway.For(rpc.Peer{Role: rpc.Scheduler}), url, rpc.Options())
	return &replica{LifecycleServiceClient: client, HostAdminServiceClient: admin, service: service, url: url, kill: kill}
}

// addHost registers a host with room for so many sandboxes of the default size.
func (w *world) addHost(room int, runtimes ...*pb.RuntimeOffer) *host {
	h := &host{id: ids.New(), fakeAgent: &fakeAgent{
		sandboxes: map[string]*fakeSandbox{}, snapshots: map[string]bool{}, discarded: map[string]bool{},
		script: map[string][]fault{}, store: w.store, volumes: map[string]*fakeVolume{},
	}}
	identity := w.identity(rpc.Peer{Role: rpc.Agent, HostID: h.id})
	handler := h.handler()
	if len(runtimes) > 0 && len(runtimes[0].GetMemoryBuilds()) > 0 {
		h.build = runtimes[0].GetMemoryBuilds()[0]
	}
	address, stop := w.serve(func(ctx context.Context, listener net.Listener) error {
		return rpc.Serve(ctx, listener, identity, rpc.Only(rpc.Scheduler, handler))
	})
	h.stop = stop
	w.t.Cleanup(w.service.clients.Close)
	h.fleet = pb.NewFleetServiceClient(w.clientsOf(identity).For(rpc.Peer{Role: rpc.Scheduler}), w.url, rpc.Options())
	h.registration = &pb.RegisterRequest{
		Address: address, Vcpus: 4, MemoryMib: 8192, DiskMib: 100_000,
		VcpuCapacity: 1000, MemoryCapacityMib: uint64(room) * 512, Runtimes: runtimes,
	}
	require.NoError(w.t, errOf(h.fleet.Register(w.ctx, h.registration)))
	return h
}

func errOf(_ *pb.Done, err error) error { return err }

func (w *world) sql(statement string, arguments ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(w.ctx, statement, arguments...)
	require.NoError(w.t, err)
}

func (w *world) count(query string, arguments ...any) (n int) {
	w.t.Helper()
	require.NoError(w.t, w.pool.QueryRow(w.ctx, query, arguments...).Scan(&n))
	return n
}

// reserved returns the host's reservation, in sandboxes of the default size.
func (w *world) reserved(h *host) int {
	w.t.Helper()
	return w.count(`SELECT reserved_memory_mib / 512 FROM hosts WHERE id = $1`, h.id)
}

func (w *world) row(id string) db.Sandbox {
	w.t.Helper()
	row, err := db.New(w.pool).GetSandbox(w.ctx, id)
	require.NoError(w.t, err)
	return row.Sandbox
}

func (w *world) snapshotRow(id string) db.Snapshot {
	w.t.Helper()
	row, err := db.New(w.pool).GetSnapshot(w.ctx, id)
	require.NoError(w.t, err)
	return row.Snapshot
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(w.t, time.Now().Before(giveUp), "gave up waiting until %s", what)
	}
}

func (w *world) untilState(id string, state db.State) db.Sandbox {
	w.t.Helper()
	var row db.Sandbox
	w.until("the sandbox is "+string(state), func() bool { row = w.row(id); return row.State == state })
	return row
}

// tryCreate fills in the request's caller and id.
func (w *world) tryCreate(request *pb.CreateRequest) error {
	if request.Caller == nil {
		request.Caller = tenant
	}
	if request.SandboxId == "" {
		request.SandboxId = ids.New()
	}
	return errOf(w.Create(w.ctx, request))
}

func (w *world) create(request *pb.CreateRequest) string {
	w.t.Helper()
	if request == nil {
		request = &pb.CreateRequest{}
	}
	require.NoError(w.t, w.tryCreate(request))
	return request.SandboxId
}

func (w *world) snapshot(id string) string {
	w.t.Helper()
	snapshotID := ids.New()
	require.NoError(w.t, w.trySnapshot(id, snapshotID))
	return snapshotID
}

func (r *replica) pause(id string) error {
	return errOf(r.Pause(context.Background(), &pb.PauseRequest{Caller: tenant, SandboxId: id}))
}

func (r *replica) resume(id string) error {
	return errOf(r.Resume(context.Background(), &pb.ResumeRequest{Caller: tenant, SandboxId: id}))
}

func (r *replica) remove(id string) error {
	return errOf(r.Delete(context.Background(), &pb.DeleteRequest{Caller: tenant, SandboxId: id}))
}

func (r *replica) setTimeout(id string, timeout uint32) error {
	return errOf(r.Update(context.Background(), &pb.UpdateRequest{Caller: tenant, SandboxId: id, TimeoutSeconds: &timeout}))
}

func (r *replica) rollback(id, snapshotID string) error {
	return errOf(r.Rollback(context.Background(), &pb.RollbackRequest{Caller: tenant, SandboxId: id, SnapshotId: snapshotID}))
}

func (r *replica) fork(id string, childIDs ...string) error {
	return errOf(r.Fork(context.Background(), &pb.ForkRequest{Caller: tenant, SandboxId: id, ChildIds: childIDs}))
}

func (r *replica) trySnapshot(id, snapshotID string) error {
	return errOf(r.Snapshot(context.Background(), &pb.SnapshotRequest{Caller: tenant, SandboxId: id, SnapshotId: snapshotID}))
}

func (r *replica) removeSnapshot(id string) error {
	return errOf(r.DeleteSnapshot(context.Background(), &pb.DeleteSnapshotRequest{Caller: tenant, SnapshotId: id}))
}

func background(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func requireProblem(t *testing.T, err error, code problem.Code, mentions ...string) {
	t.Helper()
	found, ok := problem.As(err)
	require.True(t, ok, "want the problem %s, got %v", code, err)
	require.Equal(t, code, found.Code, found.Detail)
	for _, text := range mentions {
		require.Contains(t, found.Detail, text)
	}
}
