package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

var (
	soakSeed       = flag.Uint64("soak-seed", 1, "what the soak's lifecycles are drawn from")
	soakLifecycles = flag.Int("soak-lifecycles", 0, "how many lifecycles the soak draws; with none, each kind comes once")
)

// What a service's heap may grow by, in bytes. Everything else must be back at its level exactly.
const (
	spareOfFunction = 64 << 10
	// spareOfLibraries is for what fills with use: pools of connections, their statements, and the runtime's own lists.
	spareOfLibraries = 2 << 20
	// remembered is what each lifecycle may add to the libraries' part, and to each of boundedMemories.
	remembered = 512
)

// boundedMemories are the functions that allocate what outlives a sandbox on purpose.
var boundedMemories = []string{"agent/sandbox.(*Manager).bury", "agent/image.readChunks", "agent/image.remember"}

// TestSoak is described in docs/failures.md.
func TestSoak(t *testing.T) {
	t.Parallel()
	runtimes := harness.Runtimes
	if *soakLifecycles == 0 {
		runtimes = runtimes[:1]
	}
	s := newSoak(t, runtimes)
	warmUp, lifecycles, calm := everyLifecycle(), everyLifecycle(), time.Second
	if *soakLifecycles > 0 {
		fmt.Println("seed", *soakSeed)
		random := rand.New(rand.NewPCG(*soakSeed, 0))
		warmUp = append(warmUp, drawLifecycles(random, *soakLifecycles/20)...)
		for _, runtime := range harness.Runtimes[1:] {
			for _, kind := range lifecycleKinds {
				warmUp = append(warmUp, lifecycle{kind, runtime})
			}
		}
		lifecycles, calm = drawLifecycles(random, *soakLifecycles), 20*time.Second
	}
	s.run(t, warmUp)
	level := s.awaitCalm(t, calm)
	heapLevel := s.heap(t)

	s.run(t, lifecycles)
	var after harness.Census
	for giveUp := time.Now().Add(harness.Patience); time.Now().Before(giveUp); time.Sleep(200 * time.Millisecond) {
		s.expireObjects(t)
		if after = s.census(t); len(after.Beyond(level)) == 0 {
			break
		}
	}
	assert.Empty(t, after.Beyond(level).String(), "these have leaked")
	var heapAfter, leaks harness.Census
	for range 10 { // A background call may hold a buffer just then.
		heapAfter = s.heap(t)
		if leaks = heapLeaks(heapAfter.Beyond(heapLevel), len(lifecycles)); len(leaks) == 0 {
			break
		}
	}
	assert.Empty(t, leaks.String(), "these have grown")
	printLevels(level.Totals(), after.Totals())
	printLevels(heapLevel.Totals(), heapAfter.Totals())

	t.Run("one sandbox that is left shows in every kind", func(t *testing.T) {
		sandbox := s.create(t, harness.Runtimes[0], nil)
		openEvents(t, sandbox, "/files/watch?path=/tmp")()
		excess := s.census(t).Beyond(level).Totals().String()
		for _, kind := range []string{
			"gateway goroutine", "gateway open file", "agent goroutine", "agent open file", "host file", "host 4 KiB of files",
			" process", " cgroup", " mount", " namespace",
		} {
			assert.Contains(t, excess, kind+": all")
		}
	})
}

func heapLeaks(growth harness.Census, lifecycles int) harness.Census {
	leaks := maps.Clone(growth)
	maps.DeleteFunc(leaks, func(sort harness.Sort, bytes int64) bool {
		switch {
		case sort.Name == harness.Libraries:
			return bytes <= int64(spareOfLibraries+lifecycles*remembered)
		case slices.Contains(boundedMemories, sort.Name):
			return bytes <= int64(spareOfFunction+lifecycles*remembered)
		default:
			return bytes <= spareOfFunction
		}
	})
	return leaks
}

func printLevels(before, after harness.Census) {
	for _, sort := range before.Sorts() {
		fmt.Printf("%12d %12d  %s %s\n", before[sort], after[sort], sort.Owner, sort.Kind)
	}
}

