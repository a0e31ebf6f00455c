package objects_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/internal/testenv"
	"github.com/glovebox/glovebox/services/internal/tests3"
)

// TestWithS3 has subtests, since the service is slow to start.
func TestWithS3(t *testing.T) {
	server := tests3.Start(t)
	store, err := server.Config.Open()
	require.NoError(t, err)
	pool := testenv.Postgres(t)
	run := func(name string, test func(*testing.T, *world)) {
		t.Run(name, func(t *testing.T) { test(t, newWorld(t, pool, store)) })
	}
	run("only missing chunks are sent, compressed", testOnlyMissingChunksAreSent)
	run("a host reaches only the tenants that it serves", testAHostReachesOnlyItsTenants)
	run("damage is told, and mended by the next upload", testDamage)
	run("what nothing holds is collected", testCollection)
	run("a chunk that an upload skipped stays", testSkippedChunksStay)
	run("a removal that arrives late takes nothing that is in use", testALateRemoval)
	run("an old database trusts no chunk", testAnOldDatabase)
	run("templates need no shared folder", testTemplates)
	run("old builds are listed while they are needed", testMemoryBuilds)
	run("a store that is down gives a clear error", func(t *testing.T, w *world) {
		state := w.state(w.sandbox, noise(1))
		key := w.upload(state)
		require.NoError(t, w.service.Check(t.Context()))
		server.Kill()
		_, _, err := w.client.Upload(t.Context(), w.state(w.sandbox, noise(2)))
		requireCode(t, problem.Unavailable, err)
		_, err = w.client.Index(t.Context(), w.sandbox, key)
		requireCode(t, problem.Unavailable, err)
		requireCode(t, problem.Unavailable, w.service.Check(t.Context()))
	})
}

func testOnlyMissingChunksAreSent(t *testing.T, w *world) {
	text := bytes.Repeat([]byte("text"), chunks.MaxBytes/4)
	first := w.state(w.sandbox, noise(1), noise(2), text)
	key, sent, err := w.client.Upload(t.Context(), first)
	require.NoError(t, err)
	assert.InDelta(t, 2*noiseBytes, sent, 2000)

	again, sent, err := w.client.Upload(t.Context(), first)
	require.NoError(t, err)
	assert.Equal(t, key, again)
	assert.Zero(t, sent)

	second := w.state(w.addSnapshot(), noise(1), noise(2), noise(3), text)
	key, sent, err = w.client.Upload(t.Context(), second)
	require.NoError(t, err)
	assert.InDelta(t, noiseBytes, sent, 2000)

	other := w.addHost()
	parsed, err := chunks.ParseKey(key)
	require.NoError(t, err)
	require.NoError(t, w.download(w.clientOf(other), w.addSandbox(w.tenant, other), parsed, second))

	_, sent, err = w.client.Upload(t.Context(), w.state(w.addSandbox(w.addTenant(), w.host), noise(1)))
	require.NoError(t, err)
	assert.InDelta(t, noiseBytes, sent, 2000, "tenants share no chunk")
}

