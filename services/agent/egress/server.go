package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/netrules"
)

// silence is the log of servers and proxies, whose errors quote what guests and upstreams send.
var silence = log.New(io.Discard, "", 0)

// serveHTTP answers the guest's requests until it is done, first opening its TLS if it speaks that.
func (c *connection) serveHTTP(hello *greeting, handler http.Handler) {
	var guest net.Conn = replay(c.guest, hello.bytes, c.guest)
	if hello.protocol == tlsStream {
		leaf, err := c.sandbox.vault.leaf(c.attachment, c.sandbox.currentRules(), c.tlsName(hello))
		if err != nil {
			c.sayLast(accessDenied)
			return
		}
		guest = tls.Server(guest, &tls.Config{
			Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true,
		})
	}
	listener := &loneListener{conn: guest, done: make(chan struct{})}
	hijacked := false
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 1 {
				defer func() {
					if hijacked {
						_ = listener.Close()
					}
				}()
			} else {
				defer c.sandbox.streams.Add(-1)
				// A guest that reads no refusals could otherwise have a hundred waiting on each connection.
				if c.sandbox.streams.Add(1) > int64(multiplexing*c.sandbox.currentRules().maxConnections+spareConnections) {
					panic(http.ErrAbortHandler)
				}
			}
			handler.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateHijacked:
				hijacked = true
			case http.StateClosed:
				_ = listener.Close()
			default:
			}
		},
		BaseContext:                  func(net.Listener) context.Context { return c.ctx },
		Protocols:                    new(http.Protocols),
		HTTP2:                        &http.HTTP2Config{MaxConcurrentStreams: 100, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 256 << 10},
		ReadHeaderTimeout:            greetingTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     silence,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer context.AfterFunc(c.ctx, func() { _ = listener.Close() })()
	_ = server.Serve(listener) // It ends with the listener.
}

// tlsName is the name that the guest expects in a certificate.
func (c *connection) tlsName(hello *greeting) string {
	name, _ := netrules.ParseName(hello.serverName)
	return cmp.Or(name, c.target.Host())
}

// greetedName returns the name in a TLS hello or in the first request, or "".
func (c *connection) greetedName(hello *greeting) string {
	claimed := hello.serverName
	if hello.protocol == plainHTTP {
		_ = c.guest.SetReadDeadline(time.Now().Add(greetingTimeout)) // If it is closed, the read fails.
		defer c.guest.SetReadDeadline(time.Time{})                   //nolint:errcheck // Likewise.
		var more bytes.Buffer
		head := replay(c.guest, hello.bytes, io.TeeReader(io.LimitReader(c.guest, maxHeaderBytes), &more))
		if request, err := http.ReadRequest(bufio.NewReader(head)); err == nil {
			claimed = withoutPort(request.Host)
		}
		hello.bytes = append(hello.bytes, more.Bytes()...)
	}
	name, _ := netrules.ParseName(claimed)
	return name
}

// loneListener yields one connection, and then waits until it is closed.
type loneListener struct {
	conn    net.Conn
	taken   bool
	done    chan struct{}
	closing sync.Once
}

func (l *loneListener) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *loneListener) Close() error {
	l.closing.Do(func() { close(l.done) })
	return nil
}

func (l *loneListener) Addr() net.Addr { return l.conn.LocalAddr() }
