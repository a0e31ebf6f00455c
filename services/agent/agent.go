// Package agent is the service that owns one host. It runs next to hostile code, so it can read only its own
// assignments in Postgres and write only its own heartbeat in Redis.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/restart"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// pauseTimeout bounds a call whose answer waits until sandboxes are paused, which may be all on the host.
const pauseTimeout = 30 * time.Minute

// DefaultKVMBootTimeout is about ten times what a boot takes where KVM works.
const DefaultKVMBootTimeout = 10 * time.Second

// Config is the agent's settings.
type Config struct {
	Listen string
	// Advertise is the address at which other services reach Listen, if that differs.
	Advertise  string
	Schedulers []string
	// IdentityDir defaults to a folder in DataDir.
	IdentityDir              string
	JoinToken, JoinTokenFile string
	// These default to the schedulers' own addresses.
	DatabaseURL, RedisURL string

	DataDir string
	// ObjectStore is set only if the store is a folder.
	ObjectStore string
	CacheMiB    int64
	Labels      map[string]string
	RuntimeDir  string
	// CgroupParent defaults to a name made from the host's id, below the agent's own cgroup.
	CgroupParent   string
	Runtimes       []string
	AllowEmulation bool
	KVMBootTimeout time.Duration
	Kata           kata.Config
	Egress         EgressConfig

	CPUOvercommit    float64
	MemoryOvercommit float64
	MaxProcesses     int
	DiskReserveMiB   int64
	// PauseOnExit pauses every sandbox when the agent is asked to stop. Otherwise they run on without it.
	PauseOnExit bool
	// PauseOnShutdown does so only if systemd is shutting the host down.
	PauseOnShutdown bool
}

// Run serves until ctx ends, or restart.Signal comes, which never pauses the sandboxes.
func Run(ctx context.Context, config Config) (err error) {
	ctx, stopListening := restart.Notify(ctx)
	defer stopListening()
	host, err := enter(ctx, &config)
	if err != nil {
		return err
	}
	identity := host.Identity()
	// Neither connects yet: sandboxes are served whether or not Postgres and Redis are up.
	pool, err := database.New(ctx, config.DatabaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	heartbeats, err := telemetry.NewRedis(config.RedisURL)
	if err != nil {
		return fmt.Errorf("read the Redis URL: %w", err)
	}
	defer heartbeats.Close()

	clients := rpc.NewClients(identity, config.Schedulers...)
	defer clients.Close()
	scheduler, schedulerURL := clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL
	fleet := schedulerv1.NewFleetServiceClient(scheduler, schedulerURL, rpc.Options())
	grants := schedulerv1.NewGrantServiceClient(scheduler, schedulerURL, rpc.Options())
	outlet, proxy, err := openOutlet(config, schedulerv1.NewEgressServiceClient(scheduler, schedulerURL, rpc.Options()), grants)
	if err != nil {
		return err
	}
	defer outlet.journal.Close()
	manager, err := openManager(ctx, config, "glovebox-"+identity.HostID, proxy, schedulerv1.NewObjectServiceClient(scheduler, schedulerURL, rpc.Options()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, manager.Close()) }()
	if manager.EndsWithAgent() && !config.PauseOnExit {
		slog.WarnContext(ctx, "a restart of the agent's unit or container will kill its sandboxes; "+
			"give it the host's pid and cgroup namespaces, and an absolute --cgroup-parent")
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	registration, err := describeHost(config, cmp.Or(config.Advertise, listener.Addr().String()), manager)
	if err != nil {
		return err
	}

	// Serving outlasts ctx, since pausing the sandboxes takes calls from the scheduler.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group, serving := errgroup.WithContext(serving)
	group.Go(func() error { return rpc.Serve(serving, listener, identity, routes(manager)) })
	group.Go(func() error { return beat(serving, heartbeats, identity.HostID, manager) })
	group.Go(func() error { return followPools(serving, clients, manager) })
	group.Go(func() error {
		host.Stay(serving, config.contact())
		return nil
	})
	group.Go(func() error {
		return reconciler{manager: manager, pool: pool, fleet: fleet, grants: grants}.run(serving)
	})
	group.Go(func() error { return outlet.run(serving) })
	group.Go(func() error {
		defer stopServing()
		running, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(serving, stop)
		register(running, fleet, registration)
		<-running.Done()
		if serving.Err() == nil && !restart.Asked(ctx) && (config.PauseOnExit || config.PauseOnShutdown && hostIsStopping(serving)) {
			manager.EndTransactions()
			return pauseAll(serving, fleet)
		}
		return nil
	})
	return group.Wait()
}

func openManager(ctx context.Context, config Config, defaultCgroup string, proxy egress.Config, objects schedulerv1.ObjectServiceClient) (*sandbox.Manager, error) {
	runtimes, err := Runtimes(config.Runtimes, config.AllowEmulation, config.Kata)
	if err != nil {
		return nil, err
	}
	if strings.Contains(config.ObjectStore, "://") {
		// The same variable may be set for every service. A host gets its access to S3 from a scheduler.
		config.ObjectStore = ""
	}
	dirs := []*string{&config.DataDir, &config.RuntimeDir}
	if config.ObjectStore != "" {
		dirs = append(dirs, &config.ObjectStore)
	}
	for _, dir := range dirs {
		if *dir, err = filepath.Abs(*dir); err != nil {
			return nil, err
		}
	}
	var store *chunks.Client
	if objects != nil {
		store = chunks.NewClient(objects, config.ObjectStore)
	}
	return sandbox.Open(ctx, sandbox.Config{
		DataDir:        config.DataDir,
		ObjectStore:    config.ObjectStore,
		Store:          store,
		CacheMiB:       config.CacheMiB,
		RuntimeDir:     config.RuntimeDir,
		CgroupParent:   cmp.Or(config.CgroupParent, defaultCgroup),
		Runtimes:       runtimes,
		KVMBootTimeout: cmp.Or(config.KVMBootTimeout, DefaultKVMBootTimeout),
		DiskReserveMiB: config.DiskReserveMiB,
		MaxProcesses:   config.MaxProcesses,
		Egress:         proxy,
	})
}
