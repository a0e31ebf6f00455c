// Package ports is the far end of a tunnel: it connects to what listens in the sandbox.
package ports

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

// connectPatience ends the wait for a program that listens but has stopped accepting.
const connectPatience = 30 * time.Second

// addresses are all that a program in the sandbox can listen on.
var addresses = []string{"127.0.0.1", "::1", guestlink.GuestIP}

// Serve serves guestlink.TunnelPath.
func Serve(w http.ResponseWriter, r *http.Request) {
	program, err := connect(r.Context(), r.URL.Query().Get("port"))
	if err != nil {
		problem.Write(w, r, err)
		return
	}
	defer program.Close()
	if agent, err := tunnel.Accept(w); err == nil {
		tunnel.Join(context.WithoutCancel(r.Context()), agent, program)
	}
}

// local closes in the ordinary way even when the tunnel is reset, which is how gateways end idle connections. Servers
// would log each as an error.
type local struct{ *net.TCPConn }

func (l local) Reset() { _ = l.Close() }

func connect(ctx context.Context, portText string) (tunnel.End, error) {
	port, err := tunnel.ParsePort(portText)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	dialer := net.Dialer{KeepAlive: -1}
	for _, address := range addresses {
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address, strconv.Itoa(port)))
		if tcp, ok := conn.(*net.TCPConn); ok {
			return local{tcp}, nil
		}
		switch {
		case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
			return nil, problem.New(problem.SandboxLimit, "the sandbox has too many files open; end some processes and try again")
		case ctx.Err() != nil:
			return nil, problem.New(problem.PortClosed, "the program on port %d of the sandbox accepts no connection; restart it", port)
		}
	}
	return nil, problem.New(problem.PortClosed, "nothing listens on port %d of the sandbox; start the server, or wait until it is up", port)
}
