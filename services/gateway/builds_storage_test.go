package gateway_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
	"github.com/glovebox/glovebox/services/internal/testimage"
)

func TestAnImageThatOutlivesItsBuildStillCounts(t *testing.T) {
	f := newFixture(t)
	attempt := f.attemptAt("app")
	id, _ := f.sandbox("")
	f.sql(`UPDATE sandboxes SET template_digest = $1 WHERE id = $2`, f.imageOf(attempt, "a step").Digest, id)
	f.do("POST", "/v1/builds/"+attempt.BuildID+"/cancel", "").expect(200)
	assert.Equal(t, 3, f.reclaimed())
	assert.True(t, f.storesBytes())
	f.sql(`UPDATE sandboxes SET ended_at = now()`)
	assert.Zero(t, f.reclaimed())
	assert.False(t, f.storesBytes())
}

func TestAnUploadStopsSoonAfterItPassesTheQuota(t *testing.T) {
	f := newFixture(t)
	f.sql(`UPDATE quotas SET storage_mib = 1`)
	archive := bytes.NewReader(testimage.Tar(t, testimage.File("large", strings.Repeat("x", 24<<20))))
	_, err := templates.Catalog{Pool: f.pool, TenantID: f.tenantID}.
		PutUpload(t.Context(), f.config.Ops.Images.Store, imagestore.DefaultLimits, "upload", archive)
	assert.True(t, problem.Is(err, problem.QuotaExceeded), "%v", err)
	assert.NotZero(t, archive.Len(), "all of it was written first")
}
