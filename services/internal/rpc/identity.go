// Package rpc connects the services: HTTP/1.1 and Connect over mutual TLS, with trace context. A certificate's one
// DNS name says which service, and for an agent which host, holds it.
package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// The files in an identity's folder.
const (
	authorityFile   = "ca.pem"
	certificateFile = "cert.pem"
	keyFile         = "key.pem"
)

// Identity is a service's own certificate and the authority that it trusts.
type Identity struct {
	Peer
	certificate tls.Certificate
	authority   *x509.CertPool
}

// LoadIdentity reads the folder that Authority.Issue wrote.
func LoadIdentity(dir string) (*Identity, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, certificateFile), filepath.Join(dir, keyFile))
	if err != nil {
		return nil, fmt.Errorf("load the certificate in %s: %w", dir, err)
	}
	authorityPEM, err := os.ReadFile(filepath.Join(dir, authorityFile))
	if err != nil {
		return nil, err
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(authorityPEM) {
		return nil, errors.New("no certificate in " + filepath.Join(dir, authorityFile))
	}
	return &Identity{Peer: peerOf(certificate.Leaf), certificate: certificate, authority: authority}, nil
}
