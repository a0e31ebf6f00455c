package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxLeaves    = 64
	leafLifetime = 7 * 24 * time.Hour
	// clockSlack is how far a guest's clock may be off.
	clockSlack = 24 * time.Hour
)

// authority issues the certificates with which the proxy stands in for upstreams.
type authority struct {
	pem     string
	issuer  *x509.Certificate
	key     any
	leafKey *ecdsa.PrivateKey
	leaves  *lru.Cache[string, *tls.Certificate]
}

func newAuthority(certificatePEM string, pkcs8 []byte) (*authority, error) {
	block, _ := pem.Decode([]byte(certificatePEM))
	if block == nil {
		return nil, errors.New("the tenant's certificate authority is not in PEM")
	}
	issuer, issuerErr := x509.ParseCertificate(block.Bytes)
	key, keyErr := x509.ParsePKCS8PrivateKey(pkcs8)
	leafKey, leafKeyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	leaves, leavesErr := lru.New[string, *tls.Certificate](maxLeaves)
	if err := errors.Join(issuerErr, keyErr, leafKeyErr, leavesErr); err != nil {
		return nil, fmt.Errorf("read the tenant's certificate authority: %w", err)
	}
	return &authority{certificatePEM, issuer, key, leafKey, leaves}, nil
}

func (a *authority) certificate() string {
	if a == nil {
		return ""
	}
	return a.pem
}

// leaf returns a certificate for a name or an address.
func (a *authority) leaf(host string) (*tls.Certificate, error) {
	if leaf, found := a.leaves.Get(host); found && time.Until(leaf.Leaf.NotAfter) > clockSlack {
		return leaf, nil
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Glovebox egress proxy"}},
		NotBefore:             time.Now().Add(-clockSlack),
		NotAfter:              time.Now().Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if address := net.ParseIP(host); address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, a.issuer, a.leafKey.Public(), a.key)
	if err != nil {
		return nil, err
	}
	leaf := &tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: a.leafKey}
	if leaf.Leaf, err = x509.ParseCertificate(encoded); err != nil {
		return nil, err
	}
	a.leaves.Add(host, leaf)
	return leaf, nil
}
