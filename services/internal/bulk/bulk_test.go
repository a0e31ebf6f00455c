package bulk

import (
	"bytes"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// connect returns the two ends of a connection.
func connect(t *testing.T) (near, far net.Conn) {
	lender := httptest.NewTLSServer(nil) // Only for its certificate.
	t.Cleanup(lender.Close)
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer plain.Close()
	accepted := make(chan net.Conn, 1)
	go func() {
		conn, err := ListenTLS(plain, lender.TLS).Accept()
		if assert.NoError(t, err) {
			assert.True(t, conn.(server).ConnectionState().HandshakeComplete)
		}
		accepted <- conn
	}()
	roots := lender.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	near, err = DialTLS(new(net.Dialer), &tls.Config{RootCAs: roots, ServerName: "example.com"})(t.Context(), "tcp", plain.Addr().String())
	require.NoError(t, err)
	far = <-accepted
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func TestEveryWriteArrivesWholeWithoutAnotherToPushIt(t *testing.T) {
	near, far := connect(t)
	go func() { _, _ = Copy(far, far) }()
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	sizes := []int{1, recordBytes, recordBytes + 1, 2 * recordBytes, blockBytes, blockBytes + 1, 5 * blockBytes}
	for range 100 {
		sizes = append(sizes, 1+random.IntN(2*blockBytes))
	}
	for _, size := range sizes {
		sent, echoed := make([]byte, size), make([]byte, size)
		_, _ = source.Read(sent)
		go func() { _, _ = near.Write(sent) }()
		for read := 0; read < size; {
			n, err := near.Read(echoed[read:min(size, read+1+random.IntN(blockBytes))])
			require.NoError(t, err)
			read += n
		}
		require.True(t, bytes.Equal(sent, echoed), "%d bytes", size)
	}
}

func TestTheEndFollowsTheLastBytesAndADeadlineDoesNoHarm(t *testing.T) {
	near, far := connect(t)
	require.NoError(t, far.SetReadDeadline(time.Now()))
	_, err := far.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, far.SetReadDeadline(time.Time{}))

	go func() {
		_, _ = near.Write(make([]byte, 3*recordBytes))
		_ = near.(client).CloseWrite()
	}()
	size, err := Copy(io.Discard, far)
	require.NoError(t, err)
	require.EqualValues(t, 3*recordBytes, size)
}

func TestCloseEndsAWriteThatNobodyReads(t *testing.T) {
	near, far := connect(t)
	failed := make(chan error)
	go func() {
		_, err := near.Write(make([]byte, 64<<20))
		failed <- err
	}()
	_, err := far.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, near.Close())
	require.Error(t, <-failed)
}

func TestTheEndReachesASlowReader(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // Only for its certificate.
	lender.Close()
	synctest.Test(t, func(t *testing.T) {
		a, b := net.Pipe()
		defer a.Close()
		near, far := secure(a, tls.Client, &tls.Config{InsecureSkipVerify: true}), secure(b, tls.Server, lender.TLS)
		go func() { assert.NoError(t, far.handshake(t.Context())) }()
		require.NoError(t, near.handshake(t.Context()))

		go func() { assert.NoError(t, near.CloseWrite()) }()
		time.Sleep(time.Hour)
		_, err := far.Read(make([]byte, 1))
		assert.Equal(t, io.EOF, err)
		synctest.Wait()
	})
}
