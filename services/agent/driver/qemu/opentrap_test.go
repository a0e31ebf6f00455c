package qemu

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/thread"
)

func TestAnOpenUnderSignalsGetsOneDescriptor(t *testing.T) {
	path := filepath.Join(t.TempDir(), memoryFile)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	memory, err := os.Open(path)
	require.NoError(t, err)
	defer memory.Close()

	for range 200 {
		var opened int
		answered := make(chan error, 1)
		require.NoError(t, thread.Disposable(func() error {
			trap, err := trapWritableOpens()
			if err != nil {
				return err
			}
			defer pester(unix.Gettid())()
			go func() {
				defer trap.close()
				answered <- trap.answer(t.Context(), memory)
			}()
			opened, err = unix.Open("/absent", unix.O_RDWR, 0)
			return err
		}))
		require.NoError(t, <-answered)
		require.NoError(t, unix.Close(opened))
		require.Equal(t, 1, timesOpen(t, path), "only the test's own is left")
	}
}

// pester sends a thread harmless signals until it is stopped.
func pester(threadID int) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			default:
				_ = unix.Tgkill(unix.Getpid(), threadID, unix.SIGURG) // The thread may have ended.
				_ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil)
			}
		}
	}()
	return func() { close(stopped) }
}

func timesOpen(t *testing.T, path string) (count int) {
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == path {
			count++
		}
	}
	return count
}
