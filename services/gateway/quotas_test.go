package gateway_test

import (
	"context"
	"encoding/csv"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestAdminsSetQuotasAndTenantsReadThem(t *testing.T) {
	f := newFixture(t)
	id := f.admin.do("POST", "/v1/admin/tenants", `{"name": "a", "quota": {"sandboxes": 0, "vcpus": 4}}`).expect(201).text("id")
	path, tenant := "/v1/admin/tenants/"+id+"/quota", f.newKey(id, nil)
	require.Subset(t, tenant.do("GET", "/v1/quota", "").expect(200).object()["quota"], object{"sandboxes": 0.0, "vcpus": 4.0})

	require.Contains(t, f.admin.do("PUT", path, `{"vcpus": -1}`).problem(400, "invalid_request"), "vcpus")
	require.Contains(t, f.admin.do("PUT", path, `{"requests_per_second": 0}`).problem(400, "invalid_request"), "requests_per_second")
	f.admin.do("PUT", "/v1/admin/tenants/nobody/quota", `{}`).problem(404, "not_found")
	tenant.do("PUT", path, `{}`).problem(403, "forbidden")
	set := f.admin.do("PUT", path, `{"builds": 3, "vcpus": null}`).expect(200)
	require.Equal(t, object{"builds": 3.0}, withoutNulls(set.object()["quota"]))
	require.JSONEq(t, set.body, f.admin.do("GET", path, "").expect(200).body)
	require.JSONEq(t, set.body, tenant.do("GET", "/v1/quota", "").expect(200).body)
	require.Empty(t, withoutNulls(f.do("GET", "/v1/quota", "").expect(200).object()["quota"]))
}

func withoutNulls(value any) object {
	kept := object{}
	for name, field := range value.(object) {
		if field != nil {
			kept[name] = field
		}
	}
	return kept
}

// redisTap counts commands, and fails them while it is broken.
type redisTap struct {
	commands atomic.Int64
	broken   atomic.Bool
}

func (*redisTap) DialHook(next redis.DialHook) redis.DialHook { return next }
func (*redisTap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (tap *redisTap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		if tap.commands.Add(1); tap.broken.Load() {
			command.SetErr(redis.ErrClosed)
			return redis.ErrClosed
		}
		return next(ctx, command)
	}
}

func TestRateLimitIsSharedAndOutlastsRedis(t *testing.T) {
	shared, tap := testenv.Redis(t), &redisTap{}
	shared.AddHook(tap)
	f := newFixture(t, func(config *gateway.Config) { config.Ops.Redis, config.Ops.RedisTimeout = shared, patience })
	gateways := []client{f.client, {t: t, url: f.startGateway(), key: f.key}}
	for _, each := range gateways {
		each.do("GET", "/v1/sandboxes", "").expect(200)
	}
	require.Zero(t, tap.commands.Load(), "a tenant with no limit costs nothing")

	// untilRefused keeps every gateway busy until each has refused, and returns how much was admitted beyond the refill.
	const rate = 1
	untilRefused := func() (burst float64) {
		start, refused := time.Now(), map[int]bool{}
		for i := 0; len(refused) < len(gateways); i = (i + 1) % len(gateways) {
			require.Less(t, time.Since(start), patience)
			if got := gateways[i].do("GET", "/v1/sandboxes", ""); got.status == 200 {
				burst++
			} else {
				require.Contains(t, got.problem(429, "rate_limited"), "requests_per_second")
				require.Equal(t, "1", got.header.Get("Retry-After"))
				require.Subset(t, got.object()["quota"], object{"name": "requests_per_second", "limit": 1.0, "used": 1.0})
				refused[i] = true
			}
		}
		return burst - rate*time.Since(start).Seconds()
	}
	f.admin.do("PUT", "/v1/admin/tenants/"+f.tenantID+"/quota", `{"requests_per_second": 1}`).expect(200)
	untilRefused()
	require.Eventually(t, func() bool { return shared.Exists(t.Context(), "rate:"+f.tenantID).Val() == 0 }, patience, tick)
	require.LessOrEqual(t, untilRefused(), float64(rate), "two gateways have one burst")
	f.newKey(f.newTenant(), nil).do("GET", "/v1/sandboxes", "").expect(200)

	tap.broken.Store(true)
	untilRefused()
	tap.broken.Store(false)
	require.NoError(t, shared.FlushAll(t.Context()).Err())
	require.Eventually(t, func() bool {
		f.do("GET", "/v1/sandboxes", "")
		return shared.Exists(t.Context(), "rate:"+f.tenantID).Val() == 1
	}, patience, tick)
}

func TestUsageReports(t *testing.T) {
	f := newFixture(t)
	other := f.newTenant()
	for _, use := range [][2]string{
		{f.tenantID, `{"team": "=1+1;@x \"y\""}`}, {f.tenantID, `{"team": ""}`}, {f.tenantID, `{}`}, {other, `{"team": "theirs"}`},
	} {
		f.sql(`INSERT INTO usage_intervals (tenant_id, object_id, labels, vcpus, memory_mib, stored_bytes, started_at, ended_at)
			VALUES ($1, 'box', $2, 2, 512, 0, '2026-03-01 23:59:00Z', '2026-03-02 00:00:30Z')`, use[0], use[1])
	}
	const march = "?from=2026-03-01&to=2026-03-31"
	whole := f.do("GET", "/v1/usage"+march, "").expect(200)
	require.Equal(t, []any{"2026-03-01", "2026-03-02"}, whole.column("day"))
	require.Equal(t, []any{360.0, 180.0}, whole.column("vcpu_seconds"))
	require.Equal(t, []any{90.0, 45.0}, whole.column("memory_gib_seconds"))
	require.Equal(t, []any{180.0}, f.do("GET", "/v1/usage?from=2026-03-02&to=2026-03-02", "").expect(200).column("vcpu_seconds"))
	require.Len(t, f.admin.do("GET", "/v1/admin/usage"+march, "").expect(200).column("tenant"), 4)
	require.Equal(t, []any{other, other}, f.admin.do("GET", "/v1/admin/usage"+march+"&tenant="+other, "").expect(200).column("tenant"))

	var labels []any
	for query, cursor := march+"&group_by=team&limit=1", ""; ; {
		page := f.do("GET", "/v1/usage"+query+cursor, "").expect(200)
		if labels = append(labels, page.column("label")...); page.text("next_cursor") == "" {
			break
		}
		cursor = "&cursor=" + url.QueryEscape(page.text("next_cursor"))
	}
	const formula = `=1+1;@x "y"`
	require.Equal(t, []any{nil, "", formula, nil, "", formula}, labels)

	lines, err := csv.NewReader(strings.NewReader(f.do("GET", "/v1/usage/export"+march+"&group_by=team", "").expect(200).body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, lines, 7)
	require.Equal(t, []string{"2026-03-01", f.tenantID, `'=1+1;'@x "y"`, "120", "30", "0", "0"}, lines[3])
	require.Contains(t, f.admin.do("GET", "/v1/admin/usage/export"+march+"&group_by=team", "").expect(200).body, "theirs")

	for _, query := range []string{"from=2026-02-30", "from=2026-03-02&to=2026-03-01", "from=2025-01-01&to=2026-03-01", "cursor=x", "group_by=a%00"} {
		f.do("GET", "/v1/usage?"+query, "").problem(400, "invalid_request")
	}
}
