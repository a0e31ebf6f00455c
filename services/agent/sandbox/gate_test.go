package sandbox

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestAWriteIsNotAcknowledgedWhileItMayBeUndone(t *testing.T) {
	for _, undone := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var g gate
			g.open(&guestClient{})
			ctx, admitted, err := g.enter(t.Context(), true)
			require.NoError(t, err)
			defer g.leave(admitted)

			g.hold()
			answer := make(chan error, 1)
			go func() { answer <- g.confirm(ctx) }()
			synctest.Wait()
			require.Empty(t, answer)

			if undone {
				g.interrupt("rolled back")
			}
			g.open(&guestClient{})
			if err := <-answer; undone {
				require.True(t, problem.Is(err, problem.Interrupted), err)
			} else {
				require.NoError(t, err)
			}
		})
	}
}

func TestAWriteThatEndsWhileAPauseWaitsIsAcknowledged(t *testing.T) {
	var g gate
	g.open(&guestClient{})
	ctx, admitted, err := g.enter(t.Context(), true)
	require.NoError(t, err)
	defer g.leave(admitted)
	g.shut(errPaused)
	require.NoError(t, g.confirm(ctx))
}

func TestTheRequestsUnderWayAreBounded(t *testing.T) {
	var g gate
	g.open(&guestClient{})
	var last *pass
	for range maxPasses {
		var err error
		_, last, err = g.enter(t.Context(), false)
		require.NoError(t, err)
	}
	_, _, err := g.enter(t.Context(), false)
	require.True(t, problem.Is(err, problem.SandboxLimit), "%v", err)
	g.leave(last)
	_, _, err = g.enter(t.Context(), false)
	require.NoError(t, err)
}
