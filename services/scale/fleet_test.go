package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
	"github.com/glovebox/glovebox/services/scheduler"
)

const (
	tenants          = 10
	sandboxesPerHost = 100
)

// simulatedHost answers at once, over a real connection, and runs nothing.
type simulatedHost struct {
	agentv1.UnimplementedHostServiceHandler
	pinged atomic.Bool
}

func (h *simulatedHost) Ping(context.Context, *agentv1.PingRequest) (*agentv1.PingResponse, error) {
	h.pinged.Store(true)
	return &agentv1.PingResponse{}, nil
}

func (*simulatedHost) Start(context.Context, *agentv1.StartRequest) (*agentv1.Status, error) {
	return &agentv1.Status{State: agentv1.State_STATE_RUNNING}, nil
}

func (*simulatedHost) Delete(context.Context, *agentv1.DeleteRequest) (*agentv1.Status, error) {
	return &agentv1.Status{State: agentv1.State_STATE_DELETED}, nil
}

// fleet is an installation with a database, a Redis and a scheduler of its own.
type fleet struct {
	pool      *pgxpool.Pool
	hostID    string // Any one.
	scheduler schedulerv1.LifecycleServiceClient
}

func newFleet(b *testing.B, hostCount int) *fleet {
	f, heartbeats := &fleet{pool: testenv.Postgres(b)}, testenv.Redis(b)
	authority, err := rpc.NewAuthority()
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(context.Background())
	var servers sync.WaitGroup
	b.Cleanup(func() {
		cancel()
		servers.Wait()
	})
	serve := func(run func(net.Listener) error) string {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(b, err)
		servers.Go(func() { assert.NoError(b, run(listener)) })
		return listener.Addr().String()
	}

	hosts, hostIDs, addresses := make([]simulatedHost, hostCount), make([]string, hostCount), make([]string, hostCount)
	for i := range hosts {
		hostIDs[i] = ids.New()
		identity, mux := authority.Identity(rpc.Peer{Role: rpc.Agent, HostID: hostIDs[i]}, time.Hour), http.NewServeMux()
		mux.Handle(agentv1.NewHostServiceHandler(&hosts[i], rpc.Options()))
		addresses[i] = serve(func(listener net.Listener) error { return rpc.Serve(ctx, listener, identity, mux) })
	}
	f.seed(b, hostIDs, addresses)
	f.hostID = hostIDs[0]

	config := scheduler.DefaultConfig()
	config.Keys, config.Upload = keyring.Random(), scheduler.UploadAlways
	service, err := scheduler.New(config, authority.Identity(rpc.Peer{Role: rpc.Scheduler}, time.Hour), f.pool, heartbeats)
	require.NoError(b, err)
	address := serve(func(listener net.Listener) error { return service.Serve(ctx, listener) })
	gateway := rpc.NewClients(authority.Identity(rpc.Peer{Role: rpc.Gateway}, time.Hour))
	b.Cleanup(gateway.Close)
	f.scheduler = schedulerv1.NewLifecycleServiceClient(gateway.For(rpc.Peer{Role: rpc.Scheduler}), "https://"+address, rpc.Options())

	// A host with no heartbeat is probed, which opens the connection that a busy installation would have.
	beat := heartbeat.Beat{AvailableMemoryMiB: 100_000, FreeDiskMiB: 100_000}
	for n := range 20 {
		beat.Templates, beat.Snapshots = append(beat.Templates, fmt.Sprintf("sha256:%064d", n)), append(beat.Snapshots, ids.New())
	}
	encoded, err := json.Marshal(beat)
	require.NoError(b, err)
	for i := range hosts {
		if !hosts[i].pinged.Load() {
			require.Eventually(b, hosts[i].pinged.Load, time.Minute, 10*time.Millisecond)
		}
		require.NoError(b, heartbeats.Set(ctx, heartbeat.Key(hostIDs[i]), encoded, 0).Err())
	}
	return f
}

// seed gives each host a hundred sandboxes, of all tenants, half of them running and half paused and stored.
func (f *fleet) seed(b *testing.B, hostIDs, addresses []string) {
	run := func(statement string, arguments ...any) {
		_, err := f.pool.Exec(b.Context(), statement, arguments...)
		require.NoError(b, err)
	}
	run(`INSERT INTO tenants (id, name) SELECT 'tenant' || n, 'tenant' || n FROM generate_series(0, $1::integer - 1) n`, tenants)
	run(`SELECT install_template(NULL, 'base', 'sha256:base')`)
	run(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, labels)
		SELECT id, address, 16, 65536, 1000000, 256, 131072, jsonb_build_object('name', id)
		FROM unnest($1::text[], $2::text[]) h (id, address)`, hostIDs, addresses)
	run(`INSERT INTO host_runtimes (host_id, runtime, isolation, capabilities, min_memory_mib)
		SELECT id, 'gvisor', 'userspace-kernel', '{disk_snapshot,memory_snapshot}', 64 FROM hosts`)
	run(`INSERT INTO sandboxes (
			id, tenant_id, host_id, state, reserved, stored_key, expires_at, created_at, labels, template, template_digest,
			runtime, isolation, capabilities, requires, vcpus, memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds,
			on_timeout, auto_resume, env, created_by)
		SELECT left(md5(h.id || n), 20), 'tenant' || n / 2 % $1, h.id, CASE WHEN runs THEN 'running' ELSE 'paused' END, runs,
		       CASE WHEN runs THEN '' ELSE h.id || n END, CASE WHEN runs THEN now() + interval '1 hour' END,
		       now() - random() * interval '1 day', jsonb_build_object('job', h.id || n), 'base@1', 'sha256:base',
		       'gvisor', 'userspace-kernel', '{disk_snapshot,memory_snapshot}', '{}', 1, 512, 4096, 3600, 0,
		       'delete', false, '{}', 'key:seed'
		FROM hosts h, generate_series(1, $2::integer) n, LATERAL (SELECT n % 2 = 0 AS runs) r`, tenants, sandboxesPerHost)
	run(fmt.Sprintf(`CREATE ROLE glovebox_host_%s; GRANT SELECT ON assignments TO glovebox_host_%[1]s`, hostIDs[0]))
	run(`VACUUM ANALYZE`)
}
