// Package gateway is the service that clients talk to. It keeps no state of its own, so any number may run.
//
// Package rest speaks HTTP, package portproxy serves service URLs, package mcpserver offers tools to models, package
// e2b serves programs written for E2B, package ops carries out what is asked, and api and db are generated.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/gateway/builds"
	"github.com/glovebox/glovebox/services/gateway/dashboard"
	"github.com/glovebox/glovebox/services/gateway/e2b"
	"github.com/glovebox/glovebox/services/gateway/mcpserver"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/portproxy"
	"github.com/glovebox/glovebox/services/gateway/rest"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

const (
	maxHeaderBytes = 128 << 10
	// maxExecOutputBytes leaves room for both streams in one message between services.
	maxExecOutputBytes = 8 << 20
)

// Config is a gateway's settings.
type Config struct {
	Ops    ops.Config
	REST   rest.Config
	Builds builds.Config
	TLS    TLSConfig
	// ShutdownDelay is how long a gateway that is told to stop takes new requests, while load balancers learn of it.
	ShutdownDelay time.Duration
	// ShutdownGrace is how long requests then have to end.
	ShutdownGrace time.Duration
}

// DefaultConfig returns every setting but the schedulers' addresses.
func DefaultConfig() Config {
	return Config{
		Ops: ops.Config{
			ExecTimeout: time.Minute, ExecOutputBytes: 1 << 20,
			RedisTimeout:    200 * time.Millisecond,
			RestartPatience: 15 * time.Second, SettlePatience: 2 * time.Minute, RouteLifetime: 10 * time.Second,
			CredentialLifetime: 30 * time.Second, KeyUseInterval: 10 * time.Second, SigningKeyLifetime: 30 * 24 * time.Hour,
			SessionLifetime: 12 * time.Hour,
			AnswerTimeout:   2 * time.Minute, SlowAnswerTimeout: 15 * time.Minute,
			Capacity: ops.Capacity{Connections: 16384, TenantRequests: 2048, TenantPolls: 400, StrangerRate: 100},
			Images:   ops.ImagesConfig{Limits: imagestore.DefaultLimits},
		},
		Builds: builds.DefaultConfig(),
		REST:   rest.Config{IdleTimeout: time.Minute, SocketTimeout: 15 * time.Minute, KeepAlive: 15 * time.Second},

		ShutdownGrace: 25 * time.Second,
	}
}

func (c Config) check() error {
	if c.Ops.ExecTimeout < time.Millisecond {
		return fmt.Errorf("the exec timeout is %s, but must be at least 1ms", c.Ops.ExecTimeout)
	}
	if c.Ops.ExecOutputBytes < 1 || c.Ops.ExecOutputBytes > maxExecOutputBytes {
		return fmt.Errorf("the exec output limit is %d bytes, but must be from 1 to %d", c.Ops.ExecOutputBytes, maxExecOutputBytes)
	}
	if c.Ops.SessionLifetime < time.Minute || c.Ops.SigningKeyLifetime < time.Minute {
		return errors.New("the lifetimes of sessions and signing keys must be at least 1m")
	}
	if oidc := c.Ops.OIDC; oidc != (ops.OIDCConfig{}) && (oidc.Issuer == "" || oidc.ClientID == "" || c.REST.PublicURL == "") {
		return errors.New("OpenID Connect needs an issuer, a client id and the gateway's public URL")
	}
	if room := c.Ops.Capacity; min(room.Connections, room.TenantRequests, room.TenantPolls, room.StrangerRate) < 1 {
		return errors.New("the limits on connections, a tenant's requests and polls, and strangers must be at least 1")
	}
	if c.ShutdownDelay < 0 || c.ShutdownGrace < 0 {
		return errors.New("the delay and the grace period of a shutdown cannot be negative")
	}
	return errors.Join(rpc.CheckSchedulers(c.Ops.Schedulers), c.REST.Services.CheckApart(c.REST.PublicURL), c.Builds.Check(c.Ops.Images))
}

// Serve serves the public API on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, pool *pgxpool.Pool, identity *rpc.Identity, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	config.REST.PublicURL = strings.TrimSuffix(config.REST.PublicURL, "/")
	config.Ops.OIDC.RedirectURL = config.REST.PublicURL + "/v1/sign-in/oidc/callback"
	config.REST.Stopping = ctx.Done()
	secure, err := config.TLS.load()
	if err != nil {
		return err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	} else if config.REST.Services == (portproxy.Domain{}) && config.REST.PublicURL == "" {
		config.REST.Services = portproxy.LocalDomain(listener.Addr())
	}
	clients := rpc.NewClients(identity, config.Ops.Schedulers...)
	defer clients.Close()
	operations := ops.New(config.Ops, pool, clients)
	router, err := rest.NewRouter(config.REST, operations)
	if err != nil {
		return err
	}

	// Requests and background work outlive ctx by the grace period.
	var group sync.WaitGroup
	defer group.Wait()
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	group.Go(func() { operations.Maintain(work) })
	group.Go(func() {
		(&builds.Worker{Config: config.Builds, OpsConfig: config.Ops, Ops: operations, Pool: pool}).Run(work)
	})
	ports := portproxy.New(config.REST.Services, operations)
	group.Go(func() { ports.Maintain(work) })
	toPorts := rest.Mount(config.REST, "service URL", ports.Serve)
	toMCP := rest.Mount(config.REST, mcpserver.Path, mcpserver.New(router, operations, config.REST.Services).Serve)
	toDashboard := rest.Mount(config.REST, "dashboard", dashboard.New(dashboard.Embedded(), config.REST.PublicURL).Serve)
	forE2B := e2b.New(e2b.Config{
		Ops: operations, API: router, Pool: pool, Ports: ports, Services: config.REST.Services, PublicURL: config.REST.PublicURL,
	})
	group.Go(func() { forE2B.Maintain(work) })
	toE2B := rest.Mount(config.REST, "E2B", forE2B.Serve)

	var requests sync.WaitGroup
	open := newConnections(config.Ops.Capacity.Connections)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			defer requests.Done()
			keep, end := open.carry(r)
			defer end()
			arrived, leave := operations.Arrive(r.Context(), config.REST.SourceAddress(r), keep)
			defer leave()
			switch r = r.WithContext(arrived); {
			case forE2B.Claims(r):
				toE2B.ServeHTTP(w, r)
			case ports.Claims(r):
				toPorts.ServeHTTP(w, r)
			case strings.TrimSuffix(r.URL.Path, "/") == mcpserver.Path:
				toMCP.ServeHTTP(w, r)
			case dashboard.Claims(r):
				toDashboard.ServeHTTP(w, r)
			default:
				router.ServeHTTP(w, r)
			}
		}),
		BaseContext:       func(net.Listener) context.Context { return work },
		ConnContext:       open.accept,
		ConnState:         open.observe,
		ReadHeaderTimeout: config.REST.IdleTimeout,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return drain(server, &requests, stopWork, config)
	}
}
