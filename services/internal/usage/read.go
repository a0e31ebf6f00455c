// Package usage adds up what tenants have used, by UTC day and label.
//
// Time is never counted by a service. Triggers in Postgres open and close an interval in each transaction that changes
// what a sandbox or a snapshot holds, so a crash can neither lose nor double any.
package usage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Key is the place of a row in the order of a report.
type Key struct {
	Day      time.Time
	TenantID string
	// Label is the value of the label that is grouped by, or nil for what lacks it.
	Label *string
}

// Row is a tenant's use in one day.
type Row struct {
	Key
	VCPUSeconds       float64
	MemoryGiBSeconds  float64
	StorageGiBSeconds float64
	EgressBytes       int64
}

// Filter chooses the rows of a report.
type Filter struct {
	// TenantID is empty for all tenants.
	TenantID string
	// From and To are the first day and the last.
	From, To time.Time
	// GroupBy is the key of a label, or empty.
	GroupBy string
}

// One statement reads both tables, so that time which is being rolled up is seen exactly once.
const readRows = `
WITH parts AS (
    SELECT day, tenant_id, labels, vcpu_seconds, memory_gib_seconds, storage_gib_seconds, egress_bytes
    FROM usage_days WHERE (@tenant = '' OR tenant_id = @tenant) AND day BETWEEN @first_day AND @last_day
    UNION ALL
    SELECT day, tenant_id, labels, seconds * vcpus, seconds * memory_mib / 2 ^ 10, seconds * stored_bytes / 2 ^ 30, 0
    FROM usage_intervals, seconds_by_day(greatest(started_at, @since), least(coalesce(ended_at, now()), @until))
    WHERE (@tenant = '' OR tenant_id = @tenant) AND started_at < @until AND coalesce(ended_at, now()) > @since
), grouped AS (
    SELECT day, tenant_id, labels ->> nullif(@group_by, '') AS label,
           round(sum(vcpu_seconds)::numeric, 6), round(sum(memory_gib_seconds)::numeric, 6),
           round(sum(storage_gib_seconds)::numeric, 6), sum(egress_bytes)
    FROM parts GROUP BY 1, 2, 3
)
SELECT * FROM grouped
WHERE (day, tenant_id, coalesce('.' || label, '') COLLATE "C") > (@after_day, @after_tenant, coalesce('.' || @after_label, ''))
ORDER BY day, tenant_id, label COLLATE "C" NULLS FIRST LIMIT @row_limit`

// Read returns up to limit rows that follow a key, which is zero for the first. What runs is counted up to now.
func Read(ctx context.Context, pool *pgxpool.Pool, filter Filter, after Key, limit int) ([]Row, error) {
	if after.Day.After(filter.From) {
		filter.From = after.Day
	}
	// Described afresh each time, so that the plan fits one tenant or all.
	rows, _ := pool.Query(ctx, readRows, pgx.QueryExecModeDescribeExec, pgx.NamedArgs{
		"tenant": filter.TenantID, "group_by": filter.GroupBy, "row_limit": limit,
		"first_day": filter.From, "last_day": filter.To, "since": filter.From, "until": filter.To.AddDate(0, 0, 1),
		"after_day": after.Day, "after_tenant": after.TenantID, "after_label": after.Label,
	})
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}
