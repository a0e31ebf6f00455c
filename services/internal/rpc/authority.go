package rpc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"sync"
	"time"
)

const (
	// CertificateLifetime is the default for hosts and services.
	CertificateLifetime = 30 * 24 * time.Hour
	authorityLifetime   = 20 * 365 * 24 * time.Hour
	clockSkew           = time.Hour
)

// RenewalDelay returns how long a certificate that was just issued is used before it is replaced.
func RenewalDelay(expiry time.Time) time.Duration { return min(time.Until(expiry)/3, 24*time.Hour) }

// Pin is the SHA-256 of an authority's certificate.
type Pin [sha256.Size]byte

// PinOf returns the pin of a certificate in DER.
func PinOf(certificate []byte) Pin { return sha256.Sum256(certificate) }

// Authority issues the certificates of one installation.
type Authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewKey returns a key of the kind that every certificate has.
func NewKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // It never fails.
	return key
}

// NewAuthority makes an authority.
func NewAuthority() (*Authority, error) {
	key := NewKey()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Glovebox services"},
		NotBefore:             time.Now().Add(-clockSkew),
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	return &Authority{certificate: certificate, key: key}, err
}

// ParseAuthority reads what Certificate and MarshalKey returned.
func ParseAuthority(certificate, key []byte) (authority *Authority, err error) {
	authority = &Authority{}
	if authority.certificate, err = x509.ParseCertificate(certificate); err == nil {
		authority.key, err = x509.ParseECPrivateKey(key)
	}
	return authority, err
}

// Certificate returns the authority's own, in DER.
func (a *Authority) Certificate() []byte { return a.certificate.Raw }

// MarshalKey returns the authority's private key, in DER.
func (a *Authority) MarshalKey() ([]byte, error) { return x509.MarshalECPrivateKey(a.key) }

// Sign returns a certificate which says that the holder of key is peer.
func (a *Authority) Sign(peer Peer, key *ecdsa.PublicKey, lifetime time.Duration) (*x509.Certificate, error) {
	encoded, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: peer.dnsName()},
		DNSNames:    []string{peer.dnsName()},
		NotBefore:   time.Now().Add(-clockSkew),
		NotAfter:    time.Now().Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, a.certificate, key, a.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(encoded)
}

// Identity returns one for a service that holds the authority. It replaces its own key and certificate as they age.
func (a *Authority) Identity(peer Peer, lifetime time.Duration) *Identity {
	var mutex sync.Mutex
	var current *tls.Certificate
	var due time.Time
	return NewIdentity(peer, a.certificate, func() (*tls.Certificate, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Now().After(due) {
			key := NewKey()
			leaf, err := a.Sign(peer, &key.PublicKey, lifetime)
			if err != nil {
				return nil, err
			}
			// The authority goes along, for a joining host that knows only its pin.
			current = &tls.Certificate{Certificate: [][]byte{leaf.Raw, a.certificate.Raw}, PrivateKey: key, Leaf: leaf}
			due = time.Now().Add(RenewalDelay(leaf.NotAfter)).Round(0) // By the wall clock, which goes on while a machine sleeps.
		}
		return current, nil
	})
}