func testAHostReachesOnlyItsTenants(t *testing.T, w *world) {
	ctx, state := t.Context(), w.state(w.sandbox, noise(1))
	key := w.upload(state)
	stranger := w.addHost()
	theirs, rpc, client := w.addSandbox(w.addTenant(), stranger), w.rpcOf(stranger), w.clientOf(stranger)
	chunk := state.Chunks[0][:]

	requireCode(t, problem.Forbidden, w.download(client, w.sandbox, key, state))
	requireCode(t, problem.SnapshotDamaged, w.download(client, theirs, key, state)) // Its own tenant has no such chunks.
	_, _, err := client.Upload(ctx, state)
	requireCode(t, problem.Forbidden, err)
	_, err = rpc.SignUploads(ctx, &pb.SignUploadsRequest{StoredKey: key.String(), Chunks: [][]byte{chunk}})
	requireCode(t, problem.Forbidden, err)
	renamed := key
	renamed.OwnerID = theirs
	_, err = rpc.SignUploads(ctx, &pb.SignUploadsRequest{StoredKey: renamed.String(), Chunks: [][]byte{chunk}})
	require.Error(t, err)
	_, err = rpc.ReportDamage(ctx, &pb.ReportDamageRequest{SandboxId: w.sandbox, Chunk: chunk})
	requireCode(t, problem.Forbidden, err)

	// Even the tenant's own host cannot have a sound chunk removed, write over one, or write one that nothing counts.
	own := w.rpcOf(w.host)
	_, err = own.ReportDamage(ctx, &pb.ReportDamageRequest{SandboxId: w.sandbox, Chunk: chunk})
	require.NoError(t, err)
	links, err := own.SignUploads(ctx, &pb.SignUploadsRequest{StoredKey: key.String(), Chunks: [][]byte{chunk}})
	require.NoError(t, err)
	assert.Empty(t, links.GetLinks())
	for _, bad := range [][]byte{make([]byte, sha256.Size), []byte("../short")} {
		_, err = own.SignUploads(ctx, &pb.SignUploadsRequest{StoredKey: key.String(), Chunks: [][]byte{bad}})
		requireCode(t, problem.InvalidRequest, err)
	}
	require.NoError(t, w.download(w.client, w.sandbox, key, state))

	w.sql(`UPDATE hosts SET lost_at = now() WHERE id = $1`, w.host)
	requireCode(t, problem.Forbidden, w.download(w.client, w.sandbox, key, state))
	w.sql(`UPDATE hosts SET lost_at = NULL WHERE id = $1`, w.host)
	w.end(w.sandbox)
	requireCode(t, problem.Forbidden, w.download(w.client, w.sandbox, key, state))
}

func testDamage(t *testing.T, w *world) {
	ctx, state := t.Context(), w.state(w.sandbox, noise(1), noise(2))
	key := w.upload(state)
	name := chunks.Name(w.tenant, state.Chunks[0])
	other := w.read(chunks.Name(w.tenant, state.Chunks[1]))
	for _, contents := range [][]byte{nil, {}, []byte("rot"), w.read(name)[:1000], other} {
		fault := "checksum"
		if contents == nil {
			fault = "missing"
			require.NoError(t, w.store.Delete(ctx, name))
		} else {
			require.NoError(t, w.store.Put(ctx, name, bytes.NewReader(contents), int64(len(contents))))
		}
		err := w.download(w.client, w.sandbox, key, state)
		requireCode(t, problem.SnapshotDamaged, err)
		require.ErrorContains(t, err, fault)

		w.upload(w.state(w.addSnapshot(), noise(1)))
		require.NoError(t, w.download(w.client, w.sandbox, key, state))
	}

	rotten := w.state(w.sandbox, noise(3))
	rotten.Read = func(chunks.Digest) ([]byte, error) { return noise(4), nil }
	_, _, err := w.client.Upload(ctx, rotten)
	requireCode(t, problem.SnapshotDamaged, err)
	assert.False(t, w.has(rotten.Chunks[0]))
}

func testCollection(t *testing.T, w *world) {
	snapshot := w.addSnapshot()
	paused, saved, abandoned := w.state(w.sandbox, noise(1), noise(2)), w.state(snapshot, noise(2), noise(3)), w.state(w.sandbox, noise(4))
	pausedKey, savedKey, abandonedKey := w.upload(paused), w.upload(saved), w.upload(abandoned)
	w.sql(`UPDATE sandboxes SET stored_key = $2 WHERE id = $1`, w.sandbox, pausedKey.String())
	w.sql(`UPDATE snapshots SET stored_key = $2 WHERE id = $1`, snapshot, savedKey.String())
	left := func() (has []bool) {
		for _, digest := range []chunks.Digest{paused.Chunks[0], paused.Chunks[1], saved.Chunks[1], abandoned.Chunks[0], abandonedKey.Index} {
			has = append(has, w.has(digest))
		}
		return has
	}
	kept, err := w.client.Kept(t.Context(), []string{pausedKey.String(), savedKey.String(), abandonedKey.String()})
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{pausedKey.String(): true, savedKey.String(): true}, kept)

	require.NoError(t, w.service.Collect(t.Context()))
	w.collectLater()
	assert.Equal(t, []bool{true, true, true, true, true}, left(), "a state has a grace period, and then its chunks have")
	w.collectLater()
	assert.Equal(t, []bool{true, true, true, false, false}, left())

	w.sql(`UPDATE snapshots SET state = 'deleted' WHERE id = $1`, snapshot)
	w.collectLater()
	w.collectLater()
	assert.Equal(t, []bool{true, true, false, false, false}, left())
	require.NoError(t, w.download(w.client, w.sandbox, pausedKey, paused))

	w.eraseTenant()
	w.collectLater()
	w.collectLater()
	assert.NotContains(t, append(left(), w.has(pausedKey.Index), w.has(savedKey.Index)), true)
	assert.Zero(t, w.count(`SELECT count(*) FROM stored_chunks WHERE tenant_id = $1`, w.tenant))
}

