// Package ops is what a caller can do, whichever protocol they speak. Each operation takes the caller, checks their
// scope and stays inside their tenant. It trusts that the sizes of its arguments were bounded at the edge, and trusts
// nothing that a guest says.
package ops

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/webhooks"
)

// Config is what an operator can set.
type Config struct {
	// Schedulers are hosts and ports.
	Schedulers []string
	// Keys encrypt secrets at rest.
	Keys *keyring.Keyring
	// ExecTimeout applies to a command that names no timeout.
	ExecTimeout time.Duration
	// ExecOutputBytes is how much of each stream a command's result holds.
	ExecOutputBytes int
	// AnswerTimeout is how long a guest may take over what should be quick. SlowAnswerTimeout is for the rest, and
	// for each step of a transfer.
	AnswerTimeout, SlowAnswerTimeout time.Duration
	// RestartPatience is how long a request waits for a scheduler or an agent that does not answer.
	RestartPatience time.Duration
	// SettlePatience is how long a request waits for a sandbox that is changing state.
	SettlePatience time.Duration
	// RouteLifetime is how long a route is cached, and so how long requests may go to a lost host that does not know it.
	RouteLifetime time.Duration
	// Addresses say which addresses a webhook's URL may name.
	Addresses addresses.Rules
	// CredentialLifetime is how long a credential is cached, and so how late a gateway that Postgres cannot notify
	// learns of a revocation. An open request gets as long again if the database cannot be read either.
	CredentialLifetime time.Duration
	// KeyUseInterval is how often the last uses of keys are written.
	KeyUseInterval time.Duration
	// SigningKeyLifetime is how long one key signs tokens.
	SigningKeyLifetime time.Duration
	// Redis shares rate limits between gateways. If it is nil, or takes longer than RedisTimeout, each limits by itself.
	Redis        *redis.Client
	RedisTimeout time.Duration
	// SessionLifetime is how long a sign-in lasts.
	SessionLifetime time.Duration
	OIDC            OIDCConfig
	Images          ImagesConfig
	Capacity        Capacity
}

// Service carries out the operations.
type Service struct {
	config    Config
	pool      *pgxpool.Pool
	queries   *db.Queries
	clients   *rpc.Clients
	scheduler schedulerv1.LifecycleServiceClient
	recorder  *audit.Recorder
	webhooks  *webhooks.Queue
	verdicts  *verdictCache
	keyUses   keyUses
	uploads   uploadTurns
	rates     *rateLimiter
	passwords *auth.Passwords
	provider  atomic.Pointer[oidc.Provider]
	routes    *lru.Cache[routeKey, route]
	policies  *policyCache
	takeovers *takeoverCache
	signers   signers
	shares    shares
	strangers strangers
}

// New returns a service. Its Maintain must run while it is in use.
func New(config Config, pool *pgxpool.Pool, clients *rpc.Clients) *Service {
	routes, _ := lru.New[routeKey, route](cachedRoutes) // It fails only for a size below 1.
	return &Service{
		config:  config,
		pool:    pool,
		queries: db.New(pool),
		clients: clients,
		scheduler: schedulerv1.NewLifecycleServiceClient(
			clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options()),
		recorder:  audit.NewRecorder(pool),
		webhooks:  webhooks.NewQueue(pool),
		verdicts:  newVerdictCache(),
		rates:     newRateLimiter(config),
		routes:    routes,
		policies:  newPolicyCache(config.CredentialLifetime),
		takeovers: newTakeoverCache(),
		passwords: auth.NewPasswords(),
		signers:   signers{turn: make(chan struct{}, 1)},
		shares:    shares{capacity: config.Capacity, byParty: map[string]*share{}},
		strangers: newStrangers(config.Capacity.StrangerRate),
	}
}

// Maintain does the background work until ctx ends.
func (s *Service) Maintain(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { s.followAccessChanges(ctx) })
	group.Go(func() { s.followTakeovers(ctx) })
	group.Go(func() { s.sampleFleet(ctx) })
	group.Go(func() { s.writeKeyUses(ctx) })
	group.Go(func() { s.purgeEndedCredentials(ctx) })
	group.Go(func() { s.purgeIdempotentRequests(ctx) })
	group.Go(func() { s.recorder.Maintain(ctx) })
	group.Wait()
}

// Audit returns the recorder through which every adapter must pass what its callers ask for.
func (s *Service) Audit() *audit.Recorder { return s.recorder }

// Ready reports whether the database answers.
func (s *Service) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return databaseError(ctx, s.strangers.probes.pass(ctx, func() error { return s.pool.Ping(ctx) }))
}

// databaseError turns an outage of Postgres into a problem, and leaves a bug as it is. A wait that was given up counts
// as an outage, since the context that ended may be narrower than the request's.
func databaseError(ctx context.Context, err error) error {
	_, shown := problem.As(err)
	timedOut := errors.Is(err, context.DeadlineExceeded)
	if shown || !timedOut && !errors.Is(err, context.Canceled) {
		return database.ExplainOutage(context.WithoutCancel(ctx), err)
	}
	if timedOut {
		slog.WarnContext(ctx, "the database does not answer", "error", err)
	}
	return problem.New(problem.Unavailable, "the database does not answer; try again shortly")
}

const foreignKeyViolation = "23503"

func violates(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

// backoff spaces out the tries of one request.
type backoff struct{ delay time.Duration }

// wait returns at once the first time, and then after longer and longer.
func (b *backoff) wait(ctx context.Context) error {
	delay := b.delay
	b.delay = min(2*b.delay+10*time.Millisecond, 250*time.Millisecond)
	return clock.Sleep(ctx, delay)
}
