package gateway_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func (f *fixture) volume(name string) (id, path string) {
	id = f.do("POST", "/v1/volumes", `{"name": "`+name+`", "size_mib": 1}`).expect(201).text("id")
	return id, "/v1/volumes/" + id
}

func TestVolumesFillAQuotaExactly(t *testing.T) {
	f := newFixture(t)
	f.sql(`UPDATE quotas SET storage_mib = 25`)
	var answers []<-chan answer
	for n := range 8 {
		answers = append(answers, f.start("POST", "/v1/volumes", fmt.Sprintf(`{"name": "v%d", "size_mib": 10}`, n)))
	}
	var made []string
	for _, coming := range answers {
		if got := <-coming; got.status == 201 {
			made = append(made, got.text("id"))
		} else {
			assert.Contains(t, got.problem(429, "quota_exceeded"), "25 with 20 used")
		}
	}
	assert.Len(t, made, 2)

	const last = `{"name": "last", "size_mib": 5}`
	id := f.do("POST", "/v1/volumes", last, once, "k").expect(201).text("id")
	f.sql(`UPDATE idempotent_requests SET status = NULL`) // The answer was not stored, so the repeat does the work again.
	assert.Equal(t, id, f.do("POST", "/v1/volumes", last, once, "k").expect(201).text("id"))
	f.do("POST", "/v1/volumes", last).problem(409, "already_exists")
	f.do("POST", "/v1/volumes", `{"name": "a/b"}`).problem(400, "invalid_request")
	f.do("DELETE", "/v1/volumes/"+id, "").expect(204)
	f.do("DELETE", "/v1/volumes/"+id, "").problem(404, "not_found")
	again := f.do("POST", "/v1/volumes", last).expect(201).text("id")
	assert.Equal(t, []any{again}, f.do("GET", "/v1/volumes?name=last", "").column("id"))
	assert.Equal(t, []int{4, 1}, []int{f.count(`audit_events WHERE action = 'volume.created'`), f.count(`audit_events WHERE action = 'volume.deleted'`)})
}

func TestNobodyGainsAVolume(t *testing.T) {
	f := newFixture(t)
	f.agent.refuse(guest, "the request got through")
	id, own := f.volume("own")
	otherID, other := f.volume("other")

	limited := f.token(`{"volumes": ["` + id + `"]}`)
	assert.Equal(t, []any{"volumes:read", "volumes:write"}, limited.do("GET", "/v1/me", "").object()["scopes"])
	for _, holder := range []client{limited, limited.token("")} {
		assert.Equal(t, []any{id}, holder.do("GET", "/v1/volumes", "").column("id"))
		holder.do("PUT", own+"/files?path=a", "a").problem(413, guest)
		holder.do("GET", other, "").problem(404, "not_found")
		holder.do("PUT", other+"/files?path=a", "a").problem(404, "not_found")
		holder.do("DELETE", own, "").problem(403, "forbidden")
		holder.do("PATCH", own, `{"size_mib": 2}`).problem(403, "forbidden")
		holder.do("POST", "/v1/volumes", `{"name": "new"}`).problem(403, "forbidden")
		holder.do("POST", "/v1/sandboxes", "").problem(403, "forbidden")
		holder.do("POST", "/v1/tokens", `{"volumes": ["`+otherID+`"]}`).problem(403, "forbidden")
	}
	f.do("POST", "/v1/tokens", `{"volumes": ["nosuch"]}`).problem(404, "not_found")
	f.newKey(f.newTenant(), nil).do("POST", "/v1/tokens", `{"volumes": ["`+id+`"]}`).problem(404, "not_found")

	plainID, plain := f.sandbox("")
	confined := f.token(`{"sandboxes": ["` + plainID + `"]}`)
	confined.do("POST", "/v1/tokens", `{"volumes": ["`+id+`"]}`).problem(403, "forbidden")
	limited.do("POST", "/v1/tokens", `{"sandboxes": ["`+plainID+`"]}`).problem(403, "forbidden")

	const writable, readOnly = `{"volumes": [{"volume": "own", "path": "/a"}]}`, `{"volumes": [{"volume": "own", "path": "/a", "read_only": true}]}`
	maker := f.newKey(f.tenantID, []string{"sandboxes:write"})
	reader := f.newKey(f.tenantID, []string{"sandboxes:write", "volumes:read"})
	assert.Contains(t, maker.do("POST", "/v1/sandboxes", readOnly).problem(403, "forbidden"), "volumes:read")
	assert.Contains(t, reader.do("POST", "/v1/sandboxes", writable).problem(403, "forbidden"), "volumes:write")
	reader.do("POST", "/v1/sandboxes", readOnly).expect(201)
	f.newKey(f.tenantID, []string{"webhooks:write"}).do("POST", "/v1/webhooks", `{"url": "https://example.com", "events": ["volume.lost"]}`).problem(403, "forbidden")

	mountingID, mounting := f.sandbox("")
	f.sql(`UPDATE sandboxes SET volumes = $2 WHERE id = $1`, mountingID, `[{"volume": "`+id+`", "name": "own", "path": "/a"}]`)
	f.sql(`INSERT INTO volume_mounts VALUES ($1, $2)`, id, mountingID)
	snapshotOf := func(sandbox string) string {
		return `{"snapshot": "` + f.do("POST", sandbox+"/snapshots", "").expect(201).text("id") + `"}`
	}
	maker.do("POST", mounting+"/rollback", snapshotOf(mounting)).expect(200)
	assert.Contains(t, reader.do("POST", mounting+"/rollback", snapshotOf(plain)).problem(403, "forbidden"), "volumes:write")
	f.do("POST", mounting+"/rollback", snapshotOf(plain)).expect(200)

	assert.Equal(t, []any{mountingID}, f.do("GET", own, "").object()["sandboxes"])
	assert.Empty(t, limited.do("GET", own, "").object()["sandboxes"])
	assert.Contains(t, f.do("DELETE", own, "").problem(409, "wrong_state"), mountingID)
}

func TestAWriteToAVolumeIsRepeatedOnlyIfItCannotHaveBeenMade(t *testing.T) {
	f := newFixture(t)
	_, volume := f.volume("data")
	var calls atomic.Int32
	failFirst := func(fail func(http.ResponseWriter, *http.Request)) {
		calls.Store(0)
		f.agent.intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			if calls.Add(1) == 1 {
				fail(w, r)
			} else {
				problem.Write(w, r, problem.New(guest, "the second try got through"))
			}
		})
	}
	failFirst(func(w http.ResponseWriter, r *http.Request) {
		problem.Write(w, r, problem.New(problem.StaleEpoch, "stale"))
	})
	f.do("PUT", volume+"/files?path=a", "a").problem(413, guest)
	breakOff := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	failFirst(breakOff)
	f.do("GET", volume+"/files/stat?path=a", "").problem(413, guest)
	failFirst(breakOff)
	f.do("DELETE", volume+"/files?path=a", "").problem(409, "interrupted")
}
