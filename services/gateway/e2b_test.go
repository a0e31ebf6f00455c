package gateway_test

import (
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are the cases in which E2B's protocol meets the native API or an outage. The rest are in e2e/e2b.

func TestE2BDeletesWhatANameWouldStart(t *testing.T) {
	f := newFixture(t)
	image, err := f.config.Ops.Images.Store.PutImage(t.Context(), nil, v1.Config{})
	require.NoError(t, err)
	_, sandbox := f.sandbox("")
	share := func(snapshot string) {
		f.sql(`SELECT install_template($1, 'myapp', $2)`, f.tenantID, image.Digest)
		f.do("POST", sandbox+"/snapshots", `{"name": "`+snapshot+`"}`).expect(201)
	}
	deletionLeaves := func(name string, status, templates, snapshots int) {
		t.Helper()
		f.do("DELETE", "/templates/"+name, "").expect(status)
		require.Equal(t, []int{templates, snapshots}, []int{f.count(`templates WHERE name = 'myapp'`), f.count(`snapshots WHERE state = 'ready'`)})
	}

	share("myapp")
	share("myapp:v2")
	deletionLeaves("myapp:default", 400, 1, 2)
	deletionLeaves("myapp:v2", 204, 1, 1)
	deletionLeaves("myapp", 204, 0, 1)

	// With no default tag, the template is not what the name starts.
	share("myapp")
	f.do("DELETE", "/v1/templates/myapp/tags/latest", "").expect(204)
	deletionLeaves("myapp", 204, 1, 0)
	f.do("POST", sandbox+"/snapshots", `{"name": "myapp:v3"}`).expect(201)
	deletionLeaves("myapp", 204, 0, 1)
	deletionLeaves("myapp", 204, 0, 0)
	deletionLeaves("myapp", 404, 0, 0)
}

func TestAnE2BSecretThatReachedNoHostKeepsItsName(t *testing.T) {
	f := newFixture(t, impatient)
	const secret = `{"name": "my-key", "value": "long enough", "metadata": {"a": "b"}, "randomizedPlaceholder": true}`
	f.scheduler.refuse("unavailable", "a host does not answer")
	f.do("POST", "/secrets", secret).expect(503)
	f.scheduler.intercept(nil)
	f.do("POST", "/secrets", secret).expect(409)
	assert.Subset(t, f.do("GET", "/secrets/my-key", "").expect(200).object(),
		object{"name": "my-key", "metadata": object{"a": "b"}, "randomizedPlaceholder": true})
}

func TestAnE2BSecretComesBeforeANativeNamesake(t *testing.T) {
	f := newFixture(t)
	own := f.do("POST", "/secrets", `{"name": "API_KEY", "value": "long enough"}`).expect(201).text("secretID")
	native := "sec_" + f.do("POST", "/v1/secrets", `{"name": "API_KEY", "value": "long enough", "hosts": ["example.com"]}`).expect(201).text("id")
	found := func() string { return f.do("GET", "/secrets/API_KEY", "").expect(200).text("secretID") }
	assert.Equal(t, own, found())

	// Metadata gives the native one a row of E2B's too.
	f.do("POST", "/secrets/"+native, `{"value": "another value", "metadata": {}}`).expect(200)
	assert.Equal(t, own, found())
	f.do("DELETE", "/secrets/API_KEY", "").expect(204)
	assert.Equal(t, native, found())
}

func TestANativeSandboxKeepsItsServiceURLsAfterE2BChangesIt(t *testing.T) {
	f := newFixture(t)
	for _, order := range [][]string{{"network", "network"}, {"paused-retention", "network"}, {"network", "paused-retention"}} {
		s := f.service("")
		for _, setting := range order {
			f.do("PUT", "/sandboxes/"+s.id+"/"+setting, `{}`).expect(204)
		}
		require.Equal(t, 1, f.count("e2b_sandboxes WHERE sandbox_id = $1", s.id))
		s.get("/").problem(401, "unauthenticated")
		s.get("/", f.bearer()...).expect(200)
		f.port(s.id, "49983").get("/health").problem(401, "unauthenticated")
	}

	s := f.service("")
	f.do("PUT", "/sandboxes/"+s.id+"/network", `{}`).expect(204)
	f.do("POST", "/sandboxes/"+s.id+"/fork", `{}`).expect(201)
	child := f.newest("/v1/sandboxes")["id"].(string)
	assert.Contains(t, f.port(child, s.port).get("/").expect(403).body, "E2b-Traffic-Access-Token")
}

func TestThePublicURLSaysThatClientsUseHTTPS(t *testing.T) {
	f := newFixture(t, overHTTPS)
	files := "/templates/myapp/files/" + strings.Repeat("a", 64)
	assert.Regexp(t, `^https://api\.example\.com`+files+`\?ticket=.`, f.do("GET", files, "").expect(201).text("url"))

	page := service{f: f, origin: "http://api.example.com"}.get("/app/").expect(200)
	assert.NotEmpty(t, page.header.Get("Strict-Transport-Security"))
}
