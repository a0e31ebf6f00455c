package gateway_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
)

// requireInManual fails unless docs/limits.md has a row that begins so, and gives the figure and the refusal.
func requireInManual(t *testing.T, row, figure string, status int, code string) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/limits.md")
	require.NoError(t, err)
	_, line, found := strings.Cut(string(manual), "\n| "+row)
	require.True(t, found, "docs/limits.md has no row %q", row)
	line, _, _ = strings.Cut(line, "\n")
	require.Regexp(t, `[ (]`+figure+`[ ,.;:]`, line)
	if code != "invalid_request" {
		require.Contains(t, line, "`"+code+"`")
	} else {
		require.Contains(t, line, strconv.Itoa(status))
	}
}

// withCommas writes a number as the manual does.
func withCommas(number int) string {
	if number < 1000 {
		return strconv.Itoa(number)
	}
	return fmt.Sprintf("%s,%03d", withCommas(number/1000), number%1000)
}

// These make the part of a request that has a given size.
func number(n int) string  { return strconv.Itoa(n) }
func letters(n int) string { return strings.Repeat("a", n) }
func accents(n int) string { return strings.Repeat("é", n) }

func repeated(text string) func(int) string {
	return func(n int) string { return strings.Repeat(text, n) }
}

// numbered lists items, in each of which # stands for its number.
func numbered(item string) func(int) string {
	return func(n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i))
		}
		return strings.Join(items, ",")
	}
}

func TestARequestIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	f := newFixture(t)
	sandboxID, sandbox := f.sandbox("")
	f.agent.files[letters(4095)] = []byte("a")
	volume := f.do("POST", "/v1/volumes", `{"name": "data"}`).expect(201).text("id")
	granted := f.do("POST", sandbox+"/approvals", anyAsk).expect(201).text("id")
	approver := f.newSession(f.tenantID, "owner")
	f.do("POST", "/v1/secrets", `{"name": "S", "value": "12345678", "hosts": ["example.com"]}`).expect(201)
	places := strings.NewReplacer("...", sandbox, "{sandbox}", sandboxID, "{volume}", volume, "{approval}", granted,
		"{user}", f.addUser("a@example.com", f.tenantID, "viewer"), "{key}", f.do("POST", "/v1/keys", "").text("id"),
		"{webhook}", f.do("POST", "/v1/webhooks", newWebhook).text("id"))

	const (
		create   = "POST /v1/sandboxes "
		exec     = `POST .../exec {"argv": ["a"], `
		profile  = `POST /v1/profiles {"name": "{new}", "policy": `
		secret   = `POST /v1/secrets {"name": "{new}", `
		ask      = `POST .../approvals {"reason": "a", `
		build    = `POST /v1/builds {"template": "{new}", `
		scratch  = build + `"dockerfile": "FROM scratch", `
		tooLarge = "too_large"
	)
	days := func(n int) string { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }
	for _, limit := range []struct {
		// row begins a row of the manual. That gives figure, if it does not give the number itself.
		row    string
		most   int
		figure string
		// request is a method, a path and a body, with @ for the part.
		request string
		part    func(n int) string
		// code is invalid_request unless it is given. The refusal holds named, or else the number.
		code, named string
		// further means that the request passes the gateway's checks, and meets a fake that cannot serve it.
		further bool
		caller  *client
	}{
		{row: "A JSON body", most: 1 << 20, figure: "1 MiB", request: create + "@", part: repeated(" "), code: tooLarge},
		{row: "A JSON body", most: 16 << 20, figure: "16 MiB", request: "POST .../exec @", code: tooLarge,
			part: func(n int) string { return `{"argv":["a"]}` + strings.Repeat(" ", n-14) }},
		{row: "A list's page", most: 1000, request: "GET /v1/sandboxes?limit=@", part: number},
		{row: "A name", most: 128, request: `POST /v1/keys {"name": "@"}`, part: accents},
		{row: "A name", most: 64, request: `POST /v1/profiles {"name": "@", "policy": {}}`, part: letters, named: "{0,63}"},
		{row: "A name", most: 63, request: `POST /v1/builds {"template": "@", "dockerfile": "FROM scratch"}`, part: letters, named: "{0,62}"},
		{row: "A description", most: 1024, request: profile + `{}, "description": "@"}`, part: accents},
		{row: "`wait_seconds`", most: 3600, figure: "1 hour", request: "GET .../takeover?wait_seconds=@", part: number},
		{row: "`wait_seconds`", most: 3600, figure: "1 hour", request: exec + `"approval_wait_seconds": @}`, part: number},
		{row: "The range of a usage report", most: 366, request: "GET /v1/usage?from=2026-01-01&to=@", part: days},

		{row: "`labels`", most: 64, request: create + `{"labels": {@}}`, part: numbered(`"#": ""`)},
		{row: "`labels`", most: 128, request: create + `{"labels": {"@": ""}}`, part: accents},
		{row: "`labels`", most: 1024, request: create + `{"host_labels": {"a": "@"}}`, part: accents},
		{row: "`env`", most: 256, request: create + `{"env": {@}}`, part: numbered(`"A#": ""`)},
		{row: "`env`", most: 256, request: create + `{"env": {"@": ""}}`, part: letters},
		{row: "`env`", most: 32768, request: create + `{"env": {"A": "@"}}`, part: letters},
		{row: "Children of one fork", most: 100, request: `POST .../forks {"count": @}`, part: number},
		{row: "A pool's `minimum`", most: 1000, request: `POST /v1/admin/pools {"template": "base", "minimum": @}`, part: number, further: true},

		{row: "`command`", most: 131071, request: `POST .../exec {"command": "@"}`, part: letters},
		{row: "`command`", most: 4096, request: `POST .../exec {"argv": [@]}`, part: numbered(`"#"`)},
		{row: "`stdin`", most: 8 << 20, request: exec + `"stdin": "@"}`, part: letters},
		{row: "That `timeout_seconds`", most: 86400, figure: "24 hours", request: exec + `"timeout_seconds": @}`, part: number},
		{row: "That `timeout_seconds`", most: 365 * 86400, figure: "365 days", request: `POST .../processes {"argv": ["a"], "timeout_seconds": @}`, part: number, further: true},
		{row: "A terminal's columns", most: 1000, request: `POST .../terminals {"cols": @}`, part: number, further: true},
		{row: "A [takeover]", most: 3600, figure: "1 hour", request: `PUT .../takeover {"lease_seconds": @}`, part: number, caller: &approver},
		{row: "A cell's code", most: 1 << 20, request: `POST .../code {"code": "@"}`, part: letters, further: true},
		{row: "A path,", most: 4095, request: "GET .../files?path=@", part: letters},
		{row: "A link's", most: 7 * 86400, figure: "7 days", request: `POST .../ports/80/links {"ttl_seconds": @}`, part: number},
		{row: "`size_mib`", most: 256 << 10, figure: "256 GiB", request: `POST /v1/volumes {"name": "{new}", "size_mib": @}`, part: number},
		{row: "Mounts of a sandbox", most: 16, request: create + `{"volumes": [@]}`, part: numbered(`{"volume": "data", "path": "/mnt/#"}`)},
		{row: "Mounts of a sandbox", most: 1024, request: create + `{"volumes": [{"volume": "data", "path": "@"}]}`,
			part: func(n int) string { return strings.Repeat("/aaaaaaa", 128) + letters(n-1024) }},

		{row: "One policy", most: 256, request: profile + `{"network": {"allow": [@]}}}`, part: numbered(`"a#.example.com"`)},
		{row: "One policy", most: 256, request: profile + `{"commands": {"deny": [@]}}}`, part: numbered(`"a#"`)},
		{row: "One policy", most: 64, request: profile + `{"secrets": [@]}}`, part: numbered(`{"name": "S", "env": "S#"}`)},
		{row: "One policy", most: 127, figure: "64 KiB", request: profile + `{"commands": {"deny": [@]}}}`, part: numbered(`"` + letters(509) + `#"`), named: "65536"},
		{row: "A network rule", most: 16, request: profile + `{"network": {"allow": [{"host": "example.com", "methods": [@]}]}}}`, part: numbered(`"GET"`)},
		{row: "A network rule", most: 64, request: profile + `{"network": {"allow": [{"host": "example.com", "paths": [@]}]}}}`, part: numbered(`"/#"`)},
		{row: "A network rule", most: 1024, request: profile + `{"network": {"allow": [{"host": "example.com", "paths": ["@"]}]}}}`,
			part: func(n int) string { return "/" + letters(n-1) }},
		{row: "A header rule", most: 64, request: create + `{"network": {"headers": [{"host": "example.com", "set": {@}}]}}`, part: numbered(`"X-#": "a"`)},
		{row: "A header rule", most: 256, request: create + `{"network": {"headers": [{"host": "example.com", "set": {"@": "a"}}]}}`, part: letters},
		{row: "A header rule", most: 8192, request: create + `{"network": {"headers": [{"host": "example.com", "set": {"X-A": "@"}}]}}`, part: letters},
		{row: "A command rule", most: 512, request: profile + `{"commands": {"deny": ["@"]}}}`, part: letters},
		{row: "A command rule", most: 16, request: profile + `{"commands": {"deny": ["@"]}}}`, part: repeated("a ")},
		{row: "Writable folders", most: 64, request: profile + `{"filesystem": {"read_only_root": true, "writable": [@]}}}`, part: numbered(`"/a#"`)},
		{row: "A secret", most: 8192, request: secret + `"hosts": ["example.com"], "value": "@"}`, part: letters},
		{row: "A secret", most: 32, request: secret + `"value": "12345678", "hosts": [@]}`, part: numbered(`"a#.example.com"`)},

		{row: "A command to approve", most: 2, figure: "256 KiB", request: ask + `"argv": [@]}`, part: numbered(`"` + letters(130_000) + `"`), code: tooLarge, named: "262144"},
		{row: "A host's rule to approve", most: 8, figure: "8 KiB", request: ask + `"host": "example.com", "paths": [@]}`, part: numbered(`"/#` + letters(1000) + `"`), named: "8192"},
		{row: "The time to decide", most: 86400, figure: "24 hours", request: ask + `"command": "a", "timeout_seconds": @}`, part: number},
		{row: "The time to decide", most: 30 * 86400, figure: "30 days", request: `POST /v1/approvals/{approval}/decision {"decision": "timed", "duration_seconds": @}`, part: number, caller: &approver},

		{row: "A build's time", most: 86400, figure: "24 hours", request: scratch + `"timeout_seconds": @}`, part: number},
		{row: "A start command's time", most: 600, request: scratch + `"ready_command": "a", "ready_timeout_seconds": @}`, part: number},
		{row: "A build's `tags`", most: 16, request: scratch + `"tags": [@]}`, part: numbered(`"t#"`)},
		{row: "A build's `tags`", most: 16, request: scratch + `"credentials": [@]}`, part: numbered(`{"registry": "r#.example.com", "username": "a", "password": "a"}`)},
		{row: "A build's `tags`", most: 500, request: scratch + `"context_folders": {@}}`, part: numbered(`"f#": "nosuch"`), further: true},
		{row: "The Dockerfile", most: 10_000, request: build + `"dockerfile": "FROM scratch@"}`, part: repeated(`\n`), code: tooLarge},
		{row: "A line", most: 65534, request: build + `"dockerfile": "FROM scratch\n@"}`, part: repeated("#")},

		{row: "A token's life", most: 86400, figure: "24 hours", request: `POST /v1/tokens {"ttl_seconds": @}`, part: number},
		{row: "Sandboxes or volumes that a token names", most: 100, request: `POST /v1/tokens {"sandboxes": [@]}`, part: numbered(`"{sandbox}"`)},
		{row: "Sandboxes or volumes that a token names", most: 100, request: `POST /v1/tokens {"volumes": [@]}`, part: numbered(`"{volume}"`)},
		{row: "The overlap", most: 30 * 86400, figure: "30 days", request: `POST /v1/keys/{key}/rotate {"overlap_seconds": @}`, part: number},
		{row: "The overlap", most: 7 * 86400, figure: "7 days", request: `POST /v1/webhooks/{webhook}/rotate {"overlap_seconds": @}`, part: number},
		{row: "A sign-in link's life", most: 86400, figure: "24 hours", request: `POST /v1/admin/users/{user}/sign-in-links {"ttl_seconds": @}`, part: number},
		{row: "A password", most: 1024, request: `PATCH /v1/admin/users/{user} {"password": "@"}`, part: accents},
		{row: "A join token", most: 100_000, request: `POST /v1/admin/join-tokens {"uses": @}`, part: number, further: true},
		{row: "A join token", most: 3650 * 86400, figure: "10 years", request: `POST /v1/admin/join-tokens {"ttl_seconds": @}`, part: number, further: true},
	} {
		t.Run(limit.row, func(t *testing.T) {
			send := func(size int) answer {
				request := strings.Replace(limit.request, "@", "\x00", 1)
				request = places.Replace(strings.NewReplacer("{new}", "a"+ids.New(), "\x00", limit.part(size)).Replace(request))
				words := append(strings.SplitN(request, " ", 3), "")
				caller := *cmp.Or(limit.caller, &f.client)
				if strings.HasPrefix(words[1], "/v1/admin/") {
					caller = f.admin
				}
				caller.t = t
				return caller.do(words[0], words[1], words[2])
			}
			code, status := cmp.Or(limit.code, "invalid_request"), 400
			if code == tooLarge {
				status = 413
			}
			requireInManual(t, limit.row, cmp.Or(limit.figure, withCommas(limit.most)), status, code)
			assert.Contains(t, send(limit.most+1).problem(status, code), cmp.Or(limit.named, number(limit.most)))
			if taken := send(limit.most); limit.further {
				assert.NotContains(t, []int{400, 409, 413}, taken.status, "%.500s", taken.body)
			} else {
				assert.Less(t, taken.status, 300, "%.500s", taken.body)
			}
			f.sql(`DELETE FROM takeovers`)
			f.do("GET", sandbox+"/takeover", "") // The gateway then knows, however late the notification is.
			f.sql(`DELETE FROM profiles`)
		})
	}
}

