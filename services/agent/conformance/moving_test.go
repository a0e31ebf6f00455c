package conformance

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func TestMoving(t *testing.T) {
	f := newFleet(t)
	run := func(t *testing.T, name string, runtime driver.Info, test func(*testing.T, driver.Info)) {
		t.Run(name, func(t *testing.T) {
			f.begin(t)
			test(t, runtime)
		})
	}
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		run(t, "a paused sandbox goes to another host and back", runtime, f.thereAndBack)
		run(t, "a snapshot starts on another host", runtime, f.aSnapshotStartsElsewhere)
		if affords(runtime) {
			run(t, "a volume goes along, with its open files", runtime, f.aVolumeMovesToo)
		}
	})
	// None of the rest depends on the runtime.
	runtime := anyRuntime(t)
	run(t, "damage never makes a sandbox", runtime, f.damageMakesNoSandbox)
	run(t, "a store that is down or a full disk harms nothing", runtime, f.outagesHarmNothing)
	run(t, "a resume or a delete wins over an upload", runtime, f.anUploadLoses)
	run(t, "only what is safe and idle is evicted", runtime, f.eviction)
	if savesMemory(runtime) {
		run(t, "a build stays while the fleet needs it", runtime, f.buildsStay)
	}
}

func upload(t *testing.T, request *agentv1.UploadRequest) *agentv1.UploadResponse {
	t.Helper()
	response, err := host.Upload(t.Context(), request)
	require.NoError(t, err)
	require.Nil(t, response.GetProblem())
	return response
}

func (b *box) pauseAndUpload(t *testing.T) (key string) {
	t.Helper()
	b.pause(t)
	return upload(t, &agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch}).GetStoredKey()
}

func (b *box) resumeRequest(key string) *agentv1.ResumeRequest {
	b.epoch++
	return &agentv1.ResumeRequest{SandboxId: b.id, Epoch: b.epoch, Spec: b.spec, StoredKey: key}
}

func (b *box) resumeFrom(t *testing.T, key string) {
	t.Helper()
	status, err := host.Resume(t.Context(), b.resumeRequest(key))
	requireState(t, agentv1.State_STATE_RUNNING, status, err)
}

// refuseResume also repeats the call.
func (b *box) refuseResume(t *testing.T, key string, code problem.Code, reason string) {
	t.Helper()
	request := b.resumeRequest(key)
	for range 2 {
		status, err := host.Resume(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, agentv1.State_STATE_PAUSED, status.GetState())
		require.Equal(t, string(code), status.GetProblem().GetCode(), status.GetProblem().GetDetail())
		require.Contains(t, status.GetProblem().GetDetail(), reason)
		require.Equal(t, key, status.GetStoredKey())
	}
	b.requireNothingRuns(t)
	require.Empty(t, b.images(t))
}

func (b *box) images(t *testing.T) []string {
	dirs, err := filepath.Glob(filepath.Join(b.dir(), "image-*"))
	require.NoError(t, err)
	return dirs
}

func (b *box) requireFile(t *testing.T, path, want string) {
	t.Helper()
	found, err := b.read(t.Context(), path)
	require.NoError(t, err)
	require.True(t, found == want, "%s holds %.40q", path, found)
}

func startStored(t *testing.T, spec *agentv1.Spec, snapshot, key string, diskOnly bool) (*box, *agentv1.Status) {
	b := newBox(t, spec)
	status, err := host.Start(t.Context(), &agentv1.StartRequest{SandboxId: b.id, Epoch: 1, Spec: spec, SnapshotId: snapshot, StoredKey: key, DiskOnly: diskOnly})
	assert.NoError(t, err)
	return b, status
}

func randomMiB(count int) string {
	data := make([]byte, count<<20)
	_, _ = rand.Read(data)
	return string(data)
}