// slowDeletes lets a test act while a chunk is being removed.
type slowDeletes struct {
	objectstore.Store
	meanwhile func()
}

func (s slowDeletes) Delete(ctx context.Context, name string) error {
	s.meanwhile()
	return s.Store.Delete(ctx, name)
}

func testSkippedChunksStay(t *testing.T, w *world) {
	w.upload(w.state(w.sandbox, noise(1)))
	w.collectLater()

	// The chunk has long been unused, and the collector runs in the middle of an upload that has it.
	w.sql(`UPDATE stored_chunks SET released_at = now() - interval '1 day' WHERE tenant_id = $1`, w.tenant)
	state := w.state(w.sandbox, noise(1), noise(2))
	read, reads := state.Read, atomic.Int32{}
	state.Read = func(digest chunks.Digest) ([]byte, error) {
		reads.Add(1)
		assert.NoError(t, w.service.Collect(t.Context()))
		return read(digest)
	}
	require.NoError(t, w.download(w.client, w.sandbox, w.upload(state), state))
	assert.EqualValues(t, 1, reads.Load())

	// Now the collector comes first: the upload waits for it, and sends the chunk again.
	w.collectLater()
	w.passTime()
	state = w.state(w.sandbox, noise(1))
	var uploading sync.WaitGroup
	var key string
	collector := w.service
	collector.Store = slowDeletes{w.store, sync.OnceFunc(func() {
		uploading.Go(func() {
			var err error
			key, _, err = w.client.Upload(t.Context(), state)
			assert.NoError(t, err)
		})
		w.awaitLock()
	})}
	require.NoError(t, collector.Collect(t.Context()))
	uploading.Wait()
	parsed, err := chunks.ParseKey(key)
	require.NoError(t, err)
	require.NoError(t, w.download(w.client, w.sandbox, parsed, state))

	// An upload that stood still until its chunks were let go of cannot end well.
	w.collectLater()
	_, err = w.rpcOf(w.host).SignUploads(t.Context(), &pb.SignUploadsRequest{StoredKey: key, Chunks: [][]byte{state.Chunks[0][:]}})
	requireCode(t, problem.Unavailable, err)
}

// unansweredDeletes are still on their way when their caller gives up.
type unansweredDeletes struct{ objectstore.Store }

func (unansweredDeletes) Delete(context.Context, string) error { return context.DeadlineExceeded }

func testALateRemoval(t *testing.T, w *world) {
	w.upload(w.state(w.sandbox, noise(1)))
	w.collectLater()
	w.passTime()
	collector := w.service
	collector.Store = unansweredDeletes{w.store}
	require.Error(t, collector.Collect(t.Context()))

	state := w.state(w.sandbox, noise(1))
	_, _, err := w.client.Upload(t.Context(), state)
	requireCode(t, problem.Unavailable, err)
	require.NoError(t, w.store.Delete(t.Context(), chunks.Name(w.tenant, state.Chunks[0])))
	w.passTime()
	require.NoError(t, w.download(w.client, w.sandbox, w.upload(state), state))
}

func testAnOldDatabase(t *testing.T, w *world) {
	w.upload(w.state(w.sandbox, noise(1)))
	w.passTime()
	state := w.state(w.addSnapshot(), noise(1))
	require.NoError(t, w.store.Delete(t.Context(), chunks.Name(w.tenant, state.Chunks[0])))
	require.NoError(t, w.download(w.client, w.sandbox, w.upload(state), state))
}

