package glovebox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/coder/websocket"
)

const (
	tunnelBlockBytes = 32 << 10
	// flushTimeout is how long Close waits for what was written to leave.
	flushTimeout = 5 * time.Second
)

// Tunnel is a TCP connection to a port in a sandbox. It is a net.Conn.
type Tunnel struct {
	socket *websocket.Conn
	remote tunnelAddress
	// A pipe for each direction gives the deadlines, and lets each end by itself.
	inbound, outbound net.Conn
	flushed           chan struct{}
	// cut is why the inbound direction ended early. It is set before that pipe closes.
	cut error
}

type tunnelAddress string

func (tunnelAddress) Network() string  { return "glovebox" }
func (a tunnelAddress) String() string { return string(a) }

// Dial connects to a port in the sandbox. As with net.Dialer, ctx bounds only the connecting.
func (s *Sandbox) Dial(ctx context.Context, port int) (*Tunnel, error) {
	socket, err := s.api.OpenTunnel(ctx, s.ID, port)
	if err != nil {
		return nil, err
	}
	inbound, received := net.Pipe()
	outbound, toSend := net.Pipe()
	t := &Tunnel{
		socket: socket, remote: tunnelAddress(net.JoinHostPort(s.ID, strconv.Itoa(port))),
		inbound: inbound, outbound: outbound, flushed: make(chan struct{}),
	}
	go t.receive(received)
	go t.transmit(toSend)
	return t, nil
}

func (t *Tunnel) receive(received net.Conn) {
	for {
		_, frame, err := t.socket.Read(context.Background())
		if err != nil {
			// The cause is kept as text, lest a cut pass for io.EOF.
			t.cut = fmt.Errorf("%w: %s", ErrConnection, err.Error())
			if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Reason != "" {
				t.cut = fmt.Errorf("the connection was cut (%w)", ErrorCode(closed.Reason))
			}
			break
		}
		if len(frame) == 0 {
			break
		}
		_, _ = received.Write(frame) // After Close, the rest is dropped.
	}
	received.Close()
	_, _, _ = t.socket.Read(context.Background()) // It answers pings until the socket closes.
}

func (t *Tunnel) transmit(toSend net.Conn) {
	defer close(t.flushed)
	defer toSend.Close()
	for block := make([]byte, tunnelBlockBytes); ; {
		n, err := toSend.Read(block)
		if n == 0 && err == nil {
			continue // An empty frame would end the direction.
		}
		if t.socket.Write(context.Background(), websocket.MessageBinary, block[:n]) != nil || err != nil {
			return
		}
	}
}

// Read returns io.EOF only if the server ended its side in order.
func (t *Tunnel) Read(buffer []byte) (int, error) {
	n, err := t.inbound.Read(buffer)
	if errors.Is(err, io.EOF) && t.cut != nil {
		err = t.cut
	}
	return n, err
}

// Write implements net.Conn.
func (t *Tunnel) Write(data []byte) (int, error) { return t.outbound.Write(data) }

// CloseWrite ends the outbound direction, and leaves the other open.
func (t *Tunnel) CloseWrite() error { return t.outbound.Close() }

// Close sends what has been written, and ends both directions.
func (t *Tunnel) Close() error {
	t.outbound.Close()
	t.inbound.Close()
	select {
	case <-t.flushed:
		_ = t.socket.Close(websocket.StatusNormalClosure, "") // The server may have closed first.
	case <-time.After(flushTimeout):
		_ = t.socket.CloseNow()
	}
	return nil
}

// LocalAddr implements net.Conn.
func (t *Tunnel) LocalAddr() net.Addr { return tunnelAddress("client") }

// RemoteAddr returns the sandbox's id and the port.
func (t *Tunnel) RemoteAddr() net.Addr { return t.remote }

// SetDeadline implements net.Conn.
func (t *Tunnel) SetDeadline(deadline time.Time) error {
	return errors.Join(t.SetReadDeadline(deadline), t.SetWriteDeadline(deadline))
}

// SetReadDeadline implements net.Conn.
func (t *Tunnel) SetReadDeadline(deadline time.Time) error {
	_ = t.inbound.SetReadDeadline(deadline) // It fails only for a direction that has ended, and so never blocks.
	return nil
}

// SetWriteDeadline implements net.Conn.
func (t *Tunnel) SetWriteDeadline(deadline time.Time) error {
	_ = t.outbound.SetWriteDeadline(deadline) // As above.
	return nil
}
