package audit

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// record seals events, of which the first is count-1 days and an hour old, and each further one a day younger.
func (f *fixture) record(count int) {
	f.sql(`INSERT INTO audit_events (id, tenant_id, time, action, outcome, actor)
		SELECT 'e' || n, 'tenant', now() - make_interval(days => $1 - n, hours => 1), 'a.b', 'succeeded', 'key:a'
		FROM generate_series(1, $1) n`, count)
	require.NoError(f.t, Seal(f.ctx, f.pool, tenant))
}

func (f *fixture) verify(anchor Link) Report {
	report, err := Verify(f.ctx, f.pool, tenant, anchor)
	require.NoError(f.t, err)
	return report
}

func TestSealingUnderManySchedulersAndLateCommits(t *testing.T) {
	f := newFixture(t)
	late, err := f.pool.Begin(f.ctx)
	require.NoError(t, err)
	_, err = late.Exec(f.ctx, `SELECT record_system_event('tenant', '', 'late.commit', 'succeeded', '', '{}')`)
	require.NoError(t, err)

	var writers, sealers sync.WaitGroup
	writing, stop := context.WithCancel(f.ctx)
	for range 3 {
		sealers.Go(func() {
			for writing.Err() == nil {
				_, err := SealAll(f.ctx, f.pool)
				assert.NoError(t, err)
			}
		})
	}
	for range 20 {
		writers.Go(func() {
			for range 30 {
				action := newAction()
				assert.NoError(t, f.Begin(f.ctx, action, func() {}))
				assert.NoError(t, f.Finish(f.ctx, action, nil))
			}
		})
	}
	writers.Wait()
	stop()
	sealers.Wait()
	require.NoError(t, Seal(f.ctx, f.pool, tenant))
	require.NoError(t, late.Commit(f.ctx))
	require.NoError(t, Seal(f.ctx, f.pool, tenant))

	events, report := f.events(), f.verify(Link{})
	assert.Nil(t, report.Fault)
	assert.EqualValues(t, len(events), report.Last.Sequence)
	assert.Equal(t, report.Last, events[len(events)-1].link(), "the oldest event was committed, and so sealed, last")
	succeeded := 0
	for _, event := range events {
		if event.Outcome == Succeeded {
			succeeded++
		}
	}
	assert.Equal(t, 601, succeeded)
}

func TestVerifyNamesTheFirstFault(t *testing.T) {
	f := newFixture(t)
	const set, rehash = `UPDATE audit_events SET `, "rehash"
	type tampering struct {
		sql      string
		kind     FaultKind
		sequence int64
	}
	cases := []tampering{
		{rehash, Changed, 4},
		{`DELETE FROM audit_events WHERE sequence IN (4, 6)`, Removed, 4},
		{`DELETE FROM audit_events WHERE sequence = 1`, Removed, 1},
		{`DELETE FROM audit_events WHERE sequence > 8`, Removed, 9},
		{`DELETE FROM audit_events`, Removed, 1},
		{set + `sequence = NULL WHERE sequence = 4`, Removed, 4},
		{set + `sequence = -sequence WHERE sequence IN (4, 7);` + set + `sequence = 11 + sequence WHERE sequence < 0`, Reordered, 4},
		{set + `sequence = 99 WHERE sequence = 1`, Reordered, 1},
		{`DELETE FROM audit_logs`, Reordered, 1},
		{`UPDATE audit_logs SET last_hash = 'x'`, Changed, 10},
		{`UPDATE audit_logs SET pruned_sequence = 3, pruned_hash = (SELECT hash FROM audit_events WHERE sequence = 3);
			DELETE FROM audit_events WHERE sequence <= 3`, Removed, 1},
	}
	for _, change := range []string{
		`id = id || 'x'`, `time = time + '1 microsecond'`, `action = 'x'`, `outcome = 'failed'`, `code = 'x'`, `actor = 'x'`, `delegators = '{""}'`,
		`sandbox_id = 'x'`, `trace_id = 'x'`, `source_address = 'x'`, `details = '{"a": 1}'`, `hash = 'x'`, `previous_hash = 'x'`,
	} {
		cases = append(cases, tampering{set + change + ` WHERE sequence IN (4, 8)`, Changed, 4})
	}
	for _, c := range cases {
		f.sql(`TRUNCATE audit_events, audit_logs`)
		f.record(10)
		require.Nil(t, f.verify(Link{}).Fault)
		if c.sql == rehash {
			event := f.events()[6]
			event.Actor = "x"
			f.sql(set+`actor = 'x', hash = $1 WHERE sequence = 4`, []byte(event.digest()))
		} else {
			f.sql(c.sql)
		}
		if fault := f.verify(Link{}).Fault; assert.NotNil(t, fault, c.sql) {
			assert.Equal(t, c, tampering{c.sql, fault.Kind, fault.Sequence})
		}
	}
}

