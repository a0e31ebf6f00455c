// Package tunnel carries a TCP connection over an upgraded HTTP request, from a gateway through an agent to a port in
// a sandbox. Either direction can end by itself, and a tunnel that is cut is reset, so that it never looks finished.
package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const protocol = "glovebox-tunnel"

// Conn is one end of a tunnel.
type Conn struct {
	net.Conn
	// reader, if set, begins with what HTTP read ahead.
	reader io.Reader
}

func (c *Conn) Read(buffer []byte) (int, error) {
	if c.reader == nil {
		return c.Conn.Read(buffer)
	}
	return c.reader.Read(buffer)
}

// NetConn returns the connection that carries the tunnel.
func (c *Conn) NetConn() net.Conn { return c.Conn }

// CloseWrite tells the other end that no more will come.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// Reset ends both directions at once, and drops what is not yet sent.
func (c *Conn) Reset() {
	raw := c.Conn
	if wrapper, ok := raw.(interface{ NetConn() net.Conn }); ok {
		raw = wrapper.NetConn()
	}
	if tcp, ok := raw.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It fails only once the connection is closed.
	}
	_ = raw.Close()
}

// ParsePort reads the number of a port to which a tunnel may lead.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || port == 0 || text != strconv.FormatUint(port, 10):
		return 0, problem.New(problem.InvalidRequest, "%.20q is not a port; give a number from 1 to 65535", text)
	case text == guestlink.Port:
		return 0, problem.New(problem.InvalidRequest, "port %s belongs to the sandbox's own daemon; serve on another", text)
	}
	return int(port), nil
}

// Dial asks the server at baseURL for a tunnel to a port. The tunnel does not depend on ctx.
func Dial(ctx context.Context, send func(*http.Request) (*http.Response, error), baseURL string, port int) (*Conn, error) {
	return DialURL(ctx, send, baseURL+guestlink.TunnelPath+"?port="+strconv.Itoa(port))
}

// DialURL is Dial for any route that answers with Accept.
func DialURL(ctx context.Context, send func(*http.Request) (*http.Response, error), url string) (*Conn, error) {
	conn := new(Conn)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { conn.Conn = info.Conn }})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol}}
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	if _, upgraded := response.Body.(io.Writer); upgraded && response.StatusCode == http.StatusSwitchingProtocols {
		conn.reader = response.Body
		return conn, nil
	}
	defer response.Body.Close()
	if err := problem.FromResponse(response); err != nil {
		return nil, err
	}
	return nil, errors.New("unexpected answer: " + response.Status)
}

// Accept answers Dial's request. Nothing can be written to w afterwards, even if it fails.
func Accept(w http.ResponseWriter) (*Conn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &Conn{Conn: conn, reader: io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)}, nil
}
