package process

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConcurrentCallsWithOneIDCreateOnceAndRetryAFailure(t *testing.T) {
	records := newTable(1, func(int32) {})
	var attempts, failures atomic.Int32
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			entry, _, err := records.obtain(t.Context(), "id", func() (int32, error) {
				if attempt := attempts.Add(1); attempt > 1 {
					return attempt, nil
				}
				return 0, errors.New("the first attempt fails")
			})
			if err != nil {
				failures.Add(1)
				return
			}
			assert.EqualValues(t, 2, entry.record)
		})
	}
	calls.Wait()
	assert.EqualValues(t, 2, attempts.Load())
	assert.EqualValues(t, 1, failures.Load())
}

func TestOnlyTheRecordsThatEndedFirstAreForgotten(t *testing.T) {
	var released []string
	records := newTable(2, func(name string) { released = append(released, name) })
	entries := map[string]*entry[string]{}
	for _, id := range []string{"running", "a", "b", "c"} {
		made, created, err := records.obtain(t.Context(), id, func() (string, error) { return id, nil })
		require.NoError(t, err)
		require.True(t, created)
		entries[id] = made
	}
	for _, id := range []string{"b", "c", "a"} {
		records.markEnded(entries[id])
	}

	assert.Equal(t, []string{"b"}, released)
	assert.Equal(t, []*entry[string]{entries["running"], entries["a"], entries["c"]}, records.list())
	_, found := records.get("b")
	assert.False(t, found)
}
