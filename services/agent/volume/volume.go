package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	// recordVersion covers the layout of the nodes too.
	recordVersion = 1
	recordFile    = "record.json"
	nodesDir      = "nodes"
)

// record is what the host knows of a volume besides its contents.
type record struct {
	Version int    `json:"version"`
	Epoch   uint64 `json:"epoch"`
	Limit   usage  `json:"limit"`
	// StoredKey names the present contents in the object store. It is cleared, durably, before they change.
	StoredKey string `json:"stored_key,omitempty"`
	// Revision counts the saves.
	Revision uint64 `json:"revision,omitempty"`
	Released bool   `json:"released,omitempty"`
}

func (r record) write(dir string) error {
	r.Version = recordVersion
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, recordFile), encoded)
}

// volume is the host's copy of a volume.
type volume struct {
	store   *Store
	id, dir string
	// saveTurn is held by the one save that may run.
	saveTurn sync.Mutex

	// mutex guards the rest, and the contents. It is never held while waiting for a guest or the network.
	mutex  sync.RWMutex
	record record
	nodes  nodes
	// unusable is why the volume could not be read, or that it has been closed.
	unusable error
	// unread tells the first from the second.
	unread    bool
	releasing bool
	// Either keeps the volume from being released.
	mounts, uploads int
	changes         uint64
	changedAt       time.Time

	used usage
	// holds has the files that are open, by who has them so.
	holds map[holder]map[uint64]uint64
	// removed are the nodes that no entry names.
	removed  map[uint64]removal
	sweeping *time.Timer

	saving *instant
	// digests has the chunks of the large files that have not changed since the last save.
	digests map[uint64][]chunks.Digest
}

var errGone = problem.New(problem.NotFound, "the volume is no longer on its host")

// loadVolume returns at once, and whoever uses the volume waits until it has been checked.
func (s *Store) loadVolume(id string) *volume {
	v := &volume{
		store: s, id: id, dir: filepath.Join(s.config.Dir, id), changedAt: time.Now(),
		holds: map[holder]map[uint64]uint64{}, removed: map[uint64]removal{},
	}
	v.mutex.Lock()
	go func() {
		defer v.mutex.Unlock()
		v.tryLoad()
	}()
	return v
}

// reread tries again to load a copy that could not be, and reports whether it is still there.
func (v *volume) reread() (present bool) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if !v.unread {
		return true
	}
	if _, err := os.Lstat(v.dir); errors.Is(err, fs.ErrNotExist) {
		v.close(errGone) // The operator has given it up.
		return false
	}
	v.tryLoad()
	return true
}

// tryLoad needs the mutex.
func (v *volume) tryLoad() {
	v.store.checks <- struct{}{}
	defer func() { <-v.store.checks }()
	v.unusable, v.unread = nil, false
	if err := v.load(); err != nil {
		v.close(fmt.Errorf("read volume %s: %s", v.id, err.Error())) // Not to be taken for an error about a file in it.
		v.unread, v.used, v.sweeping = true, usage{}, nil
		clear(v.removed)
	}
}

func (v *volume) load() error {
	var found record // Half of one could make the copy look outdated.
	encoded, err := os.ReadFile(filepath.Join(v.dir, recordFile))
	if err == nil {
		err = versioned.Decode(encoded, recordVersion, &found)
	}
	if err != nil {
		return err
	}
	v.record = found
	if v.nodes, err = openNodes(filepath.Join(v.dir, nodesDir)); err != nil {
		return err
	}
	return v.check()
}

// close ends all use of the volume. It needs the mutex.
func (v *volume) close(cause error) {
	v.unusable, v.unread = cause, false
	if v.sweeping != nil {
		v.sweeping.Stop()
	}
	_ = v.nodes.Close() // It may never have been opened.
}

// update changes the record on disk, and only if that works in memory. It needs the mutex.
func (v *volume) update(change func(*record)) error {
	next := v.record
	if change(&next); next == v.record {
		return nil
	}
	if err := next.write(v.dir); err != nil {
		return err
	}
	v.record = next
	return nil
}

// inUse returns why the volume takes no new use, if it does not. It needs the mutex.
func (v *volume) inUse() error {
	if v.unusable == nil && (v.record.Released || v.releasing) {
		return problem.New(problem.StaleEpoch, "volume %s has left this host", v.id)
	}
	return v.unusable
}

// reading runs work while nothing changes.
func (v *volume) reading(work func() error) error {
	v.mutex.RLock()
	defer v.mutex.RUnlock()
	if v.unusable != nil {
		return v.unusable
	}
	return work()
}

// alone runs work with the volume to itself.
func (v *volume) alone(work func() error) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.unusable != nil {
		return v.unusable
	}
	return work()
}

// changing is alone for work that may change the contents.
func (v *volume) changing(work func() error) error {
	return v.alone(func() error {
		if err := v.inUse(); err != nil {
			return err
		}
		if err := v.update(func(r *record) { r.StoredKey = "" }); err != nil {
			return err
		}
		v.changes, v.changedAt = v.changes+1, time.Now()
		return work()
	})
}

// sync makes a node durable, and a folder's entries with it. Others go on meanwhile.
func (v *volume) sync(id uint64) error {
	var n *openNode
	err := v.reading(func() (err error) {
		n, err = v.nodes.open(id, unix.O_RDONLY)
		return err
	})
	if err != nil {
		return err
	}
	defer n.close()
	if err = unix.Fsync(n.fd); err == nil && n.isFolder() {
		err = durable.Sync(filepath.Join(v.dir, nodesDir))
	}
	return err
}

// syncAll makes all on the disk of dir durable, which takes far less time than a sync for each file.
func syncAll(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}

// status needs the mutex.
func (v *volume) status() *agentv1.VolumeStatus {
	used := v.visibleUsage()
	return &agentv1.VolumeStatus{
		VolumeId: v.id, Epoch: v.record.Epoch, UsedBytes: uint64(used.Bytes), Entries: uint64(used.Entries),
		StoredKey: v.record.StoredKey, Mounted: v.mounts > 0, Released: v.record.Released, IdleFor: durationpb.New(time.Since(v.changedAt)),
	}
}