func TestHeadersAreBounded(t *testing.T) {
	f := newFixture(t)
	f.do("GET", "/v1/me", "", "X-Padding", letters(127<<10)).expect(200)
	response, err := f.open("GET", "/v1/me", nil, "X-Padding", letters(133<<10)) // The server allows 4 KiB of slack.
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, 431, response.StatusCode)

	f.do("POST", "/v1/keys", "", "Idempotency-Key", letters(255)).expect(201)
	assert.Contains(t, f.do("POST", "/v1/keys", "", "Idempotency-Key", letters(256)).problem(400, "invalid_request"), "255")
}

// Each kind is filled to two short of its limit, and then four requests race for the two places.
func TestATenantsCountsAreExact(t *testing.T) {
	const each = ` FROM (SELECT $1::text AS tenant, 'filler' || n AS id FROM generate_series(1, $2::int) n) fillers`
	for _, limit := range []struct {
		row     string
		most    int
		code    string
		fill    []string
		request string
		// had is how many the tenant has before it is filled.
		had int
	}{
		{row: "A tenant's working keys", most: 10_000, had: 1, request: "POST /v1/keys",
			fill: []string{`INSERT INTO api_keys (id, tenant_id, name, hash, scopes) SELECT id, tenant, '', id::bytea, '{*}'` + each}},
		{row: "Its members", most: 10_000, request: `PUT /v1/admin/tenants/{tenant}/members/{user} {"role": "viewer"}`,
			fill: []string{`INSERT INTO users (id, email, name, verified) SELECT id, id || '@example.com', '', true` + each,
				`INSERT INTO memberships (tenant_id, user_id, role) SELECT tenant, id, 'viewer'` + each}},
		{row: "Its open invitations", most: 1000, request: `POST /v1/invitations {"email": "{new}@example.com", "role": "viewer"}`,
			fill: []string{`INSERT INTO invitations (id, tenant_id, hash, email, role, created_by, expires_at)
				SELECT id, tenant, id::bytea, id, 'viewer', '', now() + '1 hour'` + each}},
		{row: "A tenant's volumes", most: 10_000, request: `POST /v1/volumes {"name": "{new}"}`,
			fill: []string{`ALTER TABLE volumes DISABLE TRIGGER USER`,
				`INSERT INTO volumes (id, tenant_id, name, size_mib, created_by) SELECT id, tenant, id, 1, ''` + each, `ALTER TABLE volumes ENABLE TRIGGER USER`}},
		{row: "A tenant's templates", most: 10_000, request: `POST /v1/builds {"template": "{new}", "dockerfile": "FROM scratch"}`,
			fill: []string{`INSERT INTO templates (id, tenant_id, name) SELECT id, tenant, id` + each,
				`INSERT INTO template_versions (id, template_id, number, digest) SELECT id, id, 1, ''` + each}},
		{row: "A tenant's [secrets]", most: 256, request: `POST /v1/secrets {"name": "{new}", "value": "12345678", "hosts": ["example.com"]}`},
		{row: "A tenant's profiles", most: 64, request: `POST /v1/profiles {"name": "{new}", "policy": {}}`},
		{row: "Pending", most: 20, code: "sandbox_limit", request: `POST /v1/sandboxes/{sandbox}/approvals {"command": "{new}", "reason": "a"}`},
		{row: "Pending", most: 500, request: `POST /v1/sandboxes/{sandbox}/approvals {"command": "{new}", "reason": "a"}`,
			fill: []string{`INSERT INTO approvals (id, tenant_id, sandbox_id, kind, subject, fingerprint, origin, reason, asked_by, askers, expires_at)
				SELECT id, tenant, (SELECT id FROM sandboxes ORDER BY created_at DESC LIMIT 1), 'command', '{}', id::bytea, 'request', '', '', '{}', now() + '1 hour'` + each}},
	} {
		t.Run(limit.row, func(t *testing.T) {
			f, code := newFixture(t), cmp.Or(limit.code, "tenant_limit")
			requireInManual(t, limit.row, withCommas(limit.most), 409, code)
			sandbox, _ := f.sandbox("")
			f.sandbox("")
			start := func() <-chan answer {
				name, caller := "a"+ids.New(), f.client
				request := strings.NewReplacer("{new}", name, "{tenant}", f.tenantID, "{sandbox}", sandbox).Replace(limit.request)
				if strings.Contains(request, "{user}") {
					request, caller = strings.Replace(request, "{user}", f.addUser(name+"@example.com", "", ""), 1), f.admin
				}
				words := append(strings.SplitN(request, " ", 3), "")
				return caller.start(words[0], words[1], words[2])
			}
			short := limit.most - limit.had - 2
			for _, statement := range limit.fill {
				if strings.HasSuffix(statement, each) {
					f.sql(statement, f.tenantID, short)
				} else {
					f.sql(statement)
				}
			}
			for i := 0; limit.fill == nil && i < short; i++ {
				(<-start()).expect(201)
			}

			var refusals []string
			for _, pending := range []<-chan answer{start(), start(), start(), start()} {
				if result := <-pending; result.status >= 300 {
					refusals = append(refusals, result.problem(409, code))
				}
			}
			require.Len(t, refusals, 2)
			assert.Contains(t, refusals[0], number(limit.most))
		})
	}
}

