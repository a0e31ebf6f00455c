package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/internal/testimage"
)

// attemptAt starts a build, and takes it as its worker would.
func (f *fixture) attemptAt(template string) templates.Attempt {
	id := f.do("POST", "/v1/builds", `{"template": "`+template+`", "dockerfile": "FROM scratch"}`).expect(201).text("id")
	attempt, err := templates.Claim(f.t.Context(), f.pool, id, time.Hour)
	require.NoError(f.t, err)
	return attempt
}

func (f *fixture) imageOf(attempt templates.Attempt, contents string) imagestore.Image {
	store := f.config.Ops.Images.Store
	store.Hold = attempt.Hold
	layer, err := store.Put(f.t.Context(), strings.NewReader(contents))
	require.NoError(f.t, err)
	image, err := store.PutImage(f.t.Context(), []imagestore.Blob{layer}, imagestore.Image{}.Config)
	require.NoError(f.t, err)
	return image
}

func (f *fixture) publish(attempt templates.Attempt, contents string) imagestore.Image {
	image := f.imageOf(attempt, contents)
	require.NoError(f.t, attempt.Publish(f.t.Context(), image, nil))
	return image
}

// reclaimed returns how many blobs are left after a reclaim with no grace.
func (f *fixture) reclaimed() int {
	store := f.config.Ops.Images.Store
	require.NoError(f.t, templates.Reclaim(f.t.Context(), f.pool, store, 0))
	left, err := filepath.Glob(store.Dir + "/blobs/*/*")
	require.NoError(f.t, err)
	return len(left)
}

func (f *fixture) storesBytes() bool {
	charged := f.count(`quotas WHERE tenant_id = $1 AND used_storage_bytes > 0`, f.tenantID)
	assert.Equal(f.t, charged, f.count(`usage_intervals WHERE tenant_id = $1 AND stored_bytes > 0 AND ended_at IS NULL`, f.tenantID))
	return charged > 0
}

func TestTheQuotaOfBuildsIsExact(t *testing.T) {
	f := newFixture(t)
	f.sql(`UPDATE quotas SET builds = 2`)
	var answers []<-chan answer
	for n := range 10 {
		answers = append(answers, f.start("POST", "/v1/builds", fmt.Sprintf(`{"template": "t%d", "dockerfile": "FROM scratch"}`, n)))
	}
	var admitted []string
	for _, pending := range answers {
		if got := <-pending; got.status == 201 {
			admitted = append(admitted, got.text("id"))
		} else {
			assert.Contains(t, got.problem(429, "quota_exceeded"), "builds")
		}
	}
	require.Len(t, admitted, 2)
	for range 2 {
		f.do("POST", "/v1/builds/"+admitted[0]+"/cancel", "").expect(200)
	}
	f.do("POST", "/v1/builds", newBuild).expect(201)
	f.do("POST", "/v1/builds", newBuild).problem(429, "quota_exceeded")
}

func TestTheLaterBuildWinsAndOnlyAnAdminShares(t *testing.T) {
	f := newFixture(t)
	earlier, later, cancelled := f.attemptAt("app"), f.attemptAt("app"), f.attemptAt("app")
	f.do("GET", "/v1/templates/app", "").problem(404, "not_found")
	f.publish(later, "later")
	f.publish(earlier, "earlier")
	image := f.imageOf(cancelled, "cancelled")
	f.do("POST", "/v1/builds/"+cancelled.BuildID+"/cancel", "").expect(200)
	assert.ErrorIs(t, cancelled.Publish(t.Context(), image, nil), templates.ErrOver)
	f.do("POST", "/v1/builds/"+later.BuildID+"/cancel", "").problem(409, "wrong_state")
	assert.Equal(t, object{"latest": 2.0, "old": 1.0}, f.do("PUT", "/v1/templates/app/tags/old", `{"version": 1}`).expect(200).object()["tags"])
	first := f.do("GET", "/v1/templates/app/versions?limit=1", "").expect(200)
	assert.Equal(t, []any{1.0}, f.do("GET", "/v1/templates/app/versions?cursor="+first.text("next_cursor"), "").column("version"))
	assert.Equal(t, 2, f.count(`audit_events WHERE action = 'build.succeeded'`))

	stranger := f.newKey(f.newTenant(), nil)
	stranger.do("GET", "/v1/templates/app", "").problem(404, "not_found")
	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/templates/app/sharing", `{"shared": true}`).expect(200)
	assert.Equal(t, []any{false}, stranger.do("GET", "/v1/templates", "").column("owned"))
	stranger.do("DELETE", "/v1/templates/app", "").problem(403, "forbidden")
	stranger.do("PUT", "/v1/templates/app/tags/latest", `{"version": 1}`).problem(403, "forbidden")
}