// run has a few clients share the lifecycles, with warm pools that are gone afterwards.
func (s *soak) run(t *testing.T, lifecycles []lifecycle) {
	const clients, maxFailures = 6, 10
	var pool harness.Pool
	s.stack.Admin.Call(t, http.MethodPost, "/v1/admin/pools", harness.Object{
		"template": soakTemplate, "tenant": s.tenant.TenantID, "runtime": harness.Runtimes[0], "memory_mib": soakMemoryMiB, "minimum": 1,
	}).Expect(t, http.StatusCreated).Decode(t, &pool)
	var (
		next, failures atomic.Int64
		running        sync.WaitGroup
	)
	for range clients {
		running.Go(func() {
			for n := int(next.Add(1)); n <= len(lifecycles) && failures.Load() < maxFailures; n = int(next.Add(1)) {
				each := lifecycles[n-1]
				if !t.Run(each.name+" on "+each.runtime, func(t *testing.T) { each.live(s, t, each.runtime) }) {
					failures.Add(1)
				}
				if n%100 == 0 {
					fmt.Println(time.Now().Format(time.TimeOnly), n, "of", len(lifecycles), "lifecycles")
				}
			}
		})
	}
	running.Wait()
	require.Less(t, failures.Load(), int64(maxFailures))
	s.stack.Admin.Call(t, http.MethodDelete, pool.Path(), nil).Expect(t, http.StatusNoContent)
	harness.Eventually(t, func() error { // Until the agent hears of that, a create can take a standby.
		if left := s.stack.Standbys(); len(left) > 0 {
			return fmt.Errorf("the machines %v still wait", left)
		}
		return nil
	})
	for _, runtime := range s.runtimes {
		s.create(t, runtime, nil).Delete(t) // A start on its own leaves the agent all of its spare links.
	}
}

// awaitCalm returns the median count of each sort, once the lifecycles have left nothing and the total has stopped falling.
func (s *soak) awaitCalm(t *testing.T, calm time.Duration) harness.Census {
	const minSamples = 5
	var (
		samples []harness.Census
		since   time.Time
		least   int64
	)
	harness.Eventually(t, func() error {
		left := s.expireObjects(t) + len(s.stack.Standbys())
		now, total := s.census(t), int64(0)
		for _, count := range now {
			total += count
		}
		if left > 0 || samples == nil || total < least {
			samples, since, least = nil, time.Now(), total
		}
		if samples = append(samples, now); len(samples) < minSamples || time.Since(since) < calm {
			return fmt.Errorf("%d stored objects and pooled machines are left, or the counts still fall:%s", left, now)
		}
		return nil
	})
	level := harness.Census{}
	for _, sample := range samples {
		for sort := range sample {
			var counts []int64
			for _, other := range samples {
				counts = append(counts, other[sort])
			}
			slices.Sort(counts)
			level[sort] = counts[len(counts)/2]
		}
	}
	return level
}

// expireObjects skips the half hour for which the object store keeps what is deleted, and tells how much it has yet to remove.
// The collector passes over a row that this has locked, and would try it again only after five minutes.
func (s *soak) expireObjects(t *testing.T) (left int) {
	require.NoError(t, s.database.QueryRow(context.Background(), `
		WITH states AS (UPDATE stored_states SET kept_until = now() RETURNING 1),
			chunks AS (UPDATE stored_chunks SET released_at = now() - interval '1 hour', doomed_until = NULL
				WHERE released_at > now() - interval '1 hour' OR doomed_until < now() + interval '290 seconds'),
			job AS (INSERT INTO river_job (kind, args, max_attempts) SELECT 'collect_objects', '{}', 1 WHERE EXISTS (SELECT FROM stored_chunks))
		SELECT (SELECT count(*) FROM states) + (SELECT count(*) FROM stored_chunks)`).Scan(&left))
	return left
}

func (s *soak) census(t *testing.T) harness.Census {
	harness.HTTP.CloseIdleConnections()
	census, err := s.stack.Census(t.Context())
	require.NoError(t, err)
	var transactions int64
	require.NoError(t, s.database.QueryRow(t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in%'`).Scan(&transactions))
	census[harness.Sort{Kind: "open transaction"}] = transactions
	return census
}

func (s *soak) heap(t *testing.T) harness.Census {
	census, err := s.stack.HeapCensus(t.Context())
	require.NoError(t, err)
	return census
}