func TestAKeyCanBeRotatedAtTheLimit(t *testing.T) {
	f := newFixture(t)
	rotate := "/v1/keys/" + f.do("POST", "/v1/keys", "").expect(201).text("id") + "/rotate"
	f.sql(`INSERT INTO api_keys (id, tenant_id, name, hash, scopes)
		SELECT 'filler' || n, $1, '', ('filler' || n)::bytea, '{*}' FROM generate_series(3, 10000) n`, f.tenantID)
	f.do("POST", rotate, `{"overlap_seconds": 60}`).problem(409, "tenant_limit")
	f.do("POST", rotate, `{"overlap_seconds": 0}`).expect(201)
}

func TestATemplatesTagsAreCounted(t *testing.T) {
	f := newFixture(t)
	requireInManual(t, "Tags of a template", "100", 409, "tenant_limit")
	f.publish(f.attemptAt("app"), "a")
	f.sql(`INSERT INTO template_tags SELECT id, generate_series(1, 98), 1 FROM templates WHERE name = 'app'`)
	var tagged struct{ Tags map[string]int }
	require.NoError(t, json.Unmarshal([]byte(f.do("PUT", "/v1/templates/app/tags/last", `{"version": 1}`).expect(200).body), &tagged))
	assert.Len(t, tagged.Tags, 100)
	assert.Contains(t, f.do("PUT", "/v1/templates/app/tags/more", `{"version": 1}`).problem(409, "tenant_limit"), "100")
	f.do("POST", "/v1/builds", `{"template": "app:more", "dockerfile": "FROM scratch"}`).problem(409, "tenant_limit")
}

