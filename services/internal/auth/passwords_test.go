package auth

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestPasswords(t *testing.T) {
	passwords := NewPasswords()
	hash, err := passwords.Hash(t.Context(), "caf\u00e9 au lait")
	require.NoError(t, err)
	assert.Regexp(t, `^\$argon2id\$v=19\$m=19456,t=2,p=1\$[^$]{22}\$[^$]{43}$`, hash)
	again, err := passwords.Hash(t.Context(), "caf\u00e9 au lait")
	require.NoError(t, err)
	assert.NotEqual(t, hash, again)

	for password, want := range map[string]bool{"caf\u00e9 au lait": true, "cafe\u0301 au lait": true, "cafe au lait": false, "": false} {
		matches, err := passwords.Matches(t.Context(), password, hash)
		require.NoError(t, err)
		assert.Equal(t, want, matches, password)
	}
	matches, err := passwords.Matches(t.Context(), "", "")
	require.NoError(t, err)
	assert.False(t, matches)
}

// With every hasher busy, even a check against no hash waits its turn, which shows that it does the same work.
func TestHashingIsBounded(t *testing.T) {
	passwords := NewPasswords()
	for range concurrentHashes {
		passwords.admitted <- struct{}{}
		passwords.running <- struct{}{}
	}
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for range waitingHashes {
		go func() {
			_, err := passwords.Matches(ctx, "a", "")
			results <- err
		}()
	}
	require.Eventually(t, func() bool { return len(passwords.admitted) == cap(passwords.admitted) }, time.Minute, time.Millisecond)
	_, err := passwords.Hash(ctx, "a")
	assert.True(t, problem.Is(err, problem.Unavailable))
	cancel()
	for range waitingHashes {
		assert.ErrorIs(t, <-results, context.Canceled)
	}
}
