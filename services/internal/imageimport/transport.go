package imageimport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	dialTimeout = 20 * time.Second
	// silenceTimeout is how long a registry may send nothing.
	silenceTimeout = 2 * time.Minute
	maxErrorBytes  = 64 << 10
)

// Registries is how the operator lets registries be reached.
type Registries struct {
	// Default is the registry of unqualified names. If it is empty, they mean what they mean to Docker.
	Default string
	// PlainHTTP lists hosts that need no TLS, each on one port or on all.
	PlainHTTP []string
	// Roots are the system's if nil.
	Roots  *x509.CertPool
	Dialer addresses.Dialer
}

func (r Registries) allowsHTTP(host string) bool {
	alone, _, _ := net.SplitHostPort(host)
	return slices.ContainsFunc(r.PlainHTTP, func(allowed string) bool {
		return allowed != "" && (strings.EqualFold(allowed, host) || strings.EqualFold(allowed, alone))
	})
}

// guard carries every request of a pull: to the registry, its token server, a redirect's target or a foreign layer.
type guard struct {
	registries Registries
	inner      *http.Transport
}

func (r Registries) transport() guard {
	return guard{r, &http.Transport{
		DialContext:            r.dial,
		TLSClientConfig:        &tls.Config{RootCAs: r.Roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    dialTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		DisableCompression:     true,
	}}
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !g.registries.allowsHTTP(request.URL.Host) {
		return nil, errors.New("plain HTTP needs the operator's leave")
	}
	response, err := g.inner.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The library reads errors and tokens whole. Our own requests, which say what they accept, bound themselves.
	if response.StatusCode != http.StatusOK || request.Header.Get("Accept") == "" {
		response.Body = http.MaxBytesReader(nil, response.Body, maxErrorBytes)
	}
	return response, nil
}

func (r Registries) dial(ctx context.Context, network, target string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connection, err := r.Dialer.DialContext(ctx, network, target)
	if refusal, refused := errors.AsType[*addresses.Refusal](err); refused {
		return nil, problem.New(problem.PolicyDenied, "the pull leads to %.200s, and %s", target, refusal)
	} else if err != nil {
		return nil, errors.New(withoutAddresses(err))
	}
	return impatient{connection}, nil
}

type impatient struct{ net.Conn }

func (c impatient) Read(buffer []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(silenceTimeout)) // The read fails too if this does.
	n, err := c.Conn.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		err = errors.New(withoutAddresses(err))
	}
	return n, err
}

// withoutAddresses keeps the gateway's own address, and its resolver's, from a tenant.
func withoutAddresses(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name " + lookup.Name + " does not resolve"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err.Error()
	}
	return err.Error()
}
