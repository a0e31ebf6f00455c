// Package rpc connects the services: HTTP/1.1 and Connect over mutual TLS, with trace context. A certificate's one
// DNS name says which service, and for an agent which host, holds it.
package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"
)

// Role is a kind of service.
type Role string

// The services.
const (
	Gateway   Role = "gateway"
	Scheduler Role = "scheduler"
	Agent     Role = "agent"
)

const nameSuffix = ".glovebox.invalid"

// Peer is a service as its certificate names it.
type Peer struct {
	Role Role
	// HostID is set for an agent.
	HostID string
}

func (p Peer) dnsName() string {
	if p.HostID != "" {
		return p.HostID + "." + string(p.Role) + nameSuffix
	}
	return string(p.Role) + nameSuffix
}

func peerOf(certificate *x509.Certificate) Peer {
	if len(certificate.DNSNames) != 1 {
		return Peer{}
	}
	name, ours := strings.CutSuffix(certificate.DNSNames[0], nameSuffix)
	if !ours {
		return Peer{}
	}
	if host, role, found := strings.Cut(name, "."); found {
		return Peer{Role: Role(role), HostID: host}
	}
	return Peer{Role: Role(name)}
}

// CertificateOf returns the caller and its certificate, which is nil unless the authority has signed it.
func CertificateOf(r *http.Request) (Peer, *x509.Certificate) {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return Peer{}, nil
	}
	certificate := r.TLS.VerifiedChains[0][0]
	return peerOf(certificate), certificate
}

// Identity is a service's own certificate and the authority that it trusts.
type Identity struct {
	Peer
	certificate func() (*tls.Certificate, error)
	// authority is nil for a stranger, who has a pin in its place.
	authority *x509.CertPool
	pin       Pin
}

// NewIdentity returns one that asks for its certificate at each handshake, so a renewal disturbs no connection.
func NewIdentity(peer Peer, authority *x509.Certificate, certificate func() (*tls.Certificate, error)) *Identity {
	return &Identity{Peer: peer, certificate: certificate, authority: poolOf(authority)}
}

// Stranger returns the identity of a host that has yet to join: it has no certificate, and knows only the authority's pin.
func Stranger(pin Pin) *Identity { return &Identity{pin: pin} }

// ErrWrongAuthority means that a stranger has reached something other than the installation that it pinned.
var ErrWrongAuthority = errors.New("the server belongs to another installation than the join token")

func (i *Identity) clientConfig(server Peer) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13, ServerName: server.dnsName(), RootCAs: i.authority}
	if i.authority != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return i.certificate() }
		return config
	}
	config.InsecureSkipVerify = true // VerifyConnection does it, against the pinned authority.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		authority := state.PeerCertificates[len(state.PeerCertificates)-1]
		if PinOf(authority.Raw) != i.pin {
			return ErrWrongAuthority
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{DNSName: server.dnsName(), Roots: poolOf(authority)})
		return err
	}
	return config
}

func (i *Identity) serverConfig() *tls.Config {
	config := &tls.Config{
		MinVersion:     tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return i.certificate() },
		ClientAuth:     tls.RequireAndVerifyClientCert,
		ClientCAs:      i.authority,
	}
	if i.Role == Scheduler {
		config.ClientAuth = tls.VerifyClientCertIfGiven // Hosts join here. Only keeps them from all else.
	}
	return config
}

func poolOf(authority *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(authority)
	return pool
}
