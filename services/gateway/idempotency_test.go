package gateway_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const once = "Idempotency-Key"

func TestRepeatGetsTheSameAnswer(t *testing.T) {
	f := newFixture(t)
	first := f.do("POST", "/v1/sandboxes", `{"vcpus": 1, "labels": {"a": "b"}}`, once, "k").expect(201)
	f.do("DELETE", "/v1/sandboxes/"+first.text("id"), "").expect(204)

	elsewhere := client{t: t, url: f.startGateway(), key: f.key}
	repeat := elsewhere.do("POST", "/v1/sandboxes", `{"labels":{"a":"b"},"vcpus":1}`, once, "k").expect(201)
	assert.Equal(t, first.body, repeat.body)
	assert.Equal(t, "true", repeat.header.Get("Idempotent-Replayed"))

	f.do("POST", "/v1/sandboxes", `{"vcpus": 2}`, once, "k").problem(422, "idempotency_mismatch")
	f.newKey(f.tenantID, []string{"files:read"}).
		do("POST", "/v1/sandboxes", `{"vcpus": 1, "labels": {"a": "b"}}`, once, "k").problem(403, "forbidden")
	require.Equal(t, 1, f.count("sandboxes"))

	f.newKey(f.newTenant(), nil).do("POST", "/v1/sandboxes", `{"vcpus": 1, "labels": {"a": "b"}}`, once, "k").expect(201)
	require.Equal(t, 2, f.count("sandboxes"))
}

func TestARepeatMustHaveTheSameQuery(t *testing.T) {
	f := newFixture(t)
	build := func(query string) answer { return f.do("POST", "/v1/builds/archive?"+query, "", once, "k") }
	first := build("template=a&runtime=gvisor").expect(201)
	for _, same := range []string{"runtime=gvisor&template=%61", "template=a&runtime=gvisor&wait=false"} {
		assert.Equal(t, first.body, build(same).expect(201).body)
	}
	for _, other := range []string{"template=b&runtime=gvisor", "template=a"} {
		build(other).problem(422, "idempotency_mismatch")
	}
	assert.Equal(t, 1, f.count("builds"))
}

func TestConcurrentRepeatsShareTheirWork(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	const repeats = 5
	together := func(fake *interceptor, path, body string) (answers []answer) {
		var arrived sync.WaitGroup
		arrived.Add(repeats)
		fake.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
			arrived.Done()
			arrived.Wait()
			fake.ServeHTTP(w, r)
		})
		var pending []<-chan answer
		for range repeats {
			pending = append(pending, f.start("POST", path, body, once, path))
		}
		for _, result := range pending {
			answers = append(answers, <-result)
		}
		return answers
	}

	forks := together(&f.scheduler.interceptor, sandbox+"/forks", `{"count": 3}`)
	for _, fork := range forks {
		assert.Equal(t, forks[0].column("id"), fork.expect(201).column("id"))
	}
	assert.Equal(t, 4, f.count("sandboxes"))

	for _, result := range together(&f.agent.interceptor, sandbox+"/exec", `{"command": "cat"}`) {
		result.expect(200)
	}
	assert.Equal(t, 1, f.agent.commandsRun())
}

func TestOnlyADefiniteRefusalFreesTheKey(t *testing.T) {
	f := newFixture(t, impatient)
	f.scheduler.refuse("no_capacity", "full")
	f.do("POST", "/v1/sandboxes", `{"vcpus": 2}`, once, "k").problem(503, "no_capacity")

	f.scheduler.intercept(dieAfterWork)
	f.do("POST", "/v1/sandboxes", "", once, "k").problem(503, "unavailable")
	f.scheduler.refuse("no_capacity", "full") // This refusal says nothing of the try before it.
	f.do("POST", "/v1/sandboxes", "", once, "k").problem(503, "no_capacity")
	f.scheduler.intercept(nil)
	id := f.do("POST", "/v1/sandboxes", "", once, "k").expect(201).text("id")
	assert.Equal(t, 1, f.count("sandboxes"))

	exec := "/v1/sandboxes/" + id + "/exec"
	f.agent.intercept(dieAfterWork)
	f.do("POST", exec, `{"command": "cat"}`, once, "e").problem(409, "interrupted")
	f.agent.intercept(nil)
	f.do("POST", exec, `{"command": "cat"}`, once, "e").expect(200)
	assert.Equal(t, 1, f.agent.commandsRun())
}

