package membership

import (
	"context"
	"crypto/ecdsa"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// maxRequestBytes is small, since anyone who reaches a scheduler may ask to join.
const maxRequestBytes = 4 << 10

// Registrar is the part of a scheduler that lets hosts in, renews their certificates and shuts removed ones out.
type Registrar struct {
	Pool      *pgxpool.Pool
	Redis     *redis.Client
	RedisURL  string
	Authority *rpc.Authority
	// Lifetime is that of the certificates.
	Lifetime time.Duration
}

type keyOfCaller struct{}

// Start puts the registrar in front of a scheduler's routes, and begins its background work. stop ends that and waits.
func (r *Registrar) Start(ctx context.Context, routes http.Handler) (guarded http.Handler, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { r.keepAccess(ctx) })

	_, handler := schedulerv1.NewMembershipServiceHandler(r, rpc.Options(), database.ExplainOutages(), connect.WithReadMaxBytes(maxRequestBytes))
	handler = http.MaxBytesHandler(handler, maxRequestBytes)
	mux := http.NewServeMux()
	mux.Handle(schedulerv1.MembershipServiceJoinProcedure, handler)
	mux.Handle(schedulerv1.MembershipServiceRenewProcedure, rpc.Only(rpc.Agent, handler))
	mux.Handle("/", routes)
	return r.refuseRemoved(mux), func() {
		cancel()
		group.Wait()
	}
}

// refuseRemoved asks Postgres at every call, so that a removal holds at once, on open connections too.
func (r *Registrar) refuseRemoved(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if peer, certificate := rpc.CertificateOf(request); peer.Role == rpc.Agent {
			ctx := request.Context()
			var removed bool
			if err := r.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM removed_hosts WHERE id = $1)`, peer.HostID).Scan(&removed); err != nil {
				problem.Write(w, request, problem.New(problem.Unavailable, "the database does not answer; try again shortly"))
				return
			} else if removed {
				problem.Write(w, request, removedProblem(peer.HostID))
				return
			}
			request = request.WithContext(context.WithValue(ctx, keyOfCaller{}, certificate.PublicKey))
		}
		next.ServeHTTP(w, request)
	})
}

func removedProblem(hostID string) error {
	return problem.New(problem.Forbidden,
		"host %s was removed from this installation; to join as a new host, empty its data and identity folders and give it a join token", hostID)
}

// Renew gives the calling host a new certificate for the key that it has.
func (r *Registrar) Renew(ctx context.Context, request *schedulerv1.RenewRequest) (*schedulerv1.Membership, error) {
	key, _ := ctx.Value(keyOfCaller{}).(*ecdsa.PublicKey)
	if key == nil || idOf(key) != rpc.Caller(ctx).HostID {
		return nil, problem.New(problem.Forbidden, "the certificate did not come from a join")
	}
	host, err := r.certify(key, request.GetPasswords())
	if err == nil {
		err = host.store(ctx, r.Pool, nil)
	}
	if err != nil {
		return nil, err
	}
	return r.welcome(ctx, host)
}

// welcome returns once the host can use what it is given.
func (r *Registrar) welcome(ctx context.Context, host applicant) (*schedulerv1.Membership, error) {
	stored, err := r.members(ctx, host.id)
	if err == nil {
		err = r.setRoles(ctx, stored)
	}
	if err != nil {
		return nil, err
	}
	// Nothing depends on Redis, so it is not waited for.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := r.setRedisUsers(brief, stored); err != nil {
		slog.DebugContext(ctx, "a host has no Redis user yet", "host", host.id, "error", err)
	}
	return &schedulerv1.Membership{
		Certificate: host.certificate.Raw, Authority: r.Authority.Certificate(),
		DatabaseUrl: databaseAddress(r.Pool), RedisUrl: addressIn(r.RedisURL, "db"),
	}, nil
}

func databaseAddress(pool *pgxpool.Pool) string {
	address, err := url.Parse(addressIn(pool.Config().ConnString(), "host", "port", "sslmode", "sslrootcert", "target_session_attrs"))
	if err != nil || address.Scheme == "" {
		return ""
	}
	address.Path = "/" + pool.Config().ConnConfig.Database // It defaults to the user's name, which is left out.
	return address.String()
}

// addressIn returns a URL with no user and only the named parameters, since others may be secret. For what is no URL
// it returns "".
func addressIn(text string, parameters ...string) string {
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"postgres", "postgresql", "redis", "rediss", "unix"}, parsed.Scheme) {
		return ""
	}
	kept := url.Values{}
	for name, values := range parsed.Query() {
		if slices.Contains(parameters, name) {
			kept[name] = values
		}
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawQuery: kept.Encode()}).String()
}
