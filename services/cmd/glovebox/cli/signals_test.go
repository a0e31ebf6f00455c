//go:build unix

package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

// signalWith answers a request by sending this program a signal.
func signalWith(t *testing.T, signal syscall.Signal) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		assert.NoError(t, syscall.Kill(os.Getpid(), signal))
		<-r.Context().Done()
	}
}

func TestTheExitCodeNamesTheSignal(t *testing.T) {
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		_, stderr, code := runAgainst(t, signalWith(t, signal), "ls")
		assert.Equal(t, []any{"", want}, []any{stderr, code})
	}
}

func TestTheExitCodeNamesTheSignalThatInterruptedACell(t *testing.T) {
	interrupted := make(chan struct{})
	_, _, code := runAgainst(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/interrupt") {
			close(interrupted)
			return
		}
		fmt.Fprintln(w, `{"type": "queued", "context": "c", "cell": "1"}`)
		assert.NoError(t, http.NewResponseController(w).Flush())
		assert.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
		<-interrupted
		fmt.Fprintln(w, `{"type": "end", "outcome": {"interrupted": true}}`)
	}, "code", "-s", "s", "pass")
	assert.Equal(t, 143, code)
}

func TestLeavingATransactionSaysWhatBecomesOfIt(t *testing.T) {
	for flag, want := range map[string]string{"--transactional": "kept if it succeeds", "--dry-run": "then undone"} {
		_, stderr, code := runAgainst(t, signalWith(t, syscall.SIGINT), "exec", "-n", flag, "s", "true")
		assert.Contains(t, stderr, want)
		assert.Equal(t, 130, code)
	}
}