func (f *fleet) thereAndBack(t *testing.T, runtime driver.Info) {
	ctx := t.Context()
	b := start(t, runtime, f.withTemplate, withOwnEnv)
	require.NoError(t, b.write(ctx, "/file", "from a"))
	// A rollback moves the generation on.
	status, err := b.tryRollback(t, b.snapshot(t))
	requireState(t, agentv1.State_STATE_RUNNING, status, err)
	collector := b.startJob(t, `while read word; do all=$all$word; echo $all; done`, withOpenStdin)
	hear := func(word, all string) {
		if savesMemory(runtime) {
			require.NoError(t, collector.input(ctx, word+"\n", false))
			collector.attach(t, nil, true).until(t, all)
		}
	}
	hear("one", "one")
	const spent = `{"version":1,"approvals":["used"]}`
	require.NoError(t, os.WriteFile(filepath.Join(b.dir(), "spent.json"), []byte(spent), 0o600))
	first := b.pauseAndUpload(t)
	if paused := host.Sandboxes()[b.id].Status; savesMemory(runtime) {
		assert.Equal(t, host.MemoryBuilds(runtime)[0], paused.GetMemoryBuild())
	} else {
		assert.Empty(t, paused.GetMemoryBuild())
	}
	before := b.record(t)

	f.on("b")
	b.resumeFrom(t, first)
	hear("two", "onetwo")
	b.requireFile(t, "/file", "from a")
	assert.Equal(t, "mine", b.run(t, "echo $OWN"))
	assert.Equal(t, []string{filepath.Join(b.dir(), "spent.json")}, filesWith(t, b.dir(), spent))
	if !savesMemory(runtime) {
		before.Generation++ // A start from the disk alone moves it on too.
	}
	assert.Equal(t, before.Generation, b.record(t).Generation)
	assert.Greater(t, b.record(t).Run, before.Run)
	require.NoError(t, b.write(ctx, "/file", "from b"))
	second, leftAt := b.pauseAndUpload(t), b.epoch

	// The first host still has the earlier state, which must not be taken for this one.
	f.on("a")
	b.resumeFrom(t, second)
	hear("three", "onetwothree")
	b.requireFile(t, "/file", "from b")
	require.NoError(t, host.Drop(b.id, leftAt))
	b.requireFile(t, "/file", "from b")

	f.on("b")
	require.NoError(t, host.Drop(b.id, b.epoch))
	require.NoDirExists(t, b.dir())
	_, err = host.Resume(ctx, &agentv1.ResumeRequest{SandboxId: b.id, Epoch: leftAt - 1, Spec: b.spec, StoredKey: first})
	requireProblem(t, problem.StaleEpoch, err)

	// The first host is given up for lost while it runs the sandbox, which goes on from the store, with its disk alone.
	request := b.resumeRequest(second)
	request.DiskOnly = true
	status, err = host.Resume(ctx, request)
	requireState(t, agentv1.State_STATE_RUNNING, status, err)
	b.requireFile(t, "/file", "from b")
	require.Error(t, collector.input(ctx, "gone\n", false))
	f.on("a")
	require.NoError(t, host.Drop(b.id, b.epoch))
	require.NoDirExists(t, b.dir())
	f.on("b")
	b.delete(t)
	b.requireGone(t) // This looks at the cgroups of both agents.
}