func TestAPathTakesEveryNameThatABuildDoes(t *testing.T) {
	f := newFixture(t)
	name := "my-app_v1." + strings.Repeat("x", 53)
	f.publish(f.attemptAt(name), "contents")
	path := "/v1/templates/" + name
	assert.Equal(t, object{"latest": 1.0, "V1.2-rc_1": 1.0}, f.do("PUT", path+"/tags/V1.2-rc_1", `{"version": 1}`).expect(200).object()["tags"])
	assert.Contains(t, f.do("PUT", path+"/tags/a:b", `{"version": 1}`).problem(404, "not_found"), "must match")
	f.do("GET", path+"x", "").problem(404, "not_found")
	f.do("DELETE", path, "").expect(204)
}

func TestBlobsLastAsLongAsTheirUse(t *testing.T) {
	f := newFixture(t)
	attempt := f.attemptAt("app")
	f.imageOf(attempt, "a step")
	assert.Equal(t, 3, f.reclaimed(), "a build under way")
	image := f.publish(attempt, "the result")
	assert.Equal(t, 3, f.reclaimed(), "a version")

	other := *f
	other.tenantID = f.newTenant()
	other.client = f.newKey(other.tenantID, nil)
	_, found, err := other.attemptAt("app").OwnedLayer(t.Context(), image.Layers[0].Digest)
	require.NoError(t, err)
	assert.False(t, found, "another tenant's layer")
	_, found, err = f.attemptAt("app").OwnedLayer(t.Context(), image.Layers[0].Digest)
	require.NoError(t, err)
	assert.True(t, found)

	id, _ := f.sandbox("")
	f.sql(`UPDATE sandboxes SET template_digest = $1 WHERE id = $2`, image.Digest, id)
	f.do("DELETE", "/v1/templates/app", "").expect(204)
	assert.Equal(t, 3, f.reclaimed(), "a sandbox")
	assert.True(t, f.storesBytes())
	f.sql(`UPDATE sandboxes SET ended_at = now()`)
	assert.Zero(t, f.reclaimed())
	assert.False(t, f.storesBytes())

	f.sql(`UPDATE quotas SET storage_mib = 1`)
	f.do("POST", "/v1/uploads", string(testimage.Tar(t, testimage.File("large", strings.Repeat("x", 1<<20))))).problem(429, "quota_exceeded")
	assert.Contains(t, f.do("POST", "/v1/uploads", string(testimage.Tar(t, testimage.File("../up", "")))).problem(400, "invalid_request"), "../up")
	f.do("POST", "/v1/uploads", string(testimage.Saved(t, "x"))).expect(201)
	assert.Equal(t, 1, f.reclaimed())
	f.sql(`UPDATE uploads SET expires_at = now()`)
	assert.Zero(t, f.reclaimed())

	f.publish(f.attemptAt("last"), "last")
	f.attemptAt("last")
	f.sql(`UPDATE tenants SET state = 'deleting' WHERE id = $1`, f.tenantID)
	f.sql(`WITH a AS (DELETE FROM sandboxes), b AS (DELETE FROM templates WHERE tenant_id = $1) DELETE FROM tenants WHERE id = $1`, f.tenantID)
	assert.Zero(t, f.reclaimed(), "a deleted tenant")
}

