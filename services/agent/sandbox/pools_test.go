package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/cache"
	"github.com/glovebox/glovebox/services/agent/image"
)

func TestAFailingPoolWaitsLongerEachTimeUntilAMachineIsTaken(t *testing.T) {
	p := &pool{Pool: Pool{Minimum: 1}}
	ps := &pools{all: []*pool{p}, taken: map[string]int64{}}
	var waits []int
	for range 11 {
		p.fail("broken")
		waits = append(waits, int(p.backoff.Seconds()))
	}
	assert.Equal(t, []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}, waits)
	_, short := ps.review(p, false)
	assert.False(t, short)
	ps.noteTaken(p, true)
	_, short = ps.review(p, false)
	assert.True(t, short)
}

func TestTheCacheKeepsTheBootsLastUsedThatFit(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"a", "bbbbbb", "cc", "d", "e", "f" + cache.PartialSuffix} {
		saved := image.Image{Dir: filepath.Join(dir, name)}
		saved.Files = map[string]image.File{"disk": {DataBytes: int64(len(name))}}
		require.NoError(t, os.Mkdir(saved.Dir, 0o700))
		require.NoError(t, saved.Describe())
		require.NoError(t, os.Chtimes(saved.Dir, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	evictBootImages(dir, 3, 6)
	assert.Equal(t, []string{"a", "cc", "d", "f" + cache.PartialSuffix}, glob(os.DirFS(dir), "*"))
}

func TestARefillWaitsForTheStartsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := &Manager{}, time.Now()
		m.awaitLull(t.Context())
		assert.Zero(t, time.Since(began))
		for range runtime.NumCPU() {
			time.AfterFunc(time.Second, m.beginStart())
		}
		m.awaitLull(t.Context())
		assert.InDelta(t, time.Second+firstCommandTime, time.Since(began), float64(firstCommandTime/2))

		m.starts.Store(int64(runtime.NumCPU()))
		began = time.Now()
		m.awaitLull(t.Context())
		assert.Equal(t, longestLullWait, time.Since(began), "they cannot starve it")
	})
}