func TestAChangeThatFailedForAPassingCauseFreesItsKey(t *testing.T) {
	f := newFixture(t, impatient)
	id, sandbox := f.sandbox("")
	snapshot := f.do("POST", sandbox+"/snapshots", "").expect(201).text("id")
	for _, c := range []struct {
		path, body string
		epoch      int
	}{
		{"/v1/sandboxes", "", 1}, {sandbox + "/forks", `{"count": 1}`, 1}, {sandbox + "/snapshots", "", 0},
		{sandbox + "/rollback", `{"snapshot": "` + snapshot + `"}`, 2},
	} {
		for _, recorded := range []string{"interrupted", "no_capacity", "unavailable"} {
			key := c.path + recorded
			keyIsKept := func() bool {
				f.do("POST", c.path, c.body, once, key).problem(503, "unavailable")
				return f.count("idempotent_requests WHERE key = '"+key+"'") == 1
			}
			f.scheduler.refuse(problem.Unavailable, "later")
			require.True(t, keyIsKept(), "the change may be under way")

			var seed string
			require.NoError(t, f.pool.QueryRow(t.Context(), `SELECT seed FROM idempotent_requests WHERE key = $1`, key).Scan(&seed))
			object := ids.Derive(seed, 0)
			if c.epoch > 1 {
				c.epoch++
				f.sql(`INSERT INTO rollbacks (sandbox_id, id, epoch) VALUES ($1, $2, $3)`, id, object, c.epoch)
				object = id
			}
			f.sql(`INSERT INTO failed_changes (object_id, epoch, code, detail) VALUES ($1, $2, $3, '')`, object, c.epoch, recorded)
			assert.Equal(t, recorded == "interrupted", keyIsKept(), key)
		}
	}
}

func TestARepeatIsMarkedAndSentAgainIfTheAgentKeptItWaiting(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	marks := make(chan string, 3)
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		switch marks <- r.Header.Get(guestlink.RepeatHeader); len(marks) {
		case 1:
			dieAfterWork(w, r, fake)
		case 2:
			problem.Write(w, r, problem.New(problem.Unavailable, "it waited"))
		default:
			fake.ServeHTTP(w, r)
		}
	})
	f.do("POST", sandbox+"/exec", `{"command": "cat"}`, once, "e").problem(409, "interrupted")
	f.do("POST", sandbox+"/exec", `{"command": "cat"}`, once, "e").expect(200)
	assert.Equal(t, []string{"", "true", "true"}, []string{<-marks, <-marks, <-marks})
}

func TestRepeatedKeyCreationStoresNoSecret(t *testing.T) {
	f := newFixture(t)
	keys := "/v1/admin/tenants/" + f.newTenant() + "/keys"
	first := f.admin.do("POST", keys, "", once, "k").expect(201)
	assert.Equal(t, first.body, f.admin.do("POST", keys, "", once, "k").expect(201).body)
	assert.Len(t, f.admin.do("GET", keys, "").column("id"), 1)
	assert.Equal(t, 1, f.count("idempotent_requests WHERE body IS NULL"))

	f.newKey("", nil).do("POST", keys, "", once, "k").problem(422, "idempotency_mismatch")
	assert.NotEqual(t, first.text("key"), f.admin.do("POST", keys, "").text("key"))
}

func TestOldKeysArePurged(t *testing.T) {
	f := newFixture(t)
	f.do("POST", "/v1/sandboxes", "", once, "young").expect(201)
	f.sql(`INSERT INTO idempotent_requests (tenant_id, key, request_hash, seed, expires_at)
		SELECT '', n::text, '', '', now() FROM generate_series(1, 2500) n`)
	f.startGateway()
	require.Eventually(t, func() bool { return f.count("idempotent_requests") == 1 }, patience, tick)
	assert.Equal(t, 1, f.count("idempotent_requests WHERE key = 'young'"))
}
