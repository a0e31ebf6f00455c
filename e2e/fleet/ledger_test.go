package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// ledger is a tenant, and all that its clients have been told.
type ledger struct {
	fleet         *fleet
	tenantID, key string
	quota         int
	clients       []*client
	// quiet is shared by the steps under way, and held alone by a verification.
	quiet sync.RWMutex

	mutex  sync.Mutex
	steps  map[string]int
	faults error
}

func (f *fleet) newLedger(t *testing.T, name string, quota int) *ledger {
	var tenant struct{ ID string }
	f.admin(t, http.MethodPost, "/tenants", harness.Object{"name": name}, &tenant)
	l := &ledger{fleet: f, tenantID: tenant.ID, quota: quota, steps: map[string]int{}}
	_, l.key = f.newKey(t, tenant.ID)
	l.setQuota(t, quota)
	return l
}

// setQuota also sets a rate, which nothing reaches, so that every request asks Redis.
func (l *ledger) setQuota(t *testing.T, sandboxes int) {
	l.fleet.admin(t, http.MethodPut, "/tenants/"+l.tenantID+"/quota", harness.Object{"sandboxes": sandboxes, "requests_per_second": 10_000}, nil)
}

func (l *ledger) newClient(random *rand.Rand) *client {
	c := &client{ledger: l, random: random}
	l.clients = append(l.clients, c)
	return c
}

// query reads one value from Postgres.
func (f *fleet) query(into any, sql string, arguments ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	connection, err := pgx.Connect(ctx, f.setting("GLOVEBOX_DATABASE_URL"))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	return connection.QueryRow(ctx, sql, arguments...).Scan(into)
}

// excuse passes over a failure that comes of a lost host. Its subject, which may be nil, can have gone with that host
// only if it had never been called safe elsewhere, and then leaves the ledger. Nothing else may ever be lost.
func (c *client) excuse(subject *entry, failure error) error {
	lost := c.fleet.lost.Load()
	if failure == nil || lost == nil {
		return failure
	}
	if subject != nil && !subject.shared && c.fleet.holds(lost, subject) {
		now, err := c.look(subject)
		if _, gone := refusedWith(err, "not_found"); gone && subject.snapshot || now.State == "failed" && now.Reason != "" {
			c.drop(subject)
			return nil
		}
	}
	if refused, ok := errors.AsType[*refusal](failure); ok && strings.Contains(refused.Detail, "lost") {
		return nil
	}
	return failure
}

// holds reports whether Postgres gives a sandbox or a snapshot to the host.
func (f *fleet) holds(h *host, e *entry) bool {
	var hostID string
	err := f.query(&hostID, `SELECT host_id FROM sandboxes WHERE id = $1 UNION SELECT host_id FROM snapshots WHERE id = $1`, e.id)
	return err == nil && hostID == h.id
}

// verify stops the load, and holds Postgres, the hosts and the ledgers to one another.
func (f *fleet) verify(t *testing.T) {
	t.Helper()
	f.steady.quiet.Lock()
	defer f.steady.quiet.Unlock()
	defer f.lost.Store(nil)
	for _, l := range []*ledger{f.steady, f.aimed.ledger} {
		assert.NoError(t, l.faults, "the load met these")
		l.faults = nil
		harness.Eventually(t, l.compare)
		l.readAll(t)
	}
	require.NoError(t, f.operator.try(f.env, gloveboxd, "check", "--patience", harness.Patience.String()))
}

// compare fails unless the tenant has just what was acknowledged, each running sandbox runs on one host, and the quota
// counts exactly those.
func (l *ledger) compare() error {
	want, running := map[string]string{}, 0
	for _, c := range l.clients {
		for _, e := range slices.Clone(c.entries) {
			if err := c.compare(e); err != nil {
				if _ = c.excuse(e, err); slices.Contains(c.entries, e) {
					return err
				}
				continue
			}
			if want[e.id] = e.path(); e.running() {
				running++
			}
		}
	}
	for _, kind := range []string{"/v1/sandboxes", "/v1/snapshots"} {
		var list struct{ Items []shown }
		if err := l.fleet.persist(l.key, http.MethodGet, kind, nil, &list); err != nil {
			return err
		}
		for _, item := range list.Items {
			if item.State == "failed" {
				if err := l.fleet.persist(l.key, http.MethodDelete, kind+"/"+item.ID, nil, nil); err != nil {
					return err
				}
			} else if want[item.ID] == "" {
				return fmt.Errorf("nobody was told of %s/%s, which is %s", kind, item.ID, item.State)
			}
			delete(want, item.ID)
		}
	}
	if len(want) > 0 {
		return fmt.Errorf("no list has %v", slices.Collect(maps.Values(want)))
	}
	var quota struct{ Used map[string]int }
	if err := l.fleet.persist(l.key, http.MethodGet, "/v1/quota", nil, &quota); err != nil {
		return err
	}
	if used := quota.Used; running > l.quota || used["sandboxes"] != running || used["vcpus"] != running || used["memory_mib"] != running*memoryMiB {
		return fmt.Errorf("%d sandboxes run under a quota of %d, which counts %v", running, l.quota, used)
	}
	return nil
}

func (c *client) compare(e *entry) error {
	now, err := c.look(e)
	if err != nil || e.snapshot {
		return err
	}
	state, places := "running", 1
	if e.paused {
		state, places = "paused", 0
	}
	if hosts := c.fleet.runsOn(e.id); now.State != state || len(hosts) != places {
		return fmt.Errorf("sandbox %s should be %s, but is %s (%s) and runs on %v", e.id, state, now.State, now.Reason, hosts)
	}
	return nil
}

// readAll reads every running sandbox, and a copy of each saved state that has not yet been read.
func (l *ledger) readAll(t *testing.T) {
	t.Helper()
	l.setQuota(t, l.quota+1)
	defer l.setQuota(t, l.quota)
	for _, c := range l.clients {
		for _, e := range slices.Clone(c.entries) {
			if e.running() {
				assert.NoError(t, c.read(e))
			} else if !e.proven {
				assert.NoError(t, c.readCopy(e))
			}
		}
	}
}

func (c *client) readCopy(e *entry) error {
	duplicate := c.fork
	if e.snapshot {
		duplicate = func(e *entry) (*entry, error) { return c.create(e, nil) }
	}
	copied, err := duplicate(e)
	if err != nil {
		return err
	}
	e.proven = true
	return errors.Join(c.read(copied), c.delete(copied))
}

// doubt has the next verification read every saved state again.
func (l *ledger) doubt() {
	l.quiet.Lock()
	defer l.quiet.Unlock()
	for _, c := range l.clients {
		for _, e := range c.entries {
			e.proven = false
		}
	}
}
