// Package sandbox runs the sandboxes of one host.
//
// The scheduler decides each sandbox's state, and this package makes it so. A sandbox's record on disk always says
// enough for a new agent to finish or undo what a dead one was doing. One change runs at a time for each sandbox.
//
// The data folder holds:
//
//	sandboxes/ID/  record.json, the pinned network, the running machine, and the images that it may go back to
//	machines/NAME/ the running machine, in place of the one above, of a sandbox that is or was in a pool
//	snapshots/ID/  an image, made here or fetched from the object store
//	layers/        copies of the templates' blobs, when the object store is S3
//	boot/KEY/      an image of a template just booted, from which new sandboxes start
//	volumes/       see package volume
//	usage/         what the scheduler has yet to be told; see package meter
//	decisions/     the same of what left sandboxes or was blocked; see package journal
//	builds/, templates/  see package cache
package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/agent/volume"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

const (
	// changeTimeout bounds one change, which may have to unpack a template or save a large memory.
	changeTimeout = 15 * time.Minute
	// lateCallWindow is how long the manager remembers what it deleted, against calls that were still on their way.
	lateCallWindow = 2 * changeTimeout
)

// Config says where a Manager keeps things.
type Config struct {
	// DataDir must be on a filesystem with reflinks.
	DataDir string
	// ObjectStore is the store's folder, or empty if the templates come through Store.
	ObjectStore string
	// Store, if set, takes and gives saved states.
	Store *chunks.Client
	// CacheMiB bounds the copies of what is safe in the store. Zero is a quarter of the disk.
	CacheMiB     int64
	RuntimeDir   string
	CgroupParent string
	// Runtimes lists ways to run sandboxes. Of those with one name, the first that boots is offered.
	Runtimes []Runtime
	// DiskReserveMiB is the free space that is kept for the writes of running sandboxes: a save that could eat into
	// it is refused. With zero, every save is tried.
	DiskReserveMiB int64
	// KVMBootTimeout is how long a microVM may take to prove that KVM works.
	KVMBootTimeout time.Duration
	// MaxProcesses bounds the processes and threads in a sandbox, which also gets at most one for each MiB of memory.
	MaxProcesses int
	Egress       egress.Config
}

// Manager implements agentv1.HostServiceHandler.
type Manager struct {
	config  Config
	host    driver.Host
	cgroups *cgroup.Parent
	links   network.Supply
	lock    *os.File
	spool   *meter.Spool
	volumes *volume.Store

	// drivers can manage machines that already run. Only those that are offered start new ones.
	drivers map[string]driver.Driver
	offered map[string]driver.Driver
	proofs  []Proof

	// life ends when the manager is closed.
	life       context.Context
	endLife    context.CancelFunc
	background sync.WaitGroup
	changes    chan struct{}
	runEnds    chan struct{}

	// transacting ends when the host begins to shut down.
	transacting     context.Context
	endTransactions context.CancelFunc

	pools pools
	// starts counts the machines that are being started for tenants.
	starts   atomic.Int64
	launches turnstile

	forks     calls[struct{}]
	snapshots calls[struct{}]
	uploads   calls[*agentv1.UploadResponse]
	// fetches are of snapshots, and tell which sandbox did the work.
	fetches calls[*sandbox]
	// arrivingBytes is what the fetches under way will take on the disk.
	arrivingBytes atomic.Int64

	mutex     sync.Mutex
	sandboxes map[string]*sandbox
	deleted   map[string]burial
}

// burial is what the manager remembers of a sandbox or a snapshot that it has removed.
type burial struct {
	at time.Time
	// movedAt is set for a sandbox that lives on elsewhere, and may come back at a later epoch.
	movedAt uint64
}

