package audit

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

const tenant = "tenant"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, testenv.IgnoreServers()...) }

type fixture struct {
	*Recorder
	t    *testing.T
	ctx  context.Context
	pool *pgxpool.Pool
}

func newFixture(t *testing.T) *fixture {
	pool := testenv.Postgres(t)
	f := &fixture{NewRecorder(pool), t, t.Context(), pool}
	f.sql(`INSERT INTO tenants (id, name) VALUES ('tenant', 'tenant')`)
	return f
}

func (f *fixture) sql(statement string, arguments ...any) {
	_, err := f.pool.Exec(f.ctx, statement, arguments...)
	require.NoError(f.t, err)
}

// events returns the tenant's events, newest first.
func (f *fixture) events() []Event {
	events, err := List(f.ctx, f.pool, Filter{TenantID: tenant}, time.Now().Add(time.Hour), "", 10_000)
	require.NoError(f.t, err)
	return events
}

func newAction() *Action {
	who := auth.Principal{TenantID: tenant, Actor: "token:b", Delegators: []string{"key:a"}}
	return &Action{Name: "command.exec", Who: who, SandboxID: "box", Details: Details{"command": "true"}}
}

func TestShortActionIsOneEventAndLongOneIsTwo(t *testing.T) {
	f := newFixture(t)
	for _, long := range []bool{false, true} {
		action := newAction()
		require.NoError(t, f.Begin(f.ctx, action, nil))
		if long {
			f.sql(`UPDATE audit_events SET time = time - interval '1 minute'`)
		}
		require.NoError(t, Seal(f.ctx, f.pool, tenant))
		action.Details["exit_code"] = 3
		require.NoError(t, f.Finish(f.ctx, action, nil))
	}
	events := f.events()
	require.Len(t, events, 3)
	assert.Equal(t, []Outcome{Succeeded, Started, Succeeded}, []Outcome{events[2].Outcome, events[1].Outcome, events[0].Outcome})
	assert.JSONEq(t, `{"command": "true", "exit_code": 3}`, string(events[2].Details))
	assert.JSONEq(t, `{"command": "true", "exit_code": 3, "start_event": "`+events[1].ID+`"}`, string(events[0].Details))
	assert.Equal(t, []string{"key:a"}, events[0].Delegators)
	assert.Nil(t, f.verify(Link{}).Fault)
}

func TestConcurrentEventsShareCommits(t *testing.T) {
	f := newFixture(t)
	blocker, err := f.pool.Begin(f.ctx)
	require.NoError(t, err)
	_, err = blocker.Exec(f.ctx, `LOCK audit_events`)
	require.NoError(t, err)
	var actions []*Action
	for range 50 {
		action := newAction()
		require.NoError(t, f.Begin(f.ctx, action, func() {}), "the work goes ahead of the commit")
		actions = append(actions, action)
	}
	require.NoError(t, blocker.Rollback(f.ctx))
	for _, action := range actions {
		require.NoError(t, <-action.startErr)
	}
	var events, commits int
	require.NoError(t, f.pool.QueryRow(f.ctx, `SELECT count(*), count(DISTINCT xmin::text) FROM audit_events`).Scan(&events, &commits))
	assert.Equal(t, 50, events)
	assert.LessOrEqual(t, commits, 2)
}

func TestFloodIsSummarised(t *testing.T) {
	f := newFixture(t)
	ctx, stop := context.WithCancel(f.ctx)
	for i := range burst + 30 {
		action := newAction()
		if i%2 == 0 {
			require.NoError(t, f.Begin(f.ctx, action, nil))
		}
		require.NoError(t, f.Finish(f.ctx, action, problem.New(problem.NotFound, "no")))
	}
	require.Len(t, f.events(), burst)
	stop()
	f.Maintain(ctx)
	summary := f.events()[0]
	assert.Equal(t, []string{"box", "token:b", "not_found"}, []string{summary.SandboxID, summary.Actor, summary.Code})
	assert.Contains(t, string(summary.Details), `"summarised":30`)
}

func TestFloodThatIsNeverAdmittedIsSummarisedHoweverItEnds(t *testing.T) {
	f := newFixture(t)
	for _, failure := range []error{context.Canceled, problem.New(problem.Unavailable, "busy"), nil} {
		for range burst + 5 {
			require.NoError(t, f.Finish(f.ctx, newAction(), failure))
		}
	}
	counts := map[Outcome]int{}
	for _, event := range f.events() {
		counts[event.Outcome]++
	}
	assert.Equal(t, map[Outcome]int{Interrupted: burst, Failed: burst, Succeeded: burst + 5}, counts)
	var summarised []Outcome
	for _, summary := range f.refusals.Drain() {
		summarised = append(summarised, summary.Outcome)
	}
	assert.ElementsMatch(t, []Outcome{Interrupted, Failed}, summarised)
}

