package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListsFilterAndPage(t *testing.T) {
	f := newFixture(t)
	parentID, parent := f.sandbox(`{"labels": {"team": "a=b"}}`)
	children := f.do("POST", parent+"/forks", `{"count": 5, "labels": {"team": "forks"}}`).expect(201)
	assert.Equal(t, parentID, children.column("parent")[4])
	f.sql(`UPDATE sandboxes SET created_at = now()`) // The children of a fork share their time.

	var listed []any
	for query := "?limit=2&label=team=forks"; ; {
		page := f.do("GET", "/v1/sandboxes"+query, "").expect(200)
		if listed = append(listed, page.column("id")...); page.text("next_cursor") == "" {
			break
		}
		query = "?limit=2&label=team=forks&cursor=" + page.text("next_cursor")
	}
	assert.ElementsMatch(t, children.column("id"), listed)
	assert.Equal(t, []any{parentID}, f.do("GET", "/v1/sandboxes?label=team=a=b", "").column("id"))

	f.do("POST", parent+"/pause", "").expect(200)
	assert.Equal(t, []any{parentID}, f.do("GET", "/v1/sandboxes?state=paused", "").column("id"))
	f.do("DELETE", parent, "").expect(204)
	assert.NotContains(t, f.do("GET", "/v1/sandboxes", "").column("id"), parentID)
	assert.Equal(t, "deleted", f.do("GET", parent, "").text("state"))
}

func TestPatchTellsAbsentLabelsFromEmptyOnes(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox(`{"labels": {"a": "b"}}`)
	assert.Equal(t, object{"a": "b"}, f.do("PATCH", sandbox, `{"timeout_seconds": 5}`).object()["labels"])
	cleared := f.do("PATCH", sandbox, `{"labels": {}}`).object()
	assert.Equal(t, object{}, cleared["labels"])
	assert.EqualValues(t, 5, cleared["timeout_seconds"])
}

func TestSnapshots(t *testing.T) {
	f := newFixture(t)
	firstID, first := f.sandbox("")
	_, second := f.sandbox("")
	full := f.do("POST", first+"/snapshots", "").expect(201)
	disk := f.do("POST", second+"/snapshots", `{"name": "clean", "memory": false}`).expect(201)
	assert.Equal(t, []any{"disk", "full"}, f.do("GET", "/v1/snapshots", "").column("kind"))
	assert.InDelta(t, 1.5, full.object()["stopped_ms"], 0)
	assert.Equal(t, []any{full.text("id")}, f.do("GET", "/v1/snapshots?sandbox="+firstID, "").column("id"))
	assert.Equal(t, []any{disk.text("id")}, f.do("GET", "/v1/snapshots?name=clean", "").column("id"))

	f.do("DELETE", "/v1/snapshots/"+full.text("id"), "").expect(204)
	f.do("GET", "/v1/snapshots/"+full.text("id"), "").problem(404, "not_found")
}

// dieAfterWork does what is asked, and then breaks the connection instead of answering.
func dieAfterWork(_ http.ResponseWriter, r *http.Request, fake http.Handler) {
	fake.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func TestCreateOutlastsASchedulerThatDies(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	f.scheduler.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		if calls.Add(1) <= 3 {
			dieAfterWork(w, r, fake)
		}
		fake.ServeHTTP(w, r)
	})
	f.sandbox("")
	require.Equal(t, 1, f.count("sandboxes"))
}
