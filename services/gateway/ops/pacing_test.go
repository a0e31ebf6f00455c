package ops

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/auth"
)

// The clock in these tests is a fake.

func from(ctx context.Context, source string) context.Context {
	return context.WithValue(ctx, arrivalKey{}, &arrival{source: source, admitted: func() {}})
}

func TestChecksPastTheAllowanceTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, release := newTurnstile(3), make(chan struct{})
		var running atomic.Int32
		begin := func(ctx context.Context, source string, count int) int32 {
			for range count {
				go gate.pass(from(ctx, source), func() error { //nolint:errcheck // Only its start matters.
					running.Add(1)
					<-release
					return nil
				})
			}
			synctest.Wait()
			return running.Swap(0)
		}
		assert.EqualValues(t, 3+1, begin(t.Context(), "flood", 50))
		assert.EqualValues(t, 3, begin(t.Context(), "other", 3))
		var spread int32
		for source := range 50 {
			spread += begin(t.Context(), strconv.Itoa(source), 1)
		}
		assert.EqualValues(t, 3*allSources-6, spread, "many sources are bounded together")
		close(release)
		assert.EqualValues(t, 46+50-spread, begin(t.Context(), "", 0), "none is refused")
	})
}

func TestFailuresPastTheAllowanceArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, start, wrong := newTurnstile(1), time.Now(), errors.New("wrong")
		for range 1 + 500 {
			require.ErrorIs(t, gate.pass(from(t.Context(), "flood"), func() error { return wrong }), wrong)
		}
		assert.Equal(t, 500*failureRest, time.Since(start))
	})
}

func TestACostlyCheckWaitsOnlySoLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, ctx, nothing := newStrangers(1), from(t.Context(), "flood"), func() error { return nil }
		for _, gate := range []*turnstile{all.passwords, all.providers, all.signatures} {
			require.NoError(t, gate.pass(ctx, nothing))
			gate.turn <- struct{}{}
			start := time.Now()
			require.ErrorIs(t, gate.pass(ctx, nothing), errCrowded)
			assert.Equal(t, 10*time.Second, time.Since(start))
		}
	})
}

func TestAKnownCredentialWaitsForNoStranger(t *testing.T) {
	s := &Service{verdicts: newVerdictCache(), strangers: newStrangers(0)}
	s.strangers.lookups.turn <- struct{}{}
	s.verdicts.put(Credential{Bearer: "known"}.hash(), &verdict{who: auth.Principal{Actor: "key:a"}}, 0, time.Now().Add(time.Hour))
	defer s.verdicts.forgetAll()
	gone, cancel := context.WithCancel(from(t.Context(), "proxy"))
	cancel()
	_, err := s.identify(gone, Credential{Bearer: "known"})
	require.NoError(t, err)
	_, err = s.identify(gone, Credential{Bearer: "unknown"})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestManyStreamsSlowOnlyEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &shares{capacity: Capacity{Connections: 1000, TenantRequests: 100, TenantPolls: 10}, byParty: map[string]*share{}}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second+time.Millisecond)
		defer cancel()
		var group sync.WaitGroup
		var many, few atomic.Int32
		follow := func(party string, polls *atomic.Int32) {
			ctx := from(ctx, "")
			require.NoError(t, s.take(arrivalOf(ctx), party))
			group.Go(func() {
				defer s.release(arrivalOf(ctx))
				for s.awaitPoll(ctx, followInterval) == nil {
					polls.Add(1)
				}
			})
		}
		for range 100 {
			follow("many", &many)
		}
		follow("few", &few)
		group.Wait()
		assert.InDelta(t, 105, many.Load(), 5)
		assert.EqualValues(t, 40, few.Load())
		assert.Empty(t, s.byParty)
	})
}
