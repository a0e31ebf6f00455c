package e2e

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
	glovebox "github.com/glovebox/glovebox/sdk/go"
)

// lossyProxy stands between a client and the gateway, and loses answers that the gateway has given.
type lossyProxy struct {
	client *glovebox.Client

	mutex       sync.Mutex
	faults      map[string][]lossyFault
	connections []net.Conn
}

// lossyFault spoils one answer, or drops it by failing.
type lossyFault func(*http.Response) error

func dropWholeAnswer(*http.Response) error { return errors.New("dropped") }

// cutAnswerAfter lets so many bytes through, and then calls meanwhile, if there is one.
func cutAnswerAfter(bytes int64, meanwhile func()) lossyFault {
	return func(response *http.Response) error {
		response.Body = cutBody{response.Body, io.LimitReader(response.Body, bytes), meanwhile}
		return nil
	}
}

type cutBody struct {
	io.Closer
	start     io.Reader
	meanwhile func()
}

func (b cutBody) Read(buffer []byte) (int, error) {
	if n, _ := b.start.Read(buffer); n > 0 {
		return n, nil
	}
	if b.meanwhile != nil {
		b.meanwhile()
	}
	return 0, errors.New("cut")
}

func newLossyProxy(t *testing.T, tenant *harness.Client) *lossyProxy {
	target, err := url.Parse(tenant.URL)
	require.NoError(t, err)
	p := &lossyProxy{faults: map[string][]lossyFault{}}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) }, Transport: harness.HTTP.Transport,
		FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), ModifyResponse: p.spoil,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	server.Config.ConnState = func(connection net.Conn, state http.ConnState) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if state == http.StateNew {
			p.connections = append(p.connections, connection)
		}
	}
	server.Start()
	t.Cleanup(func() {
		p.cutAll()
		server.Close()
	})
	// On a connection that it reuses, package http would resend by itself, and hide what the SDK does.
	p.client, err = glovebox.NewClient(glovebox.WithURL(server.URL), glovebox.WithAPIKey(tenant.Key),
		glovebox.WithHTTPClient(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}))
	require.NoError(t, err)
	return p
}

// plan spoils the next answers for paths that end in suffix. They must all have been spoilt by the test's end.
func (p *lossyProxy) plan(t *testing.T, suffix string, faults ...lossyFault) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults[suffix] = faults
	t.Cleanup(func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		require.Empty(t, p.faults[suffix], "too few requests for %s", suffix)
	})
}

func (p *lossyProxy) spoil(response *http.Response) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for suffix, faults := range p.faults {
		if strings.HasSuffix(response.Request.URL.Path, suffix) && len(faults) > 0 {
			p.faults[suffix] = faults[1:]
			return faults[0](response)
		}
	}
	return nil
}

func (p *lossyProxy) cutAll() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, connection := range p.connections {
		connection.Close()
	}
	p.connections = nil
}
