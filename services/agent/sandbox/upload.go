package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

var (
	errNoStore      = problem.New(problem.Unsatisfiable, "the host has no object store")
	errNotPaused    = problem.New(problem.WrongState, "the sandbox is no longer paused as it was")
	errSnapshotGone = problem.New(problem.WrongState, "the snapshot is no longer on its host")
)

// upload is one image on its way to the store.
type upload struct {
	ownerID    string
	epoch      uint64
	dir        string
	belongings json.RawMessage
	// overtaken returns why the image is no longer wanted in the store, if it is not.
	overtaken func() error
}

// Upload implements agentv1.HostServiceHandler.
func (m *Manager) Upload(ctx context.Context, request *agentv1.UploadRequest) (*agentv1.UploadResponse, error) {
	id := request.GetSandboxId() + request.GetSnapshotId()
	if !ids.Valid(id) || request.GetSandboxId() != "" && request.GetSnapshotId() != "" {
		return nil, problem.New(problem.InvalidRequest, "an upload needs the id of either a sandbox or a snapshot")
	}
	return m.uploads.do(ctx, fmt.Sprint(id, "/", request.GetEpoch()), func() (*agentv1.UploadResponse, error) {
		ctx, cancel := context.WithTimeout(telemetry.Continue(m.life, ctx), changeTimeout)
		defer cancel()
		response := &agentv1.UploadResponse{}
		var err error
		switch {
		case m.config.Store == nil:
			err = errNoStore
		case request.GetSnapshotId() != "":
			response.StoredKey, response.SentBytes, err = m.uploadSnapshot(ctx, id)
		default:
			response.StoredKey, response.SentBytes, err = m.uploadSandbox(ctx, id, request.GetEpoch())
		}
		switch {
		case m.life.Err() != nil:
			return nil, errClosed
		case err != nil && ctx.Err() != nil:
			err = problem.New(problem.Unavailable, "the upload ran out of time, and goes on at the next try")
		case problem.Is(err, problem.Unavailable):
			slog.WarnContext(ctx, "cannot upload a saved state", "owner", id, "error", err)
		}
		if err != nil {
			response.StoredKey, response.Problem = "", wireProblem(explain(ctx, "upload the saved state", err, "owner", id))
		}
		return response, nil
	}, keepNothing)
}

func keepNothing(error) time.Duration { return 0 }

// fetchBack is for a sandbox that is only in the store, under a key that a restored database does not know. Its chunks
// are not safe from collection until it has been uploaded again.
func (s *sandbox) fetchBack(ctx context.Context, storedKey string) (record, error) {
	if err := s.acquire(aChange); err != nil {
		return record{}, err
	}
	defer s.release()
	defer s.tidy()
	if current := s.current(); current.State != paused || current.StoredKey != storedKey {
		return record{}, errNotPaused
	}
	ctx, cancel := s.work(ctx)
	defer cancel()
	_, err := s.pausedImage(ctx, false)
	return s.current(), err
}

// uploadSandbox does not hold the sandbox while it sends, so nothing waits for that.
func (m *Manager) uploadSandbox(ctx context.Context, id string, epoch uint64) (key string, sent uint64, err error) {
	s, err := m.find(id)
	if err != nil {
		return "", 0, err
	}
	before := s.current()
	if before.State != paused || before.Epoch > epoch {
		return "", 0, errNotPaused
	}
	if before.Image == "" {
		kept, err := m.config.Store.Kept(ctx, []string{before.StoredKey})
		if err != nil || kept[before.StoredKey] {
			return before.StoredKey, 0, err
		}
		if before, err = s.fetchBack(ctx, before.StoredKey); err != nil {
			return "", 0, err
		}
	}
	unchanged := func(r record) bool { return r.State == paused && r.Image == before.Image }
	job := upload{ownerID: id, epoch: epoch, dir: s.imageDir(before.Image), overtaken: func() error {
		if !unchanged(s.current()) {
			return errNotPaused
		}
		return s.ended()
	}}
	if job.belongings, err = s.belongings(); err != nil {
		return "", 0, err
	}
	if key, sent, err = m.send(ctx, job); err != nil {
		return "", sent, err
	}
	s.note(func(r *record) {
		if unchanged(*r) {
			r.StoredKey, r.Epoch = key, max(r.Epoch, epoch) // A state that is older than its own key would count as outdated.
		}
	})
	return key, sent, job.overtaken()
}

func (m *Manager) uploadSnapshot(ctx context.Context, id string) (key string, sent uint64, err error) {
	dir := m.snapshotDir(id)
	job := upload{ownerID: id, dir: dir, overtaken: func() error {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || m.buried(id) {
			return errSnapshotGone
		}
		return nil
	}}
	if key, sent, err = m.send(ctx, job); err != nil {
		return "", sent, err
	}
	_ = durable.ReplaceFile(filepath.Join(dir, uploadedMark), []byte(key)) // Without it, the snapshot is never evicted.
	return key, sent, job.overtaken()
}

// send works on links of its own, which nothing else can delete.
func (m *Manager) send(ctx context.Context, job upload) (_ string, _ uint64, err error) {
	defer func() {
		if overtaken := job.overtaken(); err != nil && overtaken != nil {
			err = overtaken
		}
	}()
	source, err := image.Open(job.dir)
	if err != nil {
		return "", 0, err
	}
	linked, err := source.Link(m.newStagingDir(), false)
	if err != nil {
		return "", 0, err
	}
	defer os.RemoveAll(linked.Dir)
	// The links are whole only if the source was still wanted after they were made.
	if err := job.overtaken(); err != nil {
		return "", 0, err
	}
	if !linked.Sealed() {
		if err := linked.Seal(ctx); err != nil {
			return "", 0, err
		}
	}
	state, err := linked.Pack(ctx, job.belongings)
	if err != nil {
		return "", 0, err
	}
	read := state.Read
	state.OwnerID, state.Epoch, state.Read = job.ownerID, job.epoch, func(digest chunks.Digest) ([]byte, error) {
		if err := job.overtaken(); err != nil {
			return nil, err
		}
		return read(digest)
	}
	key, sent, err := m.config.Store.Upload(ctx, state)
	return key, uint64(sent), err
}
