package objects_test

import (
	"context"
	"crypto/sha256"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/rpc"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/objects"
)

// world is the service behind mutual TLS, and a tenant with a paused sandbox on a host, whose client it has.
type world struct {
	t         *testing.T
	pool      *pgxpool.Pool
	store     objectstore.Store
	service   objects.Service
	authority *rpc.Authority
	address   string

	tenant, host, sandbox string
	client                *chunks.Client
}

func newWorld(t *testing.T, pool *pgxpool.Pool, store objectstore.Store) *world {
	authority, err := rpc.NewAuthority()
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	w := &world{t: t, pool: pool, store: store, service: objects.Service{Pool: pool, Store: store}, authority: authority, address: listener.Addr().String()}
	_, handler := pb.NewObjectServiceHandler(w.service, rpc.Options())
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		assert.NoError(t, rpc.Serve(ctx, listener, authority.Identity(rpc.Peer{Role: rpc.Scheduler}, time.Hour), rpc.Only(rpc.Agent, handler)))
	})
	t.Cleanup(func() { stop(); serving.Wait() })
	w.tenant, w.host = w.addTenant(), w.addHost()
	w.sandbox, w.client = w.addSandbox(w.tenant, w.host), w.clientOf(w.host)
	return w
}

func (w *world) rpcOf(hostID string) pb.ObjectServiceClient {
	clients := rpc.NewClients(w.authority.Identity(rpc.Peer{Role: rpc.Agent, HostID: hostID}, time.Hour), w.address)
	w.t.Cleanup(clients.Close)
	return pb.NewObjectServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options())
}

func (w *world) clientOf(hostID string) *chunks.Client { return chunks.NewClient(w.rpcOf(hostID), "") }

func (w *world) sql(statement string, arguments ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(w.t.Context(), statement, arguments...)
	require.NoError(w.t, err)
}

func (w *world) count(query string, arguments ...any) (count int) {
	assert.NoError(w.t, w.pool.QueryRow(w.t.Context(), query, arguments...).Scan(&count))
	return count
}

func (w *world) add(statement string, arguments ...any) string {
	w.t.Helper()
	id := ids.New()
	w.sql(statement, append([]any{id}, arguments...)...)
	return id
}

func (w *world) addTenant() string { return w.add(`INSERT INTO tenants (id, name) VALUES ($1, $1)`) }

func (w *world) addHost() string {
	return w.add(`INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib) VALUES ($1, '', 1, 1, 1, 1, 1)`)
}

func (w *world) addSandbox(tenantID, hostID string) string {
	return w.add(`INSERT INTO sandboxes (id, tenant_id, host_id, state, reserved, template, template_digest, runtime, isolation, capabilities,
			requires, vcpus, memory_mib, disk_mib, timeout_seconds, idle_timeout_seconds, on_timeout, auto_resume, env, labels, created_by)
		VALUES ($1, $2, $3, 'paused', false, '', 'none', 'gvisor', '', '{}', '{}', 1, 1, 1, 1, 0, 'pause', false, '{}', '{}', '')`, tenantID, hostID)
}

func (w *world) addSnapshot() string {
	return w.add(`INSERT INTO snapshots (id, tenant_id, host_id, sandbox_id, name, state, kind, template, template_digest, runtime,
			vcpus, memory_mib, disk_mib, env, created_by)
		VALUES ($1, $2, $3, $4, '', 'ready', 'full', '', 'none', 'gvisor', 1, 1, 1, '{}', '')`, w.tenant, w.host, w.sandbox)
}

func (w *world) end(sandboxID string) {
	w.sql(`UPDATE sandboxes SET state = 'deleted', stored_key = '', ended_at = now() WHERE id = $1`, sandboxID)
}

func (w *world) eraseTenant() {
	w.end(w.sandbox)
	for _, table := range []string{"sandboxes", "snapshots"} {
		w.sql(`DELETE FROM `+table+` WHERE tenant_id = $1`, w.tenant)
	}
	w.sql(`DELETE FROM tenants WHERE id = $1`, w.tenant)
}

// passTime moves the tenant's objects past a grace period.
func (w *world) passTime() {
	w.sql(`UPDATE stored_states SET kept_until = kept_until - interval '16 minutes' WHERE tenant_id = $1`, w.tenant)
	w.sql(`UPDATE stored_chunks SET released_at = released_at - interval '16 minutes', seen_at = seen_at - interval '16 minutes',
		doomed_until = doomed_until - interval '16 minutes' WHERE tenant_id = $1`, w.tenant)
}

func (w *world) collectLater() {
	w.passTime()
	require.NoError(w.t, w.service.Collect(w.t.Context()))
}

func (w *world) awaitLock() {
	assert.Eventually(w.t, func() bool {
		return w.count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	}, time.Minute, 10*time.Millisecond)
}

func (w *world) upload(state chunks.State) chunks.Key {
	w.t.Helper()
	text, _, err := w.client.Upload(w.t.Context(), state)
	require.NoError(w.t, err)
	key, err := chunks.ParseKey(text)
	require.NoError(w.t, err)
	return key
}

// download compares all of a state with what was uploaded.
func (w *world) download(client *chunks.Client, sandboxID string, key chunks.Key, state chunks.State) error {
	index, err := client.Index(w.t.Context(), sandboxID, key)
	if err != nil {
		return err
	}
	assert.Equal(w.t, state.Index, index)
	taken := make(chan chunks.Digest, len(state.Chunks))
	err = client.Download(w.t.Context(), sandboxID, state.Chunks, func(digest chunks.Digest, data []byte) error {
		assert.Equal(w.t, digest, chunks.Digest(sha256.Sum256(data)))
		taken <- digest
		return nil
	})
	if err == nil {
		assert.Len(w.t, taken, len(state.Chunks))
	}
	return err
}

func (w *world) has(digest chunks.Digest) bool {
	has, err := w.store.Has(w.t.Context(), chunks.Name(w.tenant, digest))
	require.NoError(w.t, err)
	return has
}

func (w *world) read(name string) []byte {
	object, err := w.store.Get(w.t.Context(), name)
	require.NoError(w.t, err)
	defer object.Close()
	contents, err := io.ReadAll(object)
	require.NoError(w.t, err)
	return contents
}