func TestSummariserIsBoundedAndLosesNoCount(t *testing.T) {
	s := NewSummariser()
	var group sync.WaitGroup
	var admitted [4]int
	for worker := range admitted {
		group.Go(func() {
			for i := range 10_000 {
				if s.Admit(Event{TenantID: tenant, Action: "a.b", SandboxID: fmt.Sprint(i), SourceAddress: fmt.Sprint(i)}) {
					admitted[worker]++
				}
			}
		})
	}
	group.Wait()
	assert.True(t, s.Admit(Event{TenantID: "other", Action: "a.b"}), "one tenant's flood hides nothing of another's")
	assert.LessOrEqual(t, len(s.tenants[tenant]), maxKeysPerTenant+1)
	total := admitted[0] + admitted[1] + admitted[2] + admitted[3]
	assert.LessOrEqual(t, total, (maxKeysPerTenant+1)*burst)
	for _, summary := range s.Drain() {
		var details struct{ Summarised int }
		require.NoError(t, json.Unmarshal(summary.Details, &details))
		assert.Less(t, len(summary.Details), 1024)
		total += details.Summarised
	}
	assert.Equal(t, 40_000, total)
	assert.Empty(t, s.Drain())
}

func TestAnyTextIsStoredBoundedAndStaysText(t *testing.T) {
	f := newFixture(t)
	texts := rapid.Custom(func(t *rapid.T) string {
		start := rapid.SampledFrom([]string{"", "=", "+", "-", "@", "\t=", " =", "＝", "\x00", "\xff", "\";=1\r\n"}).Draw(t, "start")
		return start + strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 5000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		text, action := texts.Draw(t, "text"), newAction()
		action.Who.Actor, action.Who.Delegators, action.SandboxID = text, []string{text}, text
		action.Details = Details{"path": text, "argv": []string{text}}
		f.sql(`DELETE FROM audit_events`)
		require.NoError(t, f.Finish(f.ctx, action, nil))
		event := f.events()[0]
		require.Less(t, len(event.Details), 256<<10)

		var details struct {
			Path      string
			Exact     []byte `json:"path_base64"`
			Truncated map[string]struct{ Bytes int }
		}
		rows, err := csv.NewReader(strings.NewReader(CSVHeader + event.CSV())).ReadAll()
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(rows[1][11]), &details))
		if details.Exact != nil {
			details.Path = string(details.Exact)
		}
		require.True(t, strings.HasPrefix(text, details.Path))
		require.True(t, details.Path == text || details.Truncated["path"].Bytes == len(text))
		for _, cell := range rows[1] {
			require.NotRegexp(t, `^\s*[-=+@＝]|;`, cell)
		}
	})
}

func TestDeletedTenantLeavesNoEvents(t *testing.T) {
	f := newFixture(t)
	f.record(3)
	f.sql(`DELETE FROM tenants`)
	require.NoError(t, f.Finish(f.ctx, newAction(), nil))
	assert.Empty(t, f.events())
	f.sql(`SELECT record_system_event('tenant', '', 'late.commit', 'succeeded', '', '{}')`)
	_, err := SealAll(f.ctx, f.pool)
	require.NoError(t, err)
	assert.Empty(t, f.events())
}

func TestAFailedEventIsStoredWhateverItsListsAndMapsHold(t *testing.T) {
	f := newFixture(t)
	action := newAction()
	action.Details = Details{
		"argv": []string{"a\x00", `\u0000`, "\\\x00"}, "labels": map[string]string{"\x00": "b"},
		"raw": json.RawMessage(`["\ud800", "\uDC00", "\ud83d\ude00"]`),
	}
	require.NoError(t, f.Finish(f.ctx, action, problem.New(problem.Internal, "a fault")))
	event := f.events()[0]
	require.Equal(t, Failed, event.Outcome)
	var stored struct {
		Argv, Raw []string
		Labels    map[string]string
		Exact     []byte `json:"labels_base64"`
	}
	require.NoError(t, json.Unmarshal(event.Details, &stored))
	assert.Equal(t, []string{"a\uFFFD", `\u0000`, "\\\uFFFD"}, stored.Argv)
	assert.Equal(t, []string{"\uFFFD", "\uFFFD", "\U0001F600"}, stored.Raw)
	assert.Equal(t, map[string]string{"\uFFFD": "b"}, stored.Labels)
	assert.JSONEq(t, `{"\u0000": "b"}`, string(stored.Exact))
}
