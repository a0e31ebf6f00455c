package heartbeat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestAHugeBeatIsNotReadWhole(t *testing.T) {
	ctx, client := t.Context(), testenv.Redis(t)
	sound, huge := ids.New(), ids.New()
	hostIDs := []string{sound, huge, ids.New()}
	require.NoError(t, Send(ctx, client, sound, Beat{FreeDiskMiB: 7}))
	require.NoError(t, client.Persist(ctx, Key(sound)).Err())
	require.NoError(t, client.Set(ctx, Key(huge), `{"templates":["`+strings.Repeat("x", 4*maxBytes)+`"]}`, 0).Err())

	encoded, err := readEncoded(ctx, client, hostIDs, maxBytes)
	require.NoError(t, err)
	assert.Len(t, encoded[huge], maxBytes)
	beats, err := Read(ctx, client, hostIDs)
	require.NoError(t, err)
	assert.Equal(t, map[string]Beat{sound: {FreeDiskMiB: 7}}, beats)
	alive, err := Alive(ctx, client, hostIDs)
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{sound: true, huge: true}, alive)
}
