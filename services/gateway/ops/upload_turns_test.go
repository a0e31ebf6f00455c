package ops

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATenantsUploadsTakeTurns(t *testing.T) {
	var turns uploadTurns
	var leave func()
	var err error
	for range maxUploadsAtOnce {
		leave, err = turns.enter(t.Context(), "busy")
		require.NoError(t, err)
	}
	_, err = turns.enter(t.Context(), "other")
	require.NoError(t, err)
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = turns.enter(brief, "busy")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	leave()
	_, err = turns.enter(t.Context(), "busy")
	require.NoError(t, err)
}