// Open takes over the sandboxes that an earlier agent left, and proves the runtimes.
func Open(ctx context.Context, config Config) (_ *Manager, err error) {
	m := &Manager{
		config: config,
		host: driver.Host{
			DataDir:    config.DataDir,
			RuntimeDir: config.RuntimeDir,
			Builds:     cache.Builds{Dir: filepath.Join(config.DataDir, "builds")},
			Templates:  &cache.Templates{Dir: filepath.Join(config.DataDir, "templates"), Store: imagestore.Store{Dir: config.ObjectStore}},
		},
		drivers:   map[string]driver.Driver{},
		offered:   map[string]driver.Driver{},
		changes:   make(chan struct{}, 1),
		runEnds:   make(chan struct{}, 1),
		launches:  make(turnstile, runtime.NumCPU()+1),
		pools:     pools{filled: make(chan struct{}, 1)},
		sandboxes: map[string]*sandbox{},
		deleted:   map[string]burial{},
	}
	m.host.Templates.MakeRoom = func(bytes int64) error { return m.makeRoomFor("unpacking a template", bytes) }
	if err := m.openDataDir(); err != nil {
		return nil, err
	}
	if config.ObjectStore == "" && config.Store != nil {
		m.host.Templates.Store = imagestore.Store{
			Dir: filepath.Join(config.DataDir, "layers"), Source: config.Store, CacheMiB: m.cacheMiB() / layersShare, ReserveMiB: config.DiskReserveMiB,
		}
	}
	m.life, m.endLife = context.WithCancel(context.WithoutCancel(ctx))
	m.transacting, m.endTransactions = context.WithCancel(m.life)
	defer func() {
		if err != nil {
			err = errors.Join(err, m.Close())
		}
	}()
	if m.spool, err = meter.OpenSpool(filepath.Join(config.DataDir, "usage")); err != nil {
		return nil, err
	}
	if m.cgroups, err = cgroup.OpenParent(config.CgroupParent, filepath.Join(config.DataDir, "cgroup.json")); err != nil {
		return nil, err
	}
	m.volumes, err = volume.Open(volume.Config{
		Dir: filepath.Join(config.DataDir, "volumes"), Objects: config.Store, ReserveBytes: config.DiskReserveMiB << 20,
		MakeRoom: func(bytes int64) error { return m.makeRoomFor("fetching a volume", bytes) },
	})
	if err != nil {
		return nil, err
	}
	candidates := m.openDrivers(ctx)
	if err := m.load(ctx); err != nil {
		return nil, err
	}
	if err := m.reclaim(); err != nil {
		return nil, err
	}
	m.prove(ctx, candidates)
	m.recoverAll(ctx)
	m.background.Go(m.checkMachines)
	m.background.Go(m.keepWatch)
	m.background.Go(m.sweep)
	m.background.Go(m.tendCache)
	m.background.Go(m.watchRoom)
	m.background.Go(m.checkStandbys)
	return m, ctx.Err()
}

// Close stops managing. Pools are emptied, sandboxes run on, and a change that it interrupts is finished or undone by the next Open.
func (m *Manager) Close() error {
	m.pools.mutex.Lock() // SetPools starts nothing from here on.
	m.endLife()
	m.pools.mutex.Unlock()
	for _, s := range m.all() {
		s.acquireRegardless()
		s.gate.shut(errClosed)
		s.detach()
		s.release()
	}
	m.links.Close()
	m.background.Wait()
	if m.volumes != nil {
		m.volumes.Close()
	}
	var err error
	if m.cgroups != nil {
		err = m.cgroups.RemoveIfEmpty()
	}
	return errors.Join(err, m.lock.Close())
}

// Changes yields after a sandbox has changed state by itself.
func (m *Manager) Changes() <-chan struct{} { return m.changes }

func (m *Manager) announce() { nudge(m.changes) }

func (m *Manager) all() []*sandbox {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Collect(maps.Values(m.sandboxes))
}

func (m *Manager) find(id string) (*sandbox, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if s, found := m.sandboxes[id]; found {
		return s, nil
	}
	return nil, problem.New(problem.WrongState, "sandbox %s is no longer on its host", id)
}

// findOrAdd returns the sandbox with the id for a call at an epoch, first adding one with the record if there is none.
func (m *Manager) findOrAdd(id string, epoch uint64, fresh record) (*sandbox, error) {
	if !ids.Valid(id) {
		return nil, problem.New(problem.InvalidRequest, "%q is not an id", id)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if buried, gone := m.deleted[id]; gone && (buried.movedAt == 0 || epoch <= buried.movedAt) {
		return nil, problem.New(problem.StaleEpoch, "sandbox %s has been deleted, or has moved", id)
	}
	delete(m.deleted, id)
	if m.life.Err() != nil {
		return nil, errClosed
	}
	if m.sandboxes[id] == nil {
		m.sandboxes[id] = m.newSandbox(id, fresh)
	}
	s := m.sandboxes[id]
	s.asked = max(s.asked, epoch)
	return s, nil
}

// bury makes later calls that would create the sandbox or snapshot fail.
func (m *Manager) bury(id string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.deleted[id] = burial{at: time.Now()}
}

func (m *Manager) buried(id string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	_, gone := m.deleted[id]
	return gone
}

func (m *Manager) forgetOldDeletions() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.deleted, func(_ string, buried burial) bool { return time.Since(buried.at) > lateCallWindow })
}

var errClosed = problem.New(problem.Unavailable, "the sandbox's host is restarting; try again")
