package membership

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

const (
	patience = 2 * time.Minute
	tick     = 20 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, testenv.IgnoreServers()...) }

// world is an installation whose scheduler has a registrar, and otherwise answers every agent with nothing.
type world struct {
	*Registrar
	t       *testing.T
	address string
	// loseAnswers makes the scheduler do its work and then hang up.
	loseAnswers atomic.Int32
}

func newWorld(t *testing.T, lifetime time.Duration) *world {
	t.Parallel()
	pool, client := testenv.Postgres(t), testenv.Redis(t)
	authority, err := EnsureAuthority(t.Context(), pool, keyring.Random())
	require.NoError(t, err)
	w := &world{t: t, Registrar: &Registrar{
		Pool: pool, Redis: client, RedisURL: "redis://default:hidden@" + client.Options().Addr, Authority: authority, Lifetime: lifetime,
	}}
	routes, stop := w.Start(t.Context(), rpc.Only(rpc.Agent, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	t.Cleanup(stop)
	w.address = w.serve(authority.Identity(rpc.Peer{Role: rpc.Scheduler}, lifetime), func(out http.ResponseWriter, r *http.Request) {
		if w.loseAnswers.Add(-1) >= 0 {
			routes.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		routes.ServeHTTP(out, r)
	})
	return w
}

func (w *world) serve(identity *rpc.Identity, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w.t, err)
	var group sync.WaitGroup
	group.Go(func() { assert.NoError(w.t, rpc.Serve(w.t.Context(), listener, identity, handler)) })
	w.t.Cleanup(group.Wait)
	return listener.Addr().String()
}

func (w *world) token(uses int) Token {
	token := NewToken(w.Authority)
	require.NoError(w.t, StoreToken(w.t.Context(), w.Pool, token, "test", uses, time.Hour))
	return token
}

func (w *world) contact(token string) Contact {
	return Contact{Schedulers: []string{w.address}, Token: func() (string, error) { return token, nil }}
}

// start is an agent's start, with its identity in dir.
func (w *world) start(dir, token string) (*Host, error) {
	host, err := OpenHost(dir)
	require.NoError(w.t, err)
	return host, host.Enter(w.t.Context(), w.contact(token))
}

func (w *world) joined() *Host {
	host, err := w.start(w.t.TempDir(), w.token(1).Text())
	require.NoError(w.t, err)
	return host
}

func (w *world) refusal(token string) string {
	_, err := w.start(w.t.TempDir(), token)
	require.Error(w.t, err)
	return err.Error()
}

func (w *world) sql(statement string, arguments ...any) {
	_, err := w.Pool.Exec(w.t.Context(), statement, arguments...)
	require.NoError(w.t, err)
}

func (w *world) count(from string, arguments ...any) (count int) {
	assert.NoError(w.t, w.Pool.QueryRow(w.t.Context(), "SELECT count(*) FROM "+from, arguments...).Scan(&count))
	return count
}

func (w *world) call(clients *rpc.Clients, peer rpc.Peer, address string) error {
	response, err := clients.For(peer).Get("https://" + address + "/anything")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return problem.FromResponse(response)
}

// hasAccess reports whether the host can read its assignments, and whether it can send a heartbeat.
func (w *world) hasAccess(host *Host) (postgres, heartbeats bool) {
	address, err := host.DatabaseURL("")
	assert.NoError(w.t, err)
	if connection, err := pgx.Connect(w.t.Context(), address); err == nil {
		defer connection.Close(context.Background())
		_, err = connection.Exec(w.t.Context(), "SELECT FROM assignments")
		postgres = err == nil
	}
	address, err = host.RedisURL("")
	assert.NoError(w.t, err)
	options, err := redis.ParseURL(address)
	assert.NoError(w.t, err)
	client := redis.NewClient(options)
	defer client.Close()
	return postgres, heartbeat.Send(w.t.Context(), client, host.ID, heartbeat.Beat{}) == nil
}

func (w *world) awaitAccess(host *Host, wanted bool) {
	require.Eventually(w.t, func() bool {
		postgres, heartbeats := w.hasAccess(host)
		return postgres == wanted && heartbeats == wanted
	}, patience, 10*tick)
}

var scheduler = rpc.Peer{Role: rpc.Scheduler}

func TestAHostJoinsOnceAndKeepsWhatItGot(t *testing.T) {
	w := newWorld(t, time.Hour)
	dir, token := t.TempDir(), w.token(1)
	w.loseAnswers.Store(1)
	host, err := w.start(dir, "\xff\xfe"+strings.Join(strings.Split(token.Text()+"\r\n", ""), "\x00")+"\x00") // As PowerShell saves it.
	require.NoError(t, err, "a join whose answer was lost is repeated")
	w.awaitAccess(host, true)
	assert.Contains(t, w.refusal(token.Text()), "used up")
	assert.Equal(t, 1, w.count(`audit_events WHERE action = 'host.join' AND outcome = 'succeeded' AND details->>'host' = $1`, host.ID))
	assert.Equal(t, 1, w.count(`audit_events WHERE action = 'host.join' AND outcome = 'refused'`))
	assert.Equal(t, 1, w.count(`host_identities`))

	stored, err := os.ReadFile(filepath.Join(dir, hostFile))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "hidden")
	assert.NotContains(t, string(stored), w.Pool.Config().ConnConfig.Password)

	t.Log("A later start needs neither a token nor a scheduler.")
	again, err := OpenHost(dir)
	require.NoError(t, err)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	require.NoError(t, again.Enter(t.Context(), Contact{Schedulers: []string{closed.Addr().String()}}))
	assert.Equal(t, host.ID, again.ID)
	w.awaitAccess(again, true)

	_, err = again.DatabaseURL("postgres://owner:secret@db.example.com/glovebox")
	assert.ErrorContains(t, err, "must hold no other")
	shared, err := again.RedisURL("rediss://hosts:secret@redis.example.com")
	require.NoError(t, err)
	assert.Equal(t, "rediss://hosts:secret@redis.example.com", shared)

	for contents, message := range map[string]string{string(stored[:len(stored)/2]): "is damaged", `{"version": 2}`: "newer Glovebox"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, hostFile), []byte(contents), 0o600))
		_, err = OpenHost(dir)
		assert.ErrorContains(t, err, message)
	}
}

