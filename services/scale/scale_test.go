package scale

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	gatewaydb "github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	smallFleet, largeFleet = 10, 1000
	warmUp                 = 2 * tenants
	pageSize               = 50
	targetRatio            = 2
)

type measure struct {
	name    string
	samples int
	// hasTarget is false for what is known to grow, and is measured to say by how much.
	hasTarget bool
	take      func(b *testing.B, f *fleet, tenantID string) time.Duration
}

var measures = []measure{
	{"placement", 1000, true, create},
	{"list", 2000, true, list("", nil, pageSize)},
	{"list of one state", 2000, true, list("paused", nil, 40)},
	{"a host's assignments", 500, true, assignments},
	{"list of a label that none has", 200, false, list("", map[string]string{"job": "none"}, 0)},
}

// create times a whole create, from the gateway's call to its answer.
func create(b *testing.B, f *fleet, tenantID string) time.Duration {
	caller, id, began := &schedulerv1.Caller{TenantId: tenantID}, ids.New(), time.Now()
	_, err := f.scheduler.Create(b.Context(), &schedulerv1.CreateRequest{Caller: caller, SandboxId: id})
	took := time.Since(began)
	require.NoError(b, err)
	_, err = f.scheduler.Delete(b.Context(), &schedulerv1.DeleteRequest{Caller: caller, SandboxId: id})
	require.NoError(b, err)
	return took
}

// list times the gateway's query for a first page. Both fleets must give it the same number of rows.
func list(state string, labels map[string]string, rows int) func(*testing.B, *fleet, string) time.Duration {
	if labels == nil {
		labels = map[string]string{}
	}
	return func(b *testing.B, f *fleet, tenantID string) time.Duration {
		began := time.Now()
		page, err := gatewaydb.New(f.pool).ListSandboxes(b.Context(), gatewaydb.ListSandboxesParams{
			TenantID: tenantID, State: state, Labels: labels, BeforeTime: began.Add(time.Hour), RowLimit: int32(max(rows, 1)),
		})
		took := time.Since(began)
		require.NoError(b, err)
		require.Len(b, page, rows)
		return took
	}
}

// assignments times what every agent reads every few seconds, under a host's role.
func assignments(b *testing.B, f *fleet, _ string) time.Duration {
	tx, err := f.pool.Begin(b.Context())
	require.NoError(b, err)
	defer tx.Rollback(b.Context()) //nolint:errcheck // It has written nothing.
	_, err = tx.Exec(b.Context(), "SET LOCAL ROLE glovebox_host_"+f.hostID)
	require.NoError(b, err)
	began := time.Now()
	read, err := tx.Exec(b.Context(), `SELECT * FROM assignments WHERE kind = 'sandbox' AND state IN ('running', 'paused', 'unreachable')`)
	took := time.Since(began)
	require.NoError(b, err)
	require.EqualValues(b, sandboxesPerHost, read.RowsAffected())
	return took
}

func BenchmarkSimulatedFleet(b *testing.B) {
	fleets := []*fleet{newFleet(b, smallFleet), newFleet(b, largeFleet)}
	fmt.Printf("\nSIMULATED hosts: %d with %d sandboxes, against %d with %d. Times are in ms.\n\n",
		largeFleet, largeFleet*sandboxesPerHost, smallFleet, smallFleet*sandboxesPerHost)
	fmt.Println("| Measure | Samples | Small p50 | Small p99 | Large p50 | Large p99 | Ratio of p99 | Target |")
	for _, m := range measures {
		var times [2][]time.Duration
		for n := range warmUp + m.samples {
			// The fleets alternate, and so does the one that goes first, so that the machine's noise falls on both.
			for _, i := range []int{n / tenants % 2, 1 - n/tenants%2} {
				if took := m.take(b, fleets[i], fmt.Sprint("tenant", n%tenants)); n >= warmUp {
					times[i] = append(times[i], took)
				}
			}
		}
		small, large := times[0], times[1]
		ratio, verdict := percentile(large, 99)/percentile(small, 99), "none"
		if m.hasTarget {
			if verdict = fmt.Sprint(targetRatio, ", met"); ratio > targetRatio {
				verdict = fmt.Sprint(targetRatio, ", MISSED")
				b.Fail()
			}
		}
		fmt.Printf("| %s | %d | %.2f | %.2f | %.2f | %.2f | %.2f | %s |\n", m.name, m.samples,
			percentile(small, 50), percentile(small, 99), percentile(large, 50), percentile(large, 99), ratio, verdict)
	}
	b.ReportMetric(0, "ns/op")
}

// percentile is in milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[(len(times)*percent+99)/100-1].Seconds() * 1000
}
