// Package portproxy serves service URLs: it passes HTTP, WebSocket and event streams to a port in a sandbox.
//
// What answers there is hostile. It never sees a credential of the platform, and its pages never act as the API's or
// as another port's.
package portproxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

// A client with no wildcard DNS sends these to the API's own address.
const (
	sandboxHeader = "Glovebox-Sandbox"
	portHeader    = "Glovebox-Port"
)

const (
	// idleTimeout is short, since an idle connection keeps its sandbox busy, and common servers close theirs after two
	// seconds.
	idleTimeout          = 1500 * time.Millisecond
	answerTimeout        = 15 * time.Minute
	maxAnswerHeaderBytes = 64 << 10
)

// Proxy serves the requests that it claims.
type Proxy struct {
	domain    Domain
	ops       *ops.Service
	transport *http.Transport
	admitted  *audit.Summariser
}

// New returns a proxy. Its Maintain must run while it is in use.
func New(domain Domain, operations *ops.Service) *Proxy {
	p := &Proxy{domain: domain, ops: operations, admitted: audit.NewSummariser()}
	p.transport = &http.Transport{
		DialContext:            p.dial,
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        idleTimeout,
		ResponseHeaderTimeout:  answerTimeout,
		MaxResponseHeaderBytes: maxAnswerHeaderBytes,
		DisableCompression:     true,
		TLSClientConfig:        &tls.Config{ServerName: "localhost", InsecureSkipVerify: true}, //nolint:gosec // See Options.
		TLSHandshakeTimeout:    time.Minute,
	}
	return p
}

// Claims reports whether a request is for a port, or at least for a host that must never serve the API.
func (p *Proxy) Claims(r *http.Request) bool {
	_, below := p.domain.Label(r.Host)
	return below || r.Header[sandboxHeader] != nil || r.Header[portHeader] != nil
}

// call is one request on its way to a port.
type call struct {
	at ops.PortRef
	// origin is the port's own, or empty if the request was routed by header and so came to the API's.
	origin string
	source string
	who    auth.Principal
	// ownHeader says that the request had authorizationHeader, which a client sends on to wherever it is redirected.
	ownHeader bool
	options   Options
}

// Options are what an adapter of another protocol says of a request.
type Options struct {
	// SandboxID and Port route it, unless its host does.
	SandboxID, Port string
	// Ticket admits it, if set.
	Ticket ops.Ticket
	// Host replaces the one that the application is told.
	Host string
	// TLS is for an application that speaks HTTPS. Its certificate is not checked, since the tunnel leads nowhere else.
	TLS bool
}

type callKey struct{}

func (p *Proxy) route(r *http.Request, options Options) (c call, err error) {
	c.options = options
	port, id := options.Port, options.SandboxID
	label, byName := p.domain.Label(r.Host)
	if byName {
		port, id, _ = strings.Cut(label, "-")
	}
	switch {
	case byName && !ids.Valid(id):
		return c, problem.New(problem.NotFound, "this host names no port; a service URL begins with a port, a dash and a sandbox's id")
	case !ids.Valid(id):
		return c, problem.New(problem.InvalidRequest, "to reach a port by header, give a sandbox's id in %s and the port in %s", sandboxHeader, portHeader)
	case r.Method == http.MethodConnect:
		return c, problem.New(problem.InvalidRequest, "a service URL does not take CONNECT; open a tunnel through the API instead")
	}
	c.at.SandboxID, c.ownHeader = id, r.Header[authorizationHeader] != nil
	if c.at.Port, err = tunnel.ParsePort(port); byName {
		c.origin = p.domain.URL(c.at)
	}
	return c, err
}

// Serve serves a claimed request. It returns an error only if it has written nothing.
func (p *Proxy) Serve(w http.ResponseWriter, r *http.Request, sourceAddress string) error {
	return p.ServeWith(w, r, sourceAddress, Options{SandboxID: r.Header.Get(sandboxHeader), Port: r.Header.Get(portHeader)})
}

// ServeWith is Serve for an adapter.
func (p *Proxy) ServeWith(w http.ResponseWriter, r *http.Request, sourceAddress string, options Options) error {
	c, err := p.route(r, options)
	if err != nil {
		return err
	}
	c.source = sourceAddress
	telemetry.Annotate(r.Context(), telemetry.SandboxID(c.at.SandboxID))
	shown := c.credentials(r)
	credential := ops.Credential{Bearer: shown.bearer}
	if options.Ticket != (ops.Ticket{}) {
		credential = ops.Credential{Ticket: options.Ticket}
	}
	pass, err := p.ops.AdmitToPort(r.Context(), credential, ops.Visit{PortRef: c.at, Link: shown.link})
	if c.who = pass.Who; err != nil && shown.foreignCookie && problem.Is(err, problem.Unauthenticated) {
		err = problem.New(problem.Forbidden, "another origin's page cannot use this port's link; open the link itself")
	}
	if err == nil {
		err = p.ops.RequireControl(r.Context(), c.who, c.at.SandboxID)
	}
	if err := p.record(r.Context(), c, err); err != nil {
		return err
	}
	if shown.linkInQuery && c.origin != "" && isNavigation(r) {
		c.exchangeLink(w, r, shown.link)
		return nil
	}
	ctx, release := p.ops.Guard(r.Context(), pass, auth.PortsConnect)
	defer release()
	ctx, releaseSandbox := p.ops.UntilTakenOver(ctx, c.who, c.at.SandboxID)
	defer releaseSandbox()
	return p.forward(w, r.WithContext(context.WithValue(ctx, callKey{}, c)), c)
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, c call) (failure error) {
	// Otherwise the first byte of the answer closes the request's body under the transport that is still reading it.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite:       c.rewrite,
		Transport:     withoutHints{p.transport},
		FlushInterval: 10 * time.Millisecond,
		ErrorLog:      log.New(io.Discard, "", 0), // A sandbox could fill the log with broken answers.
		ModifyResponse: func(answer *http.Response) error {
			if answer.StatusCode < http.StatusOK && answer.StatusCode != http.StatusSwitchingProtocols {
				return errors.New("the status is out of range")
			}
			clear(w.Header()) // How the answer is cached is now the application's to say.
			c.confine(answer.Header)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = explain(r.Context(), c, err) },
	}
	proxy.ServeHTTP(w, r)
	return failure
}

func explain(ctx context.Context, c call, err error) error {
	if _, shown := problem.As(err); shown {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return problem.New(problem.RuntimeFailed,
		"port %d gave no HTTP answer: its program failed or speaks another protocol, or the sandbox was interrupted", c.at.Port)
}

// poolKey keeps a connection to the tenant that opened it, since only the opening checks whose sandbox it is.
func (c call) poolKey() string {
	return fmt.Sprintf("%s.%s:%d", c.who.TenantID, c.at.SandboxID, c.at.Port)
}

func (p *Proxy) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	c, _ := ctx.Value(callKey{}).(call) // Without one there is no caller, who may do nothing.
	conn, err := p.ops.DialPort(ctx, c.who, c.at)
	if err != nil {
		return nil, err
	}
	return resetOnClose{conn}, nil
}

// resetOnClose frees the whole tunnel. An ordinary close would end one direction, and leave the other to the program.
type resetOnClose struct{ *ops.PortConn }

func (c resetOnClose) Close() error {
	c.Reset()
	return nil
}
