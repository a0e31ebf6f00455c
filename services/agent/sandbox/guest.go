package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"
	"unicode"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/bulk"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	guestURL = "http://guest"
	// guestTimeout bounds a call that an honest guest answers at once, on a busy host and under emulation.
	guestTimeout = time.Minute
	// syncTimeout bounds a guest's writing of its cached files.
	syncTimeout = 5 * time.Minute

	// maxDials bounds the dials of one guest at once, each of which takes a thread while it is not answered.
	maxDials = 8
)

// guestClient calls one guest daemon, whose answers are never trusted.
type guestClient struct {
	transport telemetry.Transport
	control   guestv1.ControlServiceClient
	processes guestv1.ProcessServiceClient
	code      guestv1.CodeServiceClient
	// measures is control for a call that is made unasked, and so may cost the host very little.
	measures guestv1.ControlServiceClient
}

// newGuestClient repeats a dial that is not answered within patience.
func newGuestClient(dial func(context.Context) (net.Conn, error), patience time.Duration) *guestClient {
	dialer := guestDialer{dial: dial, patience: patience, turns: make(chan struct{}, maxDials)}
	g := &guestClient{transport: telemetry.Transport{Peer: "guest", Transport: &http.Transport{
		DialContext:            dialer.dialContext,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        5 * time.Minute,
		ExpectContinueTimeout:  guestTimeout,
		MaxResponseHeaderBytes: 16 << 10,
		DisableCompression:     true,
	}}}
	client := &http.Client{
		Transport:     g,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	brief := connect.WithReadMaxBytes(64 << 10)
	g.control = guestv1.NewControlServiceClient(client, guestURL, rpc.Options(), brief)
	g.measures = guestv1.NewControlServiceClient(client, guestURL, rpc.Options(), connect.WithReadMaxBytes(1<<10))
	g.code = guestv1.NewCodeServiceClient(client, guestURL, rpc.Options(), brief)
	g.processes = guestv1.NewProcessServiceClient(client, guestURL, rpc.Options())
	return g
}

// RoundTrip refuses a switch of protocols that was not asked for. net/http would hand the connection over as the
// answer's body, and no context could end a read of that.
func (g *guestClient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusSwitchingProtocols && request.Header.Get("Upgrade") == "" {
		return nil, errors.Join(errors.New("the guest switched protocols unasked"), response.Body.Close())
	}
	return response, err
}

type guestDialer struct {
	dial     func(context.Context) (net.Conn, error)
	patience time.Duration
	turns    chan struct{}
}

// dialContext tries again far sooner than TCP would, since a guest that is just starting drops or refuses the first tries.
// It has a deadline of its own, since net/http lets a dial outlast its request.
func (d guestDialer) dialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, guestTimeout/2)
	defer cancel()
	start := time.Now()
	select {
	case d.turns <- struct{}{}:
		defer func() { <-d.turns }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for {
		waited := time.Since(start)
		attempt, cancel := context.WithTimeout(ctx, d.patience+waited/4)
		conn, err := d.dial(attempt)
		cancel()
		early := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
		if !early || ctx.Err() != nil {
			if tcp, ok := conn.(*net.TCPConn); ok {
				return bulk.TCP{TCPConn: tcp}, nil
			}
			return conn, err
		}
		time.Sleep(time.Millisecond + min(waited/50, 50*time.Millisecond))
	}
}

// tail returns the end of a guest's text, without what a terminal would act on.
func tail(text string, bytes int) string {
	text = strings.ToValidUTF8(text[max(0, len(text)-bytes):], "?")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			return r
		}
		return -1
	}, text))
}

// guestFailure keeps only the text of err, so that a guest cannot choose the problem that the scheduler acts on.
func guestFailure(call string, err error) error {
	return fmt.Errorf("%s the guest: %.1000s", call, err.Error())
}
