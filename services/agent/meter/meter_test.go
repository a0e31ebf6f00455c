package meter

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSpoolSendsRunsInOrderAcrossRestarts(t *testing.T) {
	dir := t.TempDir()
	restart := func() *Spool {
		spool, err := OpenSpool(dir)
		require.NoError(t, err)
		return spool
	}
	spool := restart()
	spool.Count("box", 1, 100)
	sent := spool.Pending()[0]
	spool.Count("box", 1, 150)
	spool.Count("box", 1, 120)
	spool.Count("box", 2, 7)
	spool.Acknowledge(sent, false)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "torn"), nil, 0o600))

	for _, want := range []Report{{SandboxID: "box", Run: 1, SentBytes: 150}, {SandboxID: "box", Run: 2, SentBytes: 7}} {
		spool = restart()
		require.Equal(t, []Report{want}, spool.Pending())
		spool.Acknowledge(want, false)
	}
	require.Empty(t, restart().Pending())

	require.NoError(t, spool.NoteWatching())
	crashed := time.Now()
	restart().DiedUnwatched("box")
	require.NoError(t, restart().NoteWatching())
	spool = restart()
	spool.DiedUnwatched("box")
	death := spool.Pending()[0]
	require.WithinRange(t, death.LastAlive, crashed.Add(-time.Hour), crashed)
	spool.Acknowledge(death, false)
	require.Len(t, spool.Pending(), 1)
	spool.Acknowledge(death, true)
	require.Empty(t, restart().Pending())
}

func TestRingKeepsTheLatestSamples(t *testing.T) {
	var ring Ring
	start := time.Now()
	at := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second) }
	for i := range capacity + 10 {
		ring.Add(Sample{Time: at(i)})
	}
	ring.Expire()
	all := ring.Between(start, at(2*capacity))
	require.Len(t, all, capacity)
	require.Equal(t, []time.Time{at(10), at(capacity + 9)}, []time.Time{all[0].Time, all[capacity-1].Time})
	require.Len(t, ring.Between(at(20), at(22)), 3)
}
