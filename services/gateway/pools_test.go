package gateway_test

import (
	"fmt"
	"maps"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var poolsMade atomic.Int64

func init() {
	maps.Copy(walked, map[string]trial{
		"createPool": {body: `{"template": "pooled", "minimum": 1}`}, "updatePool": {body: `{"minimum": 0}`},
		"listPools": {}, "getPool": {}, "deletePool": {},
	})
	objects["pool"] = func(s *scene) string {
		s.f.installPooledTemplate()
		return s.make(s.f.admin, "/v1/admin/pools", fmt.Sprintf(`{"tenant": "{tenant}", "template": "pooled", "disk_mib": %d, "minimum": 1}`, poolsMade.Add(1)))
	}
}

func (f *fixture) installPooledTemplate() {
	f.count(`install_template(NULL, 'pooled', 'sha256:0')`)
}

func TestPoolsAreOneOfAKindAndNameWhatExists(t *testing.T) {
	f := newFixture(t)
	f.installPooledTemplate()
	const path, body = "/v1/admin/pools", `{"template": "pooled", "runtime": "qemu", "memory_mib": 256, "minimum": 3}`
	made := f.admin.do("POST", path, body, "Idempotency-Key", "once")
	made.expect(201)
	assert.NotContains(t, made.body, "vcpus", "what was left out stays so")
	require.Equal(t, made.text("id"), f.admin.do("POST", path, body, "Idempotency-Key", "once").text("id"))
	f.admin.do("POST", path, body).problem(409, "already_exists")

	assert.Contains(t, f.admin.do("POST", path, `{"template": "pooled:none", "minimum": 1}`).problem(404, "not_found"), "pooled:none")
	assert.Contains(t, f.admin.do("POST", path, `{"tenant": "nobody", "template": "pooled", "minimum": 1}`).problem(404, "not_found"), "nobody")
	f.admin.do("POST", path, `{"template": "pooled", "minimum": -1}`).problem(400, "invalid_request")

	one := path + "/" + made.text("id")
	f.sql(`INSERT INTO pool_hosts VALUES ($1, $2, 'sha256:0', 2, 1, 'its problem')`, made.text("id"), hostID)
	assert.Subset(t, f.admin.do("GET", one, "").object(), object{"ready": 2.0, "problem": "its problem"})
	f.sql(`UPDATE hosts SET removed_at = now(), lost_at = now()`)
	assert.Zero(t, f.admin.do("GET", one, "").object()["ready"], "a removed host does not count")

	assert.Contains(t, f.admin.do("PATCH", one, `{"minimum": 0}`).body, `"minimum":0`)
	f.admin.do("DELETE", one, "").expect(204)
	f.admin.do("DELETE", one, "").problem(404, "not_found")
	f.admin.do("PATCH", one, `{"minimum": 1}`).problem(404, "not_found")
}
