// Package scheduler owns the lifecycle of sandboxes, snapshots and volumes: placement, every change of state, expiry and repair.
//
// Postgres holds all of its state and Postgres's clock counts, so any number of replicas may run, and any may die at any
// point. A change has two commits. The first (change.go) moves a settled row to a transitional state and raises its
// epoch. The second (drive.go) writes what the host answered, if the row is still at that epoch. No lock is held in
// between: a host does the work of one epoch once, so whoever meets a transitional row may ask again and settle it.
package scheduler

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/quota"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
	"github.com/glovebox/glovebox/services/scheduler/objects"
)

// Scheduler is one replica.
type Scheduler struct {
	config   Config
	identity *rpc.Identity
	pool     *pgxpool.Pool
	queries  *db.Queries
	redis    *redis.Client
	clients  *rpc.Clients
	flights  *flights
	policies *policy.Reader
	objects  objects.Service
	began    time.Time

	// All of these are hints and caches, which a new replica does without.
	catalog       atomic.Pointer[catalog]
	ranker        *ranker
	lines         *lines
	watchedUpTo   atomic.Pointer[string]
	redisFailedAt atomic.Pointer[time.Time]
}

var (
	_ schedulerv1.LifecycleServiceHandler = (*Scheduler)(nil)
	_ schedulerv1.FleetServiceHandler     = (*Scheduler)(nil)
)

// New returns a scheduler that has not yet begun to work.
func New(config Config, identity *rpc.Identity, pool *pgxpool.Pool, heartbeats *redis.Client) (*Scheduler, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if identity.Role != rpc.Scheduler {
		return nil, fmt.Errorf("the certificate is for the role %q; give the scheduler its own", identity.Role)
	}
	s := &Scheduler{
		config:   config,
		identity: identity,
		pool:     pool,
		queries:  db.New(pool),
		redis:    heartbeats.WithTimeout(redisTimeout),
		clients:  rpc.NewClients(identity),
		flights:  newFlights(),
		policies: policy.NewReader(),
		objects:  objects.Service{Pool: pool, Store: config.Objects},
		ranker:   newRanker(),
		lines:    newLines(),
		began:    time.Now(),
	}
	s.catalog.Store(newCatalog(0, nil))
	return s, nil
}

// Serve answers gateways and agents and does the background work, until ctx ends. It may be called once. Changes
// that are under way when it returns are left to repair.
func (s *Scheduler) Serve(ctx context.Context, listener net.Listener) error {
	defer s.clients.Close()
	defer s.flights.close()
	context.AfterFunc(ctx, s.flights.close)

	stopJobs, err := s.startJobs(ctx)
	if err != nil && ctx.Err() != nil {
		return nil // It was told to stop as it started.
	}
	if err != nil {
		return fmt.Errorf("start the background jobs: %w", err)
	}
	defer stopJobs()
	stopEvents, err := s.startEvents(ctx)
	if err != nil {
		return err
	}
	defer stopEvents()

	observations, err := s.observeFleet()
	if err != nil {
		return err
	}
	defer observations.Unregister() //nolint:errcheck // The scheduler is ending.

	mux, options := http.NewServeMux(), connect.WithOptions(rpc.Options(), database.ExplainOutages())
	path, handler := schedulerv1.NewLifecycleServiceHandler(s, options,
		connect.WithInterceptors(connect.UnaryInterceptorFunc(explainInactive)))
	mux.Handle(path, rpc.Only(rpc.Gateway, handler))
	path, handler = schedulerv1.NewHostAdminServiceHandler(s, options)
	mux.Handle(path, rpc.Only(rpc.Gateway, handler))
	path, handler = schedulerv1.NewVolumeServiceHandler(s, options)
	mux.Handle(path, rpc.Only(rpc.Gateway, handler))
	path, handler = schedulerv1.NewFleetServiceHandler(s, options)
	mux.Handle(path, rpc.Only(rpc.Agent, handler))
	path, handler = schedulerv1.NewPoolServiceHandler(s, options)
	mux.Handle(path, rpc.Only(rpc.Agent, handler))
	path, handler = schedulerv1.NewGrantServiceHandler(s, options)
	mux.Handle(path, rpc.Only(rpc.Agent, handler))
	path, handler = schedulerv1.NewEgressServiceHandler(s.egressService(), options)
	mux.Handle(path, rpc.Only(rpc.Agent, handler))
	if s.objects.Store != nil {
		path, handler = schedulerv1.NewObjectServiceHandler(s.objects, options)
		mux.Handle(path, rpc.Only(rpc.Agent, handler))
	}
	var routes http.Handler = mux
	if s.config.Registrar != nil {
		var stop func()
		routes, stop = s.config.Registrar.Start(ctx, mux)
		defer stop()
	}
	return rpc.Serve(ctx, listener, s.identity, routes)
}

// clientOf returns a client of one of an agent's services.
func clientOf[Client any](
	s *Scheduler, newClient func(connect.HTTPClient, string, ...connect.ClientOption) Client, hostID, address string,
) Client {
	client := s.clients.For(rpc.Peer{Role: rpc.Agent, HostID: hostID})
	return newClient(client, "https://"+address, rpc.Options(), connect.WithInterceptors(s.whileHostIsThere(hostID)))
}

func (s *Scheduler) agent(hostID, address string) agentv1.HostServiceClient {
	return clientOf(s, agentv1.NewHostServiceClient, hostID, address)
}

func (s *Scheduler) transact(ctx context.Context, step func(*db.Queries) error) error {
	return quota.Explain(database.Briefly(ctx, s.pool, func(tx pgx.Tx) error { return step(s.queries.WithTx(tx)) }))
}

func done(err error) (*schedulerv1.Done, error) {
	if err != nil {
		return nil, err
	}
	return &schedulerv1.Done{}, nil
}