func TestWhatATokenCannotDo(t *testing.T) {
	w := newWorld(t, time.Hour)
	assert.Contains(t, w.refusal(""), "--join-token")
	assert.Contains(t, w.refusal(w.token(1).Text()[:60]), "malformed")
	assert.Contains(t, w.refusal(NewToken(w.Authority).Text()), "does not know")
	for change, message := range map[string]string{"expires_at = now()": "expired", "revoked_at = now()": "revoked"} {
		token := w.token(1)
		w.sql(`UPDATE join_tokens SET `+change+` WHERE hash = $1`, token.Secret.Hash())
		assert.Contains(t, w.refusal(token.Text()), message)
	}

	t.Log("More hosts than it has uses try at once.")
	var joined atomic.Int32
	var group sync.WaitGroup
	shared := w.token(3)
	for range 6 {
		group.Go(func() {
			if _, err := w.start(t.TempDir(), shared.Text()); err == nil {
				joined.Add(1)
			} else {
				assert.ErrorContains(t, err, "used up")
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 3, joined.Load())

	t.Log("It is shown to nothing but a scheduler of its own installation.")
	other, err := rpc.NewAuthority()
	require.NoError(t, err)
	token := w.token(1)
	for _, impostor := range []*rpc.Identity{other.Identity(scheduler, time.Hour), w.Authority.Identity(rpc.Peer{Role: rpc.Agent, HostID: "a"}, time.Hour)} {
		host, err := OpenHost(t.TempDir())
		require.NoError(t, err)
		contact := w.contact(token.Text())
		contact.Schedulers = []string{w.serve(impostor, func(http.ResponseWriter, *http.Request) { t.Error("the secret was sent") })}
		assert.Regexp(t, "another installation|not scheduler", host.refresh(t.Context(), contact, patience).Error())
	}

	t.Log("With another host's public key, it does not get that host's certificate.")
	victim := w.joined()
	request := &schedulerv1.JoinRequest{Secret: token.Secret[:], Passwords: &schedulerv1.HostPasswords{Postgres: rand.Text(), Redis: rand.Text()}}
	request.PublicKey, err = victim.key.PublicKey.Bytes()
	require.NoError(t, err)
	request.Signature, err = ecdsa.SignASN1(rand.Reader, rpc.NewKey(), joinDigest(request))
	require.NoError(t, err)
	client, done := membershipClient(rpc.Stranger(token.Pin), w.contact(""))
	defer done()
	_, err = client.Join(t.Context(), request)
	assert.ErrorContains(t, err, "must be signed with that key")

	t.Log("And without a certificate, nothing else is served.")
	_, err = client.Renew(t.Context(), &schedulerv1.RenewRequest{Passwords: request.GetPasswords()})
	assert.True(t, problem.Is(err, problem.Forbidden), err)
	stranger := rpc.NewClients(rpc.Stranger(token.Pin))
	defer stranger.Close()
	assert.True(t, problem.Is(w.call(stranger, scheduler, w.address), problem.Forbidden))
}

func TestCertificatesRenewWhileCallsGoOn(t *testing.T) {
	const lifetime = 5 * time.Second
	w := newWorld(t, lifetime)
	dir := t.TempDir()
	host, err := w.start(dir, w.token(1).Text())
	require.NoError(t, err)
	sleeperDir, sleeperToken := t.TempDir(), w.token(1).Text()
	sleeper, err := w.start(sleeperDir, sleeperToken)
	require.NoError(t, err)

	identity, gateway := host.Identity(), w.Authority.Identity(rpc.Peer{Role: rpc.Gateway}, lifetime)
	hostAddress := w.serve(identity, func(http.ResponseWriter, *http.Request) {})
	var group sync.WaitGroup
	group.Go(func() { host.Stay(t.Context(), w.contact("")) })
	t.Cleanup(group.Wait)
	kept := rpc.NewClients(identity)
	defer kept.Close()
	for end := time.Now().Add(lifetime + 10*tick); time.Now().Before(end); time.Sleep(10 * tick) {
		toScheduler, toHost := rpc.NewClients(identity), rpc.NewClients(gateway)
		require.NoError(t, w.call(kept, scheduler, w.address))
		require.NoError(t, w.call(toScheduler, scheduler, w.address))
		require.NoError(t, w.call(toHost, identity.Peer, hostAddress))
		toScheduler.Close()
		toHost.Close()
	}
	stored, err := OpenHost(dir)
	require.NoError(t, err)
	assert.True(t, stored.Certified())

	t.Log("A host that was off past its expiry needs a new token, and is then itself again.")
	_, err = w.start(sleeperDir, "")
	assert.ErrorContains(t, err, "expired at")
	_, err = w.start(sleeperDir, sleeperToken)
	assert.ErrorContains(t, err, "used up")
	woken, err := w.start(sleeperDir, w.token(1).Text())
	require.NoError(t, err)
	assert.Equal(t, sleeper.ID, woken.ID)
	w.awaitAccess(woken, true)
}

func TestAccessComesBackUntilTheHostIsRemoved(t *testing.T) {
	w := newWorld(t, time.Hour)
	host, bystander := w.joined(), w.joined()
	dir := filepath.Dir(host.path)

	t.Log("Redis forgets its users, and Postgres is restored without its roles.")
	w.awaitAccess(host, true)
	require.NoError(t, w.Redis.Do(t.Context(), "ACL", "DELUSER", userPrefix+host.ID).Err())
	w.sql("DROP ROLE " + userPrefix + host.ID)
	w.awaitAccess(host, true)

	t.Log("Postgres is restored from before the host joined.")
	w.sql(`DELETE FROM host_identities WHERE id = $1`, host.ID)
	require.NoError(t, host.refresh(t.Context(), w.contact(""), patience))
	assert.Equal(t, 1, w.count(`host_identities WHERE id = $1`, host.ID))

	t.Log("The host is removed while its role owns something.")
	w.sql("SET LOCAL ROLE " + userPrefix + host.ID + "; SELECT lo_create(0)")
	clients := rpc.NewClients(host.Identity())
	defer clients.Close()
	require.NoError(t, w.call(clients, scheduler, w.address))
	w.sql(`UPDATE host_identities SET removed_at = now() WHERE id = $1`, host.ID)
	assert.ErrorContains(t, w.call(clients, scheduler, w.address), "was removed")
	w.awaitAccess(host, false)
	w.awaitAccess(bystander, true)
	assert.Eventually(t, func() bool { return w.count(`pg_roles WHERE rolname = $1`, userPrefix+host.ID) == 0 }, patience, tick)

	again, err := w.start(dir, "")
	if err == nil { // The scheduler was slow.
		err = again.refresh(t.Context(), w.contact(""), patience)
	}
	assert.ErrorContains(t, err, "was removed")
	_, err = host.join(t.Context(), w.contact(w.token(1).Text()))
	assert.ErrorContains(t, err, "was removed")
}

func TestHostsAreToldAddressesAndNoSecrets(t *testing.T) {
	for given, wanted := range map[string]string{
		"postgres://a:b@db.example.com:5/g?sslmode=verify-full&password=c&sslpassword=d": "postgres://db.example.com:5/g?sslmode=verify-full",
		"rediss://:b@redis.example.com/2":                                                "rediss://redis.example.com/2",
		"host=db.example.com password=b":                                                 "",
		"password=a:b":                                                                   "",
	} {
		assert.Equal(t, wanted, addressIn(given, "sslmode"))
	}
}
