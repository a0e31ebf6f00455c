package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/agent/egress/mask"
)

// halfClosedTimeout is how long an answer may stall once the guest has closed, which it may have done only for writing.
const halfClosedTimeout = 5 * time.Second

// overrides make some servers act on another method or path than the one that the rules saw.
var overrides = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url"}

// forwarder sends the requests of one connection on. It shares no upstream with any other.
type forwarder struct {
	*connection
	hello *greeting
	// spare was dialled before the protocol was known.
	spare     atomic.Pointer[upstream]
	setUp     sync.Once
	transport *http.Transport
}

func (c *connection) proxyHTTP(hello *greeting, spare *upstream) {
	hideUpstreamBytes()
	f := &forwarder{connection: c, hello: hello}
	f.spare.Store(spare)
	c.serveHTTP(hello, f)
}

func (f *forwarder) secure() bool { return f.hello.protocol == tlsStream }

// newTransport uses HTTP/2 only if the guest does.
func (f *forwarder) newTransport(http2 bool) *http.Transport {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(!http2 || f.secure())
	protocols.SetHTTP2(http2 && f.secure())
	protocols.SetUnencryptedHTTP2(http2 && !f.secure())
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			if spare := f.spare.Swap(nil); spare != nil {
				return spare, nil
			}
			server, err := f.dial(ctx)
			if err != nil {
				return nil, err
			}
			return server, nil
		},
		TLSClientConfig:        &tls.Config{ServerName: f.tlsName(f.hello), RootCAs: f.sandbox.config.Roots},
		Protocols:              protocols,
		HTTP2:                  &http.HTTP2Config{MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerStream: 512 << 10},
		TLSHandshakeTimeout:    dialTimeout,
		MaxResponseHeaderBytes: 4 * maxHeaderBytes,
		DisableCompression:     true,
	}
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.setUp.Do(func() { f.transport = f.newTransport(r.ProtoMajor == 2) })
	e, refused := f.admitRequest(r)
	fail := func(_ http.ResponseWriter, _ *http.Request, err error) {
		refused := explain(f.target, err)
		f.report(e.request, refused)
		refused.ServeHTTP(w, r)
	}
	if refused != nil {
		fail(w, r, refused)
		return
	}
	defer f.finish(e)

	answer := &answerWriter{ResponseWriter: w}
	ctx, cancel := f.outlastHalfClose(r, answer)
	defer cancel()
	var noting sync.Once
	r = r.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { noting.Do(func() { f.noteSent(e) }) },
	}))
	f.setHeaders(r, e)
	f.tidyRequest(r, e)
	masker, refused := f.addSecrets(r, e)
	if refused != nil {
		fail(w, r, refused)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 is always.
	proxy := httputil.ReverseProxy{
		Rewrite:       f.rewrite,
		Transport:     f.transport,
		FlushInterval: -1,
		ErrorHandler:  fail,
		ErrorLog:      silence,
		ModifyResponse: func(response *http.Response) error {
			if masker != nil && mask.Response(masker, response) != nil {
				return refuse(http.StatusBadGateway, reasonUpstream, "%s answered in an encoding that cannot be checked for secrets.", f.target)
			}
			return nil
		},
	}
	proxy.ServeHTTP(answer, r)
}

// tidyRequest removes what would take the rest of the connection, or the request's meaning, out of the proxy's sight.
func (f *forwarder) tidyRequest(r *http.Request, e *exchange) {
	r.Header.Del("Expect")
	if upgrade := r.Header.Values("Upgrade"); len(upgrade) != 1 || !strings.EqualFold(upgrade[0], "websocket") {
		r.Header.Del("Upgrade")
	}
	if e.verdict.byRequest {
		for name := range r.Header {
			for _, override := range overrides {
				if strings.EqualFold(strings.ReplaceAll(name, "_", "-"), override) {
					delete(r.Header, name)
				}
			}
		}
	}
}

func (f *forwarder) rewrite(r *httputil.ProxyRequest) {
	in := r.In.URL
	r.Out.URL = &url.URL{Scheme: "http", Host: f.target.String(), Path: in.Path, RawPath: in.RawPath, RawQuery: in.RawQuery, ForceQuery: in.ForceQuery}
	if f.secure() {
		r.Out.URL.Scheme = "https"
	}
}

// outlastHalfClose returns the context of a request. net/http ends its own as soon as the guest stops writing.
func (f *forwarder) outlastHalfClose(r *http.Request, answer *answerWriter) (context.Context, context.CancelFunc) {
	if r.ProtoMajor == 2 {
		return context.WithCancel(r.Context())
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	stop := context.AfterFunc(r.Context(), func() {
		defer cancel()
		for seen := int64(-1); answer.writes.Load() != seen; {
			seen = answer.writes.Load()
			select {
			case <-ctx.Done():
				return
			case <-f.ctx.Done():
				return
			case <-time.After(halfClosedTimeout):
			}
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// answerWriter passes on an upstream's final answer as it is, and none of the interim ones, which are not masked.
type answerWriter struct {
	http.ResponseWriter
	writes atomic.Int64
}

func (w *answerWriter) WriteHeader(status int) {
	if status < http.StatusOK {
		return
	}
	if _, set := w.Header()["Content-Type"]; !set {
		w.Header()["Content-Type"] = nil // Or net/http would guess one.
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *answerWriter) Write(data []byte) (int, error) {
	w.writes.Add(1)
	return w.ResponseWriter.Write(data)
}

func (w *answerWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