func (b *box) record(t *testing.T) (record struct{ Generation, Run int64 }) {
	encoded, err := os.ReadFile(filepath.Join(b.dir(), "record.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &record))
	require.NotZero(t, record.Generation)
	return record
}

func (f *fleet) aSnapshotStartsElsewhere(t *testing.T, runtime driver.Info) {
	const dataMiB = 32
	b, data := start(t, runtime, f.withTemplate), randomMiB(dataMiB)
	require.NoError(t, b.write(t.Context(), "/data", data))
	first := b.snapshot(t)
	whole := upload(t, &agentv1.UploadRequest{SnapshotId: first})
	again := upload(t, &agentv1.UploadRequest{SnapshotId: first})
	assert.Equal(t, whole.GetStoredKey(), again.GetStoredKey())
	assert.Zero(t, again.GetSentBytes())
	require.NoError(t, b.write(t.Context(), "/another", "yes"))
	second := b.snapshot(t)
	changes := upload(t, &agentv1.UploadRequest{SnapshotId: second})
	t.Logf("the first snapshot sent %d KiB, and the second %d", whole.GetSentBytes()>>10, changes.GetSentBytes()>>10)
	assert.Greater(t, whole.GetSentBytes(), uint64(dataMiB<<20))
	assert.Less(t, changes.GetSentBytes(), uint64(dataMiB<<20), "the file, which is in the disk and in the memory, is not sent again")
	b.delete(t)

	f.on("b")
	copies := make([]*box, 2)
	fetched := f.counted(func() {
		var starting sync.WaitGroup
		for at := range copies {
			starting.Go(func() {
				var status *agentv1.Status
				copies[at], status = startStored(t, b.spec, first, whole.GetStoredKey(), false)
				assert.Equal(t, agentv1.State_STATE_RUNNING, status.GetState(), status.GetProblem())
			})
		}
		starting.Wait()
	})
	for _, copied := range copies {
		copied.requireFile(t, "/data", data)
	}
	saved, err := image.Open(filepath.Join(host.config.DataDir, "snapshots", first))
	require.NoError(t, err)
	state, err := saved.Pack(t.Context(), nil)
	require.NoError(t, err)
	assert.LessOrEqual(t, fetched, len(state.Chunks)+1, "starts share one download")
	_, snapshots := host.AtHand()
	assert.Equal(t, []string{first}, snapshots)

	rolled := f.counted(func() {
		copies[0].epoch++
		status, err := host.Rollback(t.Context(), &agentv1.RollbackRequest{
			SandboxId: copies[0].id, Epoch: copies[0].epoch, SnapshotId: second, StoredKey: changes.GetStoredKey(),
		})
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
	})
	copies[0].requireFile(t, "/another", "yes")
	t.Logf("of %d chunks, the first snapshot needed %d, and the second %d", len(state.Chunks), fetched, rolled)
	assert.Less(t, rolled, len(state.Chunks)-dataMiB, "what the host has is not downloaded")

	start(t, runtime, f.withTemplate)
	templates, _ := host.AtHand()
	assert.Equal(t, []string{f.template}, templates)
}

// chunkOf returns the object with a part of a snapshot's files that begin with prefix, which no other file has.
func (f *fleet) chunkOf(t *testing.T, dir, prefix string) string {
	saved, err := image.Open(dir)
	require.NoError(t, err)
	var wanted, others []string
	for name, file := range saved.Files {
		for _, chunk := range file.Chunks { // A disk's first differs from its template's.
			if strings.HasPrefix(name, prefix) {
				wanted = append(wanted, chunk.SHA256)
			} else {
				others = append(others, chunk.SHA256)
			}
		}
	}
	wanted = slices.DeleteFunc(wanted, func(sum string) bool { return slices.Contains(others, sum) })
	digest, _ := chunks.ParseDigest(wanted[0])
	return filepath.Join(string(f.store), chunks.Name(f.tenant, digest))
}

func (f *fleet) damageMakesNoSandbox(t *testing.T, runtime driver.Info) {
	b := start(t, runtime, f.withTemplate)
	require.NoError(t, b.write(t.Context(), "/file", "saved"))
	key := b.pauseAndUpload(t)
	snapshot := b.snapshot(t)
	snapshotKey := upload(t, &agentv1.UploadRequest{SnapshotId: snapshot}).GetStoredKey()
	dir := filepath.Join(host.config.DataDir, "snapshots", snapshot)
	disk := f.chunkOf(t, dir, "disk")

	f.on("b")
	require.NoError(t, os.Rename(disk, disk+".aside"))
	b.refuseResume(t, key, problem.SnapshotDamaged, "missing")
	require.NoError(t, os.WriteFile(disk, []byte("rot"), 0o600))
	b.refuseResume(t, key, problem.SnapshotDamaged, "checksum")
	_, status := startStored(t, b.spec, snapshot, snapshotKey, false)
	require.Equal(t, string(problem.SnapshotDamaged), status.GetProblem().GetCode())
	left, err := os.ReadDir(filepath.Join(host.config.DataDir, "snapshots"))
	require.NoError(t, err)
	assert.Empty(t, left)
	require.NoError(t, os.Rename(disk+".aside", disk))

	if savesMemory(runtime) {
		memory := f.chunkOf(t, dir, image.MemoryPrefix)
		require.NoError(t, os.Rename(memory, memory+".aside"))
		b.refuseResume(t, key, problem.SnapshotDamaged, `"memory": false`)
		booted, _ := startStored(t, b.spec, snapshot, snapshotKey, true)
		booted.requireFile(t, "/file", "saved")
		require.NoError(t, os.Rename(memory+".aside", memory))
	}

	// The host's own copy, which the sandbox and the snapshot share, is mended from the store.
	f.on("a")
	flipByte(t, largestFile(t, filepath.Join(dir, "disk*")))
	copied, _ := startStored(t, b.spec, snapshot, snapshotKey, false)
	copied.requireFile(t, "/file", "saved")
	b.resumeFrom(t, key)
	b.requireFile(t, "/file", "saved")
}

func (f *fleet) outagesHarmNothing(t *testing.T, runtime driver.Info) {
	b, data := start(t, runtime, f.withTemplate), randomMiB(8)
	require.NoError(t, b.write(t.Context(), "/data", data))
	b.pause(t)
	f.set(func() { f.down = true })
	response, err := host.Upload(t.Context(), &agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch})
	require.NoError(t, err)
	require.Equal(t, string(problem.Unavailable), response.GetProblem().GetCode())
	require.Empty(t, response.GetStoredKey())
	// What a host has needs no store, even once the template's layers have left its cache.
	restartHost(t, func() { require.NoError(t, os.RemoveAll(filepath.Join(host.config.DataDir, "layers"))) })
	b.resume(t)
	f.set(func() { f.down = false })
	key := b.pauseAndUpload(t)

	f.on("b")
	f.set(func() { f.down = true })
	b.refuseResume(t, key, problem.Unavailable, "object store")
	f.set(func() { f.down = false })
	func() {
		defer fillDisk(t, 4)()
		b.refuseResume(t, key, problem.NoCapacity, "disk is too full")
	}()

	// The bare record outlasts the agent, and is enough to fork from.
	restartHost(t, func() {})
	request := b.resumeRequest(key)
	request.StayPaused = true
	status, err := host.Resume(t.Context(), request)
	requireState(t, agentv1.State_STATE_PAUSED, status, err)
	require.Empty(t, b.images(t))
	b.fork(t, 1)[0].requireFile(t, "/data", data)
	b.resumeFrom(t, key)
	b.requireFile(t, "/data", data)
}

func (f *fleet) anUploadLoses(t *testing.T, runtime driver.Info) {
	b := start(t, runtime, f.withTemplate)
	require.NoError(t, b.write(t.Context(), "/file", "kept"))
	snapshot := b.snapshot(t)
	b.pause(t)
	loses := func(request *agentv1.UploadRequest, meanwhile func()) {
		t.Helper()
		reached, proceed := make(chan struct{}), make(chan struct{})
		f.beforeSending = sync.OnceFunc(func() { close(reached); <-proceed })
		var uploading sync.WaitGroup
		defer func() { close(proceed); uploading.Wait(); f.beforeSending = nil }()
		uploading.Go(func() {
			response, err := host.Upload(t.Context(), request)
			assert.NoError(t, err)
			assert.Equal(t, string(problem.WrongState), response.GetProblem().GetCode())
			assert.Empty(t, response.GetStoredKey())
		})
		<-reached
		meanwhile()
	}
	// By the time that the upload goes on, the sandbox is paused again, as something else.
	loses(&agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch}, func() {
		b.resume(t)
		b.requireFile(t, "/file", "kept")
		b.pause(t)
	})
	assert.Empty(t, host.Sandboxes()[b.id].Status.GetStoredKey())
	loses(&agentv1.UploadRequest{SnapshotId: snapshot}, func() { deleteSnapshot(t, snapshot) })
	loses(&agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch}, func() { b.delete(t) })
	b.requireGone(t)
	left, err := os.ReadDir(filepath.Join(host.config.DataDir, "snapshots"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func (f *fleet) eviction(t *testing.T, runtime driver.Info) {
	b := start(t, runtime, f.withTemplate)
	require.NoError(t, b.write(t.Context(), "/file", "kept"))
	key := b.pauseAndUpload(t)
	keys := map[string]string{}
	uploaded := func() string {
		id := b.snapshot(t)
		keys[id] = upload(t, &agentv1.UploadRequest{SnapshotId: id}).GetStoredKey()
		return id
	}
	local, unrecorded, older, newer, recent := b.snapshot(t), uploaded(), uploaded(), uploaded(), uploaded()
	dirOf := func(id string) string { return filepath.Join(host.config.DataDir, "snapshots", id) }
	trim := func(idle ...string) []string {
		for at, dir := range idle {
			require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(time.Duration(at-100)*time.Hour)))
		}
		require.NoError(t, host.TrimCache(t.Context()))
		left, err := host.Snapshots()
		require.NoError(t, err)
		return left
	}
	// A trim passes over a sandbox that something holds, as the recovery after a restart briefly does.
	evictSandbox := func() {
		for deadline := time.Now().Add(patience); len(b.images(t)) > 0; time.Sleep(10 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "the sandbox's image is never evicted")
			trim()
		}
	}
	f.set(func() { f.kept = []string{key, keys[older], keys[newer], keys[recent]} })

	// The cache has room for three and a half of the four that are safe.
	sizeMiB := float64(host.Sandboxes()[b.id].Status.GetStoredBytes()) / (1 << 20)
	restartHost(t, func() { host.config.CacheMiB = int64(3.5 * sizeMiB * 4 / 3) })
	assert.ElementsMatch(t, []string{local, unrecorded, newer, recent}, trim(dirOf(local), dirOf(unrecorded), dirOf(older), dirOf(newer), b.images(t)[0]))
	restartHost(t, func() { host.config.CacheMiB = 1 })
	evictSandbox()
	assert.ElementsMatch(t, []string{local, unrecorded, recent}, trim())
	assert.Equal(t, key, upload(t, &agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch}).GetStoredKey())

	// A restored database does not know the key, so the sandbox is fetched and uploaded anew.
	f.set(func() { f.kept = f.kept[1:] })
	key = upload(t, &agentv1.UploadRequest{SandboxId: b.id, Epoch: b.epoch}).GetStoredKey()
	require.Len(t, b.images(t), 1)
	f.set(func() { f.kept = append(f.kept, key) })
	trim(b.images(t)[0])
	evictSandbox()

	b.resume(t)
	b.requireFile(t, "/file", "kept")
	copied, _ := startStored(t, b.spec, older, keys[older], false)
	copied.requireFile(t, "/file", "kept")

	// A fetched copy goes once its snapshot has been deleted, which nobody tells this host.
	f.set(func() { f.kept = nil })
	assert.ElementsMatch(t, []string{local, unrecorded, recent}, trim(dirOf(older), dirOf(recent)))
	copied.requireFile(t, "/file", "kept")
}

func (f *fleet) buildsStay(t *testing.T, runtime driver.Info) {
	old := runtime.Runtime + "-" + ids.New()
	dir := filepath.Join(host.config.DataDir, "builds", old)
	require.NoError(t, os.Mkdir(dir, 0o700))
	offered := host.MemoryBuilds(runtime)
	require.Len(t, offered, 2)
	require.Contains(t, offered[1], old)
	for _, fleet := range []func(){func() { f.down = true }, func() { f.down, f.builds = false, offered }} {
		restartHost(t, func() { f.set(fleet) })
		require.DirExists(t, dir)
	}
	restartHost(t, func() { f.set(func() { f.builds = nil }) })
	require.Equal(t, offered[:1], host.MemoryBuilds(runtime))
}
