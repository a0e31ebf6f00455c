package files

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestAWatcherThatOverflowsGivesWhatItKeptAndThenTheGap(t *testing.T) {
	service, kept := new(Service), &keptWatch{path: "/d"}
	require.NoError(t, service.watchers.add("w", kept))
	note := func(n int) {
		service.watchers.keep(kept, &guestv1.WatchResponse{Kind: guestv1.WatchResponse_KIND_MODIFIED, Path: []byte(strconv.Itoa(n))})
	}
	read := func() []*guestv1.WatchResponse {
		response, err := service.ReadWatcher(t.Context(), &guestv1.ReadWatcherRequest{Id: "w"})
		require.NoError(t, err)
		return response.GetChanges()
	}
	for n := range maxUnreadBytes / changeOverhead {
		note(n)
	}
	assert.Less(t, len(read()), maxUnreadBytes/changeOverhead)
	gap := read()
	require.Len(t, gap, 1)
	assert.Equal(t, guestv1.WatchResponse_KIND_OVERFLOW, gap[0].GetKind())
	note(1)
	note(1)
	assert.Len(t, read(), 1, "a repeat is merged")
	assert.Empty(t, read())
}

func TestOnlyAnAbandonedWatcherLosesItsPlace(t *testing.T) {
	var all watchers
	stopped := 0
	add := func(id string) error { return all.add(id, &keptWatch{stop: func() { stopped++ }, readAt: time.Now()}) }
	for n := range maxWatchers {
		require.NoError(t, add(strconv.Itoa(n)))
	}
	assert.True(t, problem.Is(add("more"), problem.SandboxLimit))
	all.byID["3"].readAt = time.Now().Add(-2 * abandonedAfter)
	require.NoError(t, add("more"))
	assert.Equal(t, 1, stopped)
	assert.NotContains(t, all.byID, "3")
}
