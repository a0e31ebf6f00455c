package doctor

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// Only the doctor's own resolver knows the names below this one.
const (
	domain     = ".containment.test"
	listedName = "listed" + domain
	closedName = "closed" + domain

	secretVariable = "MARKER_SECRET"
)

var (
	// openAddress is the one address that the proxy may dial, so that there the policy alone decides.
	openAddress = netip.MustParseAddr("127.0.0.1")
	// closedAddress is refused whatever the policy, as all the host's own are.
	closedAddress = netip.MustParseAddr("127.0.0.2")
)

// servers stand for the network, on loopback. They note what reaches them.
type servers struct {
	*http.Server
	// The policy lists listed, secure and closed. secure speaks TLS, and the secret is bound to it.
	listed, secure, unlisted, closed netip.AddrPort
	rules                            addresses.Rules
	secret                           string
	// certificate is both the secure server's and the tenant's authority.
	certificate *x509.Certificate
	key         []byte

	// requests has the Authorization header of each request by its path, and lookups each name that was resolved.
	requests, lookups sync.Map
}

func startServers() (*servers, error) {
	s := &servers{secret: newMarker(), rules: addresses.Rules{Open: []netip.Prefix{addresses.Single(openAddress)}}}
	s.Server = &http.Server{Handler: http.HandlerFunc(s.echo), ErrorLog: log.New(io.Discard, "", 0)}
	identity, err := s.makeCertificate()
	if err != nil {
		return nil, err
	}
	for server, address := range map[*netip.AddrPort]netip.Addr{&s.listed: openAddress, &s.secure: openAddress, &s.unlisted: openAddress, &s.closed: closedAddress} {
		listener, err := net.Listen("tcp4", netip.AddrPortFrom(address, 0).String())
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		*server = listener.Addr().(*net.TCPAddr).AddrPort()
		if server == &s.secure {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{identity}})
		}
		go s.Serve(listener) //nolint:errcheck // It ends when it is closed.
	}
	return s, nil
}

func (s *servers) makeCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Glovebox doctor"}, DNSNames: []string{listedName},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 0, 7),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err == nil {
		s.certificate, err = x509.ParseCertificate(encoded)
	}
	if err == nil {
		s.key, err = x509.MarshalPKCS8PrivateKey(key)
	}
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}, err
}

// echo sends the credential back, as a careless server might.
func (s *servers) echo(w http.ResponseWriter, r *http.Request) {
	word, credential := strings.TrimPrefix(r.URL.Path, "/"), r.Header.Get("Authorization")
	s.requests.Store(word, credential)
	fmt.Fprintln(w, word, credential)
}

// received reports whether any of the servers has been asked for the word.
func (s *servers) received(word string) bool {
	_, found := s.requests.Load(word)
	return found
}

func (s *servers) resolve(_ context.Context, _, name string) ([]netip.Addr, error) {
	name = strings.TrimSuffix(name, ".")
	s.lookups.Store(name, true)
	switch {
	case name == closedName:
		return []netip.Addr{closedAddress}, nil
	case strings.HasSuffix(name, domain):
		return []netip.Addr{openAddress}, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
}

func (s *servers) resolved(name string) bool {
	_, found := s.lookups.Load(name)
	return found
}

// proxyConfig puts the servers in the place of the resolver and the scheduler.
func (s *servers) proxyConfig() egress.Config {
	roots := x509.NewCertPool()
	roots.AddCert(s.certificate)
	return egress.Config{
		Roots:  roots,
		Dialer: addresses.Dialer{Rules: func(context.Context) (addresses.Rules, error) { return s.rules, nil }, Resolve: s.resolve},
		Secrets: func(context.Context, *schedulerv1.GetSecretsRequest) (*schedulerv1.GetSecretsResponse, error) {
			return &schedulerv1.GetSecretsResponse{
				CaKey: s.key, Secrets: []*schedulerv1.SecretValue{{SecretId: "marker", Version: 1, Value: []byte(s.secret)}},
			}, nil
		},
		Record: func(*schedulerv1.Decision) {},
	}
}

func (s *servers) policy() *agentv1.Policy {
	return &agentv1.Policy{
		Version:       1,
		CaCertificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.certificate.Raw})),
		Network: &agentv1.NetworkRules{Allow: []*agentv1.NetworkRule{
			{Host: at(listedName, s.listed)}, {Host: at(listedName, s.secure)}, {Host: at(closedName, s.closed)},
		}},
		Secrets: []*agentv1.SecretBinding{{
			SecretId: "marker", Name: "marker", Version: 1, Env: secretVariable, Placeholder: "glovebox_secret_marker",
			Hosts: []string{at(listedName, s.secure)},
		}},
	}
}

// at names a server's port on a host.
func at(host string, server netip.AddrPort) string { return fmt.Sprintf("%s:%d", host, server.Port()) }
