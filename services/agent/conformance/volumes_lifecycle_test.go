package conformance

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// scribe lives in a folder of the volume, and appends each line of its input to a file that it keeps open. It needs
// nothing but a shell.
type scribe struct {
	*box
	process *job
}

func (b *box) startScribe(t *testing.T) scribe {
	if !savesMemory(runtimeInfo(t, b.spec.GetRuntime())) {
		return scribe{box: b}
	}
	return scribe{b, new(b.startJob(t, `cd /data/home; exec 3>>log; while read word; do echo $word >&3 && : >last; echo "$word:$?"; done`, withOpenStdin))}
}

// in returns the scribe's copy in a copy of its sandbox.
func (s scribe) in(b *box) scribe {
	if s.box = b; s.process != nil {
		copied := *s.process
		copied.box, s.process = b, &copied
	}
	return s
}

func (s scribe) note(t *testing.T, word string) {
	t.Helper()
	if s.process == nil {
		s.run(t, "echo "+word+" >>/data/home/log")
		return
	}
	s.requireAnswer(t, word, "0")
}

func (s scribe) requireAnswer(t *testing.T, word, status string) {
	t.Helper()
	require.NoError(t, s.process.input(t.Context(), word+"\n", false))
	s.process.attach(t, nil, true).until(t, word+":"+status)
}

func (v testVolume) requireLog(t *testing.T, words ...string) {
	t.Helper()
	require.Equal(t, words, strings.Fields(v.read(t, "home/log")))
}

func TestAVolumeOutlastsEveryChange(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		v := newVolume(t, 8, 100)
		v.write(t, "home/log", "")
		b := start(t, runtime, v.at("/data", false))
		parent := b.startScribe(t)
		parent.note(t, "first")
		snapshot := b.snapshot(t)
		parent.note(t, "snapshotted")

		child := parent.in(b.fork(t, 1)[0])
		child.note(t, "child")
		parent.note(t, "parent")
		child.delete(t)

		status, err := b.tryRollback(t, snapshot)
		requireState(t, agentv1.State_STATE_RUNNING, status, err)
		parent.note(t, "rolled-back")
		written := []string{"first", "snapshotted", "child", "parent", "rolled-back"}
		v.requireLog(t, written...)

		other := newVolume(t, 1, 10)
		stranger := parent.in(restore(t, newSpec(runtime, other.at("/data", false)), snapshot, false))
		if stranger.process != nil {
			stranger.requireAnswer(t, "stolen", "1")
		}
		require.Equal(t, "/data/own", stranger.run(t, ": >/data/own; echo /data/*"))
		stranger.delete(t)
		if affords(runtime) {
			bare := restore(t, newSpec(runtime), snapshot, false)
			require.Equal(t, "/data/own", bare.run(t, "! grep /data /proc/mounts && sudo touch /data/own && echo /data/*"))
			bare.delete(t)

			request := &agentv1.TransactRequest{Exec: execRequest("echo undone >>/data/home/log"), DryRun: true}
			undone, err := b.transactions.Transact(t.Context(), request)
			require.NoError(t, err)
			require.True(t, undone.GetRolledBack())
			require.Empty(t, undone.GetExec().GetChanges())
			parent.note(t, "transacted")
			written = append(written, "undone", "transacted")
		}
		v.requireLog(t, written...)
	})
}

// A writer that never rests is in the middle of a request at some of these changes.
func TestABusyWriterLosesAndRepeatsNothing(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if !affords(runtime) {
			return
		}
		v := newVolume(t, 8, 100)
		v.write(t, "count", "")
		b := start(t, runtime, v.at("/data", false))
		writer := b.startJob(t, `set -e -C; cd /data; echo kept >gone; exec 3<gone; rm gone
			until [ -e stop ]; do echo $((++n)) >>count; done; cat <&3`)
		progress := func() {
			before := len(v.read(t, "count"))
			require.Eventually(t, func() bool { return len(v.read(t, "count")) > before }, patience, 10*time.Millisecond)
		}
		progress()
		restartHost(t, func() {})
		progress()
		b.snapshot(t)
		progress()
		if savesMemory(runtime) {
			b.pause(t)
			require.False(t, v.open(t).GetMounted())
			b.resume(t)
			progress()
		}
		v.write(t, "stop", "")
		writer.attach(t, nil, true).until(t, "kept")
		require.Zero(t, writer.awaitExit(t).GetCode())
		for i, line := range strings.Fields(v.read(t, "count")) {
			require.Equal(t, strconv.Itoa(i+1), line)
		}
	})
}

func (f *fleet) aVolumeMovesToo(t *testing.T, runtime driver.Info) {
	v := newVolume(t, 8, 100)
	v.write(t, "home/log", "")
	b := start(t, runtime, f.withTemplate, v.at("/data", false))
	writer := b.startScribe(t)
	writer.note(t, "here")
	release := &agentv1.SaveVolumeRequest{VolumeId: v.VolumeId, Epoch: v.Epoch, Release: true}
	_, err := host.Volumes().SaveVolume(t.Context(), release)
	requireProblem(t, problem.WrongState, err)

	key := b.pauseAndUpload(t)
	saved, err := host.Volumes().SaveVolume(t.Context(), release)
	require.NoError(t, err)
	f.on("b")
	v.Epoch, v.StoredKey = 2, saved.GetStoredKey()
	v.open(t)
	b.resumeFrom(t, key)
	writer.note(t, "there")
	v.requireLog(t, "here", "there")
}

func TestNoUploadIsCopiedHalfDone(t *testing.T) {
	runtime := anyRuntime(t)
	v := newVolume(t, 8, 100)
	v.write(t, "in/other", "")
	b := start(t, runtime, v.at("/data", false))
	contents := randomMiB(2)
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "unpacked", Size: int64(len(contents)), Mode: 0o644}))
	_, err := io.WriteString(writer, contents)
	require.NoError(t, errors.Join(err, writer.Close()))

	for _, upload := range []struct{ route, path, body, result string }{
		{guestlink.FilePath, "/data/in/plain", contents, "in/plain"},
		{guestlink.ArchivePath, "/data/in", archive.String(), "in/unpacked"},
	} {
		body, feed := io.Pipe()
		done := make(chan error, 1)
		go func() { done <- b.put(t.Context(), upload.route, body, "path", upload.path) }()
		_, err := io.WriteString(feed, upload.body[:3<<19])
		require.NoError(t, err)
		b.waitUntil(t, "ls /data/in/.glovebox-upload-* && [ ! -e /data/"+upload.result+" ]")
		if _, response := b.trySnapshot(t); savesMemory(runtime) {
			require.Equal(t, string(problem.SandboxBusy), response.GetProblem().GetCode())
		} else {
			require.Nil(t, response.GetProblem())
		}
		_, err = io.WriteString(feed, upload.body[3<<19:])
		require.NoError(t, errors.Join(err, feed.Close(), <-done))
		require.True(t, v.read(t, upload.result) == contents)
	}
	b.snapshot(t)
	require.NoError(t, b.write(t.Context(), "/data/in/later", ""))
}