func TestAnchorShowsAChainCutBackOrRewritten(t *testing.T) {
	f := newFixture(t)
	f.record(10)
	anchor, err := ParseAnchor(f.verify(Link{}).Last.String())
	require.NoError(t, err)
	assert.Nil(t, f.verify(anchor).Fault)

	f.sql(`DELETE FROM audit_events WHERE sequence > 7;
		UPDATE audit_logs SET last_sequence = 7, last_hash = (SELECT hash FROM audit_events WHERE sequence = 7)`)
	assert.Nil(t, f.verify(Link{}).Fault, "the database alone cannot show this")
	assert.ErrorContains(t, f.verify(anchor).Fault, "event 8 was removed")

	f.sql(`TRUNCATE audit_events, audit_logs`)
	f.record(12)
	assert.ErrorContains(t, f.verify(anchor).Fault, "event 10 was changed")
}

func TestALogThatGoesWithItsTenantIsNotCalledBroken(t *testing.T) {
	f := newFixture(t)
	f.record(3)
	f.sql(`UPDATE audit_logs SET erasing = true; DELETE FROM audit_events WHERE sequence = 1`)
	require.NotNil(t, f.verify(Link{}).Fault, "the mark alone hides nothing")
	f.sql(`UPDATE tenants SET state = 'deleting'`)
	_, err := Verify(f.ctx, f.pool, tenant, Link{})
	require.True(t, problem.Is(err, problem.WrongState), "%v", err)
}

func TestRetention(t *testing.T) {
	f := newFixture(t)
	f.record(10)
	first := f.events()[9].link()
	pruned := func(retention Retention) int64 {
		require.NoError(t, Prune(f.ctx, f.pool, retention))
		report := f.verify(Link{})
		require.Nil(t, report.Fault)
		require.Len(t, f.events(), int(report.Last.Sequence-report.Pruned.Sequence))
		return report.Pruned.Sequence
	}
	assert.Zero(t, pruned(Retention{Days: 10}))
	f.sql(`UPDATE audit_logs SET exported_sequence = 1`)
	assert.EqualValues(t, 1, pruned(Retention{Days: 7, AwaitExport: true}))
	assert.EqualValues(t, 3, pruned(Retention{Days: 7}))
	require.NoError(t, SetRetention(f.ctx, f.pool, tenant, new(5)))
	assert.EqualValues(t, 5, pruned(Retention{Days: 1}))
	_, err := Verify(f.ctx, f.pool, tenant, first)
	assert.True(t, problem.Is(err, problem.InvalidRequest))

	// Making an event look old does not get it removed.
	f.sql(`UPDATE audit_events SET time = '2000-01-01' WHERE sequence = 6`)
	assert.ErrorContains(t, Prune(f.ctx, f.pool, Retention{Days: 1}), "event 6 was changed")
	assert.ErrorContains(t, f.verify(Link{}).Fault, "event 6 was changed")
}
