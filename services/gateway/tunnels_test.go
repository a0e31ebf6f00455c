package gateway_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATunnelCarriesBytesAndEndsEachDirectionByItself(t *testing.T) {
	f := newFixture(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	_, sandbox := f.sandbox("")
	f.do("GET", sandbox+"/ports/"+closedPort+"/tunnel", "").problem(502, "port_closed")

	open := func(caller client) (*websocket.Conn, *net.TCPConn) {
		socket, _, err := websocket.Dial(t.Context(), f.url+sandbox+"/ports/"+strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)+"/tunnel",
			&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + caller.key}}})
		require.NoError(t, err)
		program, err := listener.AcceptTCP()
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = socket.CloseNow(), program.Close() })
		return socket, program
	}
	data := bytes.Repeat([]byte{0, 1, 0xff}, 5000)
	toProgram := func(socket *websocket.Conn, program *net.TCPConn) {
		require.NoError(t, socket.Write(t.Context(), websocket.MessageBinary, data))
		require.NoError(t, socket.Write(t.Context(), websocket.MessageBinary, nil))
		got, err := io.ReadAll(program)
		require.NoError(t, err)
		assert.Equal(t, data, got)
	}
	toClient := func(socket *websocket.Conn, program *net.TCPConn) {
		_, _ = program.Write(data)
		require.NoError(t, program.CloseWrite())
		var got []byte
		for frame := data; len(frame) > 0; got = append(got, frame...) {
			_, frame, err = socket.Read(t.Context())
			require.NoError(t, err)
		}
		assert.Equal(t, data, got)
	}
	closing := func(socket *websocket.Conn) (closed websocket.CloseError) {
		_, _, err := socket.Read(t.Context())
		require.ErrorAs(t, err, &closed)
		return closed
	}
	for _, order := range [][]func(*websocket.Conn, *net.TCPConn){{toProgram, toClient}, {toClient, toProgram}} {
		socket, program := open(f.client)
		for _, direction := range order {
			direction(socket, program)
		}
		assert.Equal(t, websocket.StatusNormalClosure, closing(socket).Code)
	}

	socket, program := open(f.client)
	require.NoError(t, program.SetLinger(0))
	require.NoError(t, program.Close())
	assert.Equal(t, "interrupted", closing(socket).Reason, "a cut must not look like an end")

	socket, program = open(f.client)
	go func() { _, _ = io.Copy(io.Discard, program) }()
	require.NoError(t, socket.Write(t.Context(), websocket.MessageBinary, make([]byte, 1<<20)))
	_ = socket.Write(t.Context(), websocket.MessageBinary, make([]byte, 1<<20+1)) // The refusal may overtake its end.
	assert.Equal(t, websocket.StatusMessageTooBig, closing(socket).Code)

	token := f.token("")
	socket, _ = open(token)
	f.do("DELETE", token.tokenPath(), "").expect(204)
	assert.Equal(t, "unauthenticated", closing(socket).Reason)
}
