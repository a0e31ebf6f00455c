package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	maxDetailBytes = 1024
	// maxAnswerBytes bounds a guest's message, not counting the output of a command.
	maxAnswerBytes = 16 << 20
)

var (
	errNotSent  = errors.New("the request was not sent")
	errNoAnswer = errors.New("the guest did not answer in time")
)

// relayedCodes are the problems that an agent or a guest has cause to give.
var relayedCodes = []problem.Code{
	problem.StaleEpoch, problem.SandboxPaused, problem.WrongState, problem.NotFound, problem.InTransaction,
	problem.SandboxBusy, problem.Interrupted, problem.Unavailable, problem.NoCapacity, problem.Unsatisfiable,
	problem.InvalidRequest, problem.AlreadyExists, problem.TooLarge, problem.InvalidRange, problem.FileNotFound,
	problem.PermissionDenied, problem.ProcessNotFound, problem.SandboxLimit, problem.DiskFull, problem.PortClosed,
	problem.ContextNotFound,
}

// link carries one try of a request through an agent to a guest, and notes how far it got.
type link struct {
	client    *http.Client
	url       string
	header    http.Header
	readLimit int
	// silence is how long a transfer waits for the other end.
	silence time.Duration

	connected, answered atomic.Bool
}

func (s *Service) newLink(route route, d delivery) *link {
	return &link{
		client: s.clients.For(rpc.Peer{Role: rpc.Agent, HostID: route.hostID}),
		url:    "https://" + route.address,
		header: http.Header{
			guestlink.SandboxHeader: {d.sandboxID},
			guestlink.EpochHeader:   {strconv.FormatInt(route.epoch, 10)},
			guestlink.ActorHeader:   {d.who.Actor},
		},
		readLimit: maxAnswerBytes + 2*s.config.ExecOutputBytes,
		silence:   s.config.SlowAnswerTimeout,
	}
}

// Do sends a request to the sandbox.
func (l *link) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		// The transport asks for a second connection only if the first took no harmful part of the request.
		GetConn: func(string) { l.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { l.connected.Store(true) },
	}))
	for name, values := range l.header {
		request.Header[name] = values
	}
	response, err := l.client.Do(request)
	if cause := context.Cause(request.Context()); err == nil && cause != nil {
		// TLS says goodbye before it closes, so this may be the answer to our hang-up and not to the request.
		response.Body.Close()
		response, err = nil, cause
	}
	l.answered.Store(err == nil)
	return response, err
}

// bodyWithin fails once ctx has ended. The sender may take the hang-up for a cue to finish, which would pass for the end.
type bodyWithin struct {
	io.ReadCloser
	ctx context.Context
}

func (b bodyWithin) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	return n, cmp.Or(context.Cause(b.ctx), err)
}

func (l *link) options() connect.Option {
	return connect.WithOptions(rpc.Options(), connect.WithReadMaxBytes(l.readLimit), connect.WithCodec(boundedCodec{}))
}

func (l *link) processes() guestv1.ProcessServiceClient {
	return guestv1.NewProcessServiceClient(l, l.url, l.options())
}

func (l *link) files() guestv1.FileServiceClient {
	return guestv1.NewFileServiceClient(l, l.url, l.options())
}

func (l *link) transactions() agentv1.TransactionServiceClient {
	return agentv1.NewTransactionServiceClient(l, l.url, l.options())
}

// explain turns the failure of a try into errNotSent, the end of ctx, or a problem that is safe to act on.
func (l *link) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if claimed, ok := problem.As(problem.FromConnect(err)); ok {
		detail := bounded(claimed.Detail, maxDetailBytes)
		if slices.Contains(relayedCodes, claimed.Code) {
			return &problem.Error{Code: claimed.Code, Detail: detail}
		}
		return guestFault("the sandbox could not carry out the request: %s", detail)
	}
	if !l.connected.Load() {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	slog.DebugContext(ctx, "a relayed request failed", "error", bounded(err.Error(), maxDetailBytes))
	switch {
	case errors.Is(err, errNoAnswer):
		return guestFault("the sandbox did not answer in time; if it is stuck, roll it back or delete it")
	case l.answered.Load():
		return errMalformedAnswer
	default:
		return problem.New(problem.Interrupted,
			"the connection to the sandbox broke, so the request may or may not have taken effect; check before repeating it")
	}
}

var errMalformedAnswer = guestFault("the sandbox's answer was malformed or cut short; if this goes on, roll it back or delete it")

func guestFault(format string, args ...any) error {
	return errors.Join(problem.New(problem.RuntimeFailed, format, args...), errUnknownOutcome)
}

// bounded returns the start of a guest's text, as valid UTF-8.
func bounded(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// call delivers a request that has one answer, which the guest must give within timeout.
func call[Response any](
	ctx context.Context, s *Service, d delivery, timeout time.Duration,
	send func(context.Context, *link) (*Response, error),
) (response *Response, err error) {
	err = s.deliver(ctx, d, func(link *link) error {
		// A timer, not a deadline: Connect would pass a deadline on, and the agent's own expiry would race with ours.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		timer := time.AfterFunc(timeout, cancel)
		response, err = send(ctx, link)
		if !timer.Stop() && err != nil {
			return errNoAnswer
		}
		return err
	})
	return response, err
}

// guestStream is a stream whose first message has arrived, and is in Msg.
type guestStream[Message any] struct {
	*connect.ServerStreamForClient[Message]
	link   *link
	cancel context.CancelFunc
}

// openStream delivers a request that is answered with a stream, whose first message must come within timeout.
func openStream[Message any](
	ctx context.Context, s *Service, d delivery, timeout time.Duration,
	open func(context.Context, *link) (*connect.ServerStreamForClient[Message], error),
) (opened *guestStream[Message], err error) {
	err = s.deliver(ctx, d, func(link *link) error {
		ctx, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(timeout, cancel)
		defer timer.Stop()
		stream, err := open(ctx, link)
		if err != nil {
			defer cancel()
			if ctx.Err() != nil {
				return errNoAnswer
			}
			return err
		}
		opened = &guestStream[Message]{stream, link, cancel}
		if stream.Receive() {
			return nil
		}
		defer opened.close()
		switch {
		case ctx.Err() != nil:
			return errNoAnswer
		case stream.Err() == nil:
			return errors.New("the stream is empty")
		default:
			return stream.Err()
		}
	})
	return opened, err
}

func (g *guestStream[Message]) close() {
	g.cancel() // Close would otherwise wait to drain the stream.
	_ = g.Close()
}