func testTemplates(t *testing.T, w *world) {
	ctx := t.Context()
	gateway := imagestore.Store{}.Behind(w.store, t.TempDir())
	contents := strings.Repeat("a layer ", 1<<17)
	layer, err := gateway.Put(ctx, strings.NewReader(contents))
	require.NoError(t, err)
	image, err := gateway.PutImage(ctx, []imagestore.Blob{layer}, v1.Config{User: "someone"})
	require.NoError(t, err)
	require.NoError(t, templates.Install(ctx, w.pool, imagestore.Store{}.Behind(w.store, t.TempDir()), "shipped", image.Digest))
	assert.Less(t, len(w.read(imagestore.ObjectName(layer.Digest.String()))), len(contents)/100)

	onHost := func() imagestore.Store { return imagestore.Store{Dir: t.TempDir(), Source: w.client} }
	readable := func() {
		t.Helper()
		store := onHost()
		found, err := store.Image(image.Digest)
		require.NoError(t, err)
		assert.Equal(t, "someone", found.Config.User)
		require.NoError(t, store.Read(found.Layers[0].Digest, func(blob io.Reader) error {
			data, err := io.ReadAll(blob)
			assert.True(t, string(data) == contents)
			return err
		}))
	}
	refused := func() {
		t.Helper()
		_, err := onHost().Open(layer.Digest)
		requireCode(t, problem.Forbidden, err)
		has, err := onHost().Has(layer.Digest)
		require.NoError(t, err)
		assert.True(t, has)
	}
	refused()
	w.sql(`INSERT INTO pools (id, template, minimum) VALUES ('pool', 'shipped', 1)`)
	readable()
	w.sql(`DELETE FROM pools`)
	w.sql(`UPDATE sandboxes SET template_digest = $2 WHERE id = $1`, w.sandbox, image.Digest)
	readable()
	link, err := w.rpcOf(w.host).SignBlob(ctx, &pb.SignBlobRequest{Digest: layer.Digest.String()})
	require.NoError(t, err)
	require.ErrorContains(t, objectstore.Guest{}.Put(ctx, objectstore.Link{URL: link.GetUrl()}, []byte("other")), "403")
	w.end(w.sandbox)
	refused()

	w.sql(`DELETE FROM templates`)
	require.NoError(t, templates.Reclaim(ctx, w.pool, gateway, 0))
	_, err = gateway.Open(layer.Digest)
	require.ErrorIs(t, err, fs.ErrNotExist)
	has, err := onHost().Has(layer.Digest)
	require.NoError(t, err)
	assert.False(t, has)
}

func testMemoryBuilds(t *testing.T, w *world) {
	for host, builds := range map[string][]string{w.host: {"own"}, w.addHost(): {"booted", "spare"}} {
		w.sql(`INSERT INTO host_runtimes (host_id, runtime, isolation, capabilities, min_memory_mib, memory_builds)
			VALUES ($1, 'gvisor', '', '{}', 0, $2)`, host, builds)
	}
	w.sql(`UPDATE sandboxes SET memory_build = 'paused' WHERE id = $1`, w.sandbox)
	w.sql(`UPDATE snapshots SET memory_build = 'saved' WHERE id = $1`, w.addSnapshot())
	w.sql(`UPDATE snapshots SET memory_build = 'deleted', state = 'deleted' WHERE id = $1`, w.addSnapshot())
	builds, err := w.client.MemoryBuilds(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"booted", "paused", "saved"}, builds)
}

const noiseBytes = 64 << 10

// noise does not compress.
func noise(seed byte) []byte {
	data := make([]byte, noiseBytes)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func requireCode(t *testing.T, code problem.Code, err error) {
	t.Helper()
	require.True(t, problem.Is(err, code), "want %s, got %v", code, err)
}

func (w *world) state(ownerID string, contents ...[]byte) chunks.State {
	byDigest := map[chunks.Digest][]byte{}
	state := chunks.State{OwnerID: ownerID, Index: fmt.Append(nil, "index ", ids.New()), Read: func(digest chunks.Digest) ([]byte, error) {
		return byDigest[digest], nil
	}}
	for _, data := range contents {
		byDigest[sha256.Sum256(data)] = data
		state.Chunks = append(state.Chunks, sha256.Sum256(data))
	}
	return state
}
