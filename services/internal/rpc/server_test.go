package rpc

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/clock"
)

// pipeListener has one connection, in memory, so that a test's clock can pass.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }
func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func TestASchedulerWaitsForItsOwnWorkButNotForAStranger(t *testing.T) {
	for sent, status := range map[string]int{"whole": http.StatusOK, "wh": http.StatusBadRequest} {
		synctest.Test(t, func(t *testing.T) {
			authority, err := NewAuthority()
			require.NoError(t, err)
			near, far := net.Pipe()
			defer near.Close()
			listener, scheduler := make(pipeListener, 1), Peer{Role: Scheduler}
			listener <- far
			go func() {
				_ = Serve(t.Context(), listener, authority.Identity(scheduler, time.Hour), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Content-Length", "0")
					if _, err := io.ReadAll(r.Body); err != nil || clock.Sleep(r.Context(), 10*requestTimeout) != nil {
						w.WriteHeader(http.StatusBadRequest)
					}
				}))
			}()

			conn := tls.Client(near, Stranger(PinOf(authority.Certificate())).clientConfig(scheduler))
			_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: scheduler\r\nContent-Length: 5\r\n\r\n"+sent)
			require.NoError(t, err)
			untilClosed, err := io.ReadAll(conn)
			require.NoError(t, err)
			assert.Contains(t, string(untilClosed), fmt.Sprint("HTTP/1.1 ", status))
			assert.Contains(t, string(untilClosed), "Connection: close")
		})
	}
}