func TestABuildOutlivesItsWorkerButNotItsTenant(t *testing.T) {
	f := newFixture(t)
	attempt := f.attemptAt("app")
	id, _ := f.sandbox(`{"labels": {"` + templates.BuildLabel + `": "` + attempt.Label() + `"}}`)
	strays := func() []templates.Stray {
		found, err := templates.Strays(t.Context(), f.pool)
		require.NoError(t, err)
		return found
	}
	assert.Empty(t, strays())
	for range 3 {
		require.NoError(t, attempt.Beat(t.Context(), 0, templates.LogChunk{}))
		require.NoError(t, templates.Repair(t.Context(), f.pool, time.Hour))
		assert.ErrorIs(t, attempt.Beat(t.Context(), time.Hour, templates.LogChunk{}), templates.ErrOver)
		assert.Equal(t, []templates.Stray{{TenantID: f.tenantID, ID: id}}, strays())
		attempt, _ = templates.Claim(t.Context(), f.pool, attempt.BuildID, time.Hour)
	}
	assert.Equal(t, 1, f.count(`builds WHERE error_code = 'interrupted' AND spec IS NULL`))

	f.attemptAt("app")
	f.admin.do("POST", "/v1/admin/tenants/"+f.tenantID+"/suspend", "").expect(200)
	require.NoError(t, templates.Repair(t.Context(), f.pool, time.Hour))
	assert.Equal(t, 1, f.count(`builds WHERE error_code = 'tenant_suspended'`))
	assert.Zero(t, f.count(`quotas WHERE used_builds > 0`))
}

func TestABuildsLogResumesAndIsBounded(t *testing.T) {
	f := newFixture(t)
	attempt := f.attemptAt("app")
	path := "/v1/builds/" + attempt.BuildID + "/logs"
	write := func(text string) {
		require.NoError(t, attempt.Beat(t.Context(), time.Hour, templates.LogChunk{Data: []byte(text)}))
	}
	write("one")
	assert.Contains(t, f.firstLine(path).body, `"one"`)
	write("two")
	assert.Equal(t, []object{{"type": "output", "data": "two", "cursor": "6"}}, f.do("GET", path+"?follow=false&cursor=3", "").events())
	write(strings.Repeat("x", templates.KeptLogBytes))
	require.NoError(t, attempt.Fail(t.Context(), problem.New(problem.InvalidRequest, "a NUL \x00")))
	events := f.do("GET", path, "").events()
	require.Len(t, events, 2)
	assert.Equal(t, []any{6.0, "failed"}, []any{events[0]["lost_bytes"], events[1]["build"].(object)["state"]})
}

func TestACancelledBuildDropsItsPasswordAndItsSandbox(t *testing.T) {
	registry := testimage.StartRegistry(t, "sesame")
	reference := registry.Push(t, "app", testimage.Image(t, "amd64"))
	f := newFixture(t, func(config *gateway.Config) {
		config.Builds.Workers, config.Ops.Images.Registries.PlainHTTP = 1, []string{registry.Host}
		config.Ops.Addresses.Open = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	f.agent.intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a hang-up.
		<-r.Context().Done()
	})
	id := f.do("POST", "/v1/builds", fmt.Sprintf(`{"template": "app", "image": %q, "credentials": [{"username": %q, "password": "sesame"}]}`,
		reference, testimage.Username)).expect(201).text("id")
	require.Eventually(t, func() bool { return f.count(`sandboxes WHERE state = 'running'`) == 1 }, patience, tick)
	assert.Zero(t, f.count(`builds WHERE position('sesame'::bytea IN spec::bytea) > 0`)+f.count(`audit_events WHERE details::text LIKE '%sesame%'`))
	f.do("POST", "/v1/builds/"+id+"/cancel", "").expect(200)
	require.Eventually(t, func() bool { return f.count(`sandboxes WHERE state = 'deleted'`) == 1 }, patience, tick)
	assert.Zero(t, f.count(`builds WHERE spec IS NOT NULL`)+f.count(`river_leader`))
}
