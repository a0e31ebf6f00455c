package sandbox

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHowLongALaunchKeepsItsTurn(t *testing.T) {
	for name, launch := range map[string]struct {
		workPerSecond, takes, keeps time.Duration
		err                         error
	}{
		"until it is done":                {workPerSecond: time.Second, takes: 200 * time.Millisecond, keeps: 200 * time.Millisecond},
		"also if processors are short":    {workPerSecond: 100 * time.Millisecond, takes: 2200 * time.Millisecond, keeps: 2200 * time.Millisecond},
		"not while it waits":              {takes: time.Minute, keeps: 500 * time.Millisecond},
		"not through a long boot":         {workPerSecond: time.Second, takes: time.Minute, keeps: time.Second},
		"not for ever":                    {workPerSecond: 20 * time.Millisecond, takes: time.Minute, keeps: 5 * time.Second},
		"not if its work cannot be known": {workPerSecond: time.Second, takes: time.Minute, keeps: 500 * time.Millisecond, err: errors.New("no counter")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				turns, began := make(turnstile, 1), time.Now()
				worked := func() (time.Duration, error) {
					return time.Duration(time.Since(began).Seconds() * float64(launch.workPerSecond)), launch.err
				}
				first, err := turns.enter(t.Context(), worked)
				require.NoError(t, err)
				time.AfterFunc(launch.takes, first)
				second, err := turns.enter(t.Context(), worked)
				require.NoError(t, err)
				assert.Equal(t, launch.keeps, time.Since(began))
				first()
				assert.Len(t, turns, 1, "leaving twice frees no other's turn")
				second()
			})
		})
	}
}