func TestAnApprovalsAskersAndASandboxsGrantsAreCounted(t *testing.T) {
	f := newFixture(t)
	_, sandbox := f.sandbox("")
	ask := func(caller client, host string) answer {
		return caller.do("POST", sandbox+"/approvals", `{"host": "`+host+`.example.com", "reason": "a"}`)
	}
	first, second := ask(f.client, "a").expect(201).text("id"), ask(f.client, "b").expect(201).text("id")

	requireInManual(t, "Callers who ask", "100", 409, "sandbox_limit")
	f.sql(`UPDATE approvals SET askers = array(SELECT generate_series(1, 99)::text)`)
	ask(f.newKey(f.tenantID, nil), "a").expect(201)
	assert.Contains(t, ask(f.newKey(f.tenantID, nil), "a").problem(409, "sandbox_limit"), "100")

	requireInManual(t, "Standing grants", "256", 409, "sandbox_limit")
	f.sql(`INSERT INTO approvals (id, tenant_id, sandbox_id, kind, subject, fingerprint, origin, reason, asked_by, askers, state, decision, decided_at)
		SELECT n::text, tenant_id, id, 'network', '{}', n::text::bytea, 'request', '', '', '{}', 'granted', 'always', now()
		FROM sandboxes, generate_series(1, 255) n`)
	f.sql(`UPDATE sandboxes SET policy_grants = (SELECT jsonb_agg(jsonb_build_object('approval', n::text, 'rule', n || '.example.com'))
		FROM generate_series(1, 255) n)`)
	approver := f.newSession(f.tenantID, "approver")
	approver.do("POST", "/v1/approvals/"+first+"/decision", `{"decision": "always"}`).expect(200)
	assert.Contains(t, approver.do("POST", "/v1/approvals/"+second+"/decision", `{"decision": "always"}`).problem(409, "sandbox_limit"), "256")
}
