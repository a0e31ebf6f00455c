package tunnel

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// scriptedConn answers with fixed bytes, once it has been written to.
type scriptedConn struct {
	net.Conn
	answer io.Reader
	asked  chan struct{}
	once   sync.Once
}

func (c *scriptedConn) Write(data []byte) (int, error) {
	c.once.Do(func() { close(c.asked) })
	return len(data), nil
}

func (c *scriptedConn) Read(buffer []byte) (int, error) {
	<-c.asked
	return c.answer.Read(buffer)
}

func (*scriptedConn) Close() error { return nil }

func FuzzAnswerToADial(f *testing.F) {
	const accepted = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + protocol + "\r\n\r\n"
	fuzzseed.Add(f, accepted+"the program's first bytes, which come with the answer", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nno",
		"HTTP/1.1 502 Bad Gateway\r\nGlovebox-Problem: port_closed\r\n\r\n"+`{"message":"nothing listens"}`)
	f.Fuzz(func(t *testing.T, answer string) {
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return &scriptedConn{answer: strings.NewReader(answer), asked: make(chan struct{})}, nil
		}}
		defer transport.CloseIdleConnections()
		conn, err := Dial(t.Context(), transport.RoundTrip, "http://guest.invalid", 80)
		early, sound := strings.CutPrefix(answer, accepted)
		if err != nil {
			require.False(t, sound, err)
			return
		}
		require.Contains(t, answer, " 101")
		carried, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.True(t, strings.HasSuffix(answer, "\n"+string(carried)) && (!sound || string(carried) == early), "%q", carried)
	})
}
