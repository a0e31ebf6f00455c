package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

type protocol int

const (
	undecided protocol = iota
	plainHTTP
	tlsStream
	otherStream
	// unreadable is HTTP or TLS whose name cannot be checked.
	unreadable
)

// greeting is how a guest began its connection.
type greeting struct {
	protocol protocol
	// bytes is all that has been read, and passed is how many of them went to the upstream while it was undecided.
	bytes  []byte
	passed int
	// serverName and alpn are from a TLS ClientHello.
	serverName string
	alpn       []string
}

func (g greeting) mayBeHTTPS() bool {
	return g.protocol == tlsStream && (len(g.alpn) == 0 || slices.ContainsFunc(g.alpn, func(name string) bool {
		return name == "h2" || strings.HasPrefix(name, "http/")
	}))
}

// readGreeting reads until it knows the protocol, or the guest stops. Meanwhile it passes bytes on to early, since a
// client of some other protocol may be waiting for an answer; it never passes a whole request line or any TLS.
func readGreeting(guest net.Conn, early io.Writer) (g greeting) {
	var line requestLine
	for buffer, overflowed := make([]byte, 4<<10), false; ; {
		n, err := guest.Read(buffer)
		g.bytes = append(g.bytes, buffer[:n]...)
		switch recordLike := !overflowed && len(g.bytes) > 0 && g.bytes[0] >= 20 && g.bytes[0] <= 24; {
		case recordLike && len(g.bytes) < 6:
		case recordLike && startsTLS(g.bytes):
			g.readHello(guest)
		default:
			g.protocol = line.feed(g.bytes[g.passed:])
			if g.protocol == plainHTTP && overflowed {
				g.protocol = unreadable
			} else if g.protocol == undecided && len(g.bytes) > g.passed {
				_, writeErr := early.Write(g.bytes[g.passed:])
				err, g.passed = errors.Join(err, writeErr), len(g.bytes)
			}
		}
		if g.protocol != undecided || err != nil {
			return g
		}
		if g.passed > maxHeaderBytes {
			g.bytes, g.passed, overflowed = g.bytes[:0], 0, true
		}
	}
}

// startsTLS also knows what only lenient servers take: any version, and a warning before the hello.
func startsTLS(start []byte) bool {
	const alert, handshake, warningOrClientHello = 21, 22, 1
	return start[1] == 3 || (start[0] == alert || start[0] == handshake) && start[5] == warningOrClientHello
}

var errHelloRead = errors.New("the hello has been read")

func (g *greeting) readHello(guest net.Conn) {
	g.protocol = unreadable
	var more bytes.Buffer
	_ = tls.Server(mute{replay(guest, g.bytes, io.TeeReader(guest, &more))}, &tls.Config{ // It fails on purpose.
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			g.protocol, g.serverName, g.alpn = tlsStream, hello.ServerName, hello.SupportedProtos
			return nil, errHelloRead
		},
	}).Handshake()
	g.bytes = append(g.bytes, more.Bytes()...)
}

// requestLine recognises whatever a lenient server might take for the first line of an HTTP request.
type requestLine struct {
	// method is the start of the first word.
	method                []byte
	afterMethod, hasSlash bool
	// matched is how much of "http/" has just gone by.
	matched int
}

// commonMethods are those with which servers take a line that has no version, as in HTTP/0.9, and still go by its host.
var commonMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

func (l *requestLine) feed(data []byte) protocol {
	const mark, maxMethodBytes = "http/", 8
	for _, b := range data {
		l.hasSlash = l.hasSlash || b == '/'
		switch space := b == ' ' || b >= '\t' && b <= '\r'; {
		case b == '\n' && l.hasSlash && slices.Contains(commonMethods, string(l.method)):
			return unreadable
		case b == '\n' && len(l.method) > 0:
			return otherStream
		case !l.afterMethod && space:
			l.afterMethod = len(l.method) > 0
		case !l.afterMethod && !httpguts.IsTokenRune(rune(b)):
			return otherStream
		case !l.afterMethod:
			if len(l.method) < maxMethodBytes {
				l.method = append(l.method, b)
			}
		case b|0x20 == mark[l.matched]:
			if l.matched++; l.matched == len(mark) {
				return plainHTTP
			}
		case b|0x20 == mark[0]:
			l.matched = 1
		default:
			l.matched = 0
		}
	}
	return undecided
}

// replayed is a connection whose first bytes have been read once already.
type replayed struct {
	net.Conn
	reader io.Reader
}

func replay(conn net.Conn, first []byte, rest io.Reader) replayed {
	return replayed{conn, io.MultiReader(bytes.NewReader(first), rest)}
}

func (r replayed) Read(buffer []byte) (int, error) { return r.reader.Read(buffer) }
func (r replayed) CloseWrite() error               { return closeWrite(r.Conn) }

type mute struct{ net.Conn }

func (mute) Write(data []byte) (int, error) { return len(data), nil }
