package egresstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Authority is a certificate authority.
type Authority struct {
	Certificate *x509.Certificate
	PEM         string
	key         *ecdsa.PrivateKey
	pkcs8       []byte
}

// NewAuthority returns one with a name of its own.
func NewAuthority(t *testing.T) *Authority {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	a := &Authority{key: key}
	a.Certificate = &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	encoded := a.sign(t, a.Certificate)
	a.PEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}))
	a.Certificate, err = x509.ParseCertificate(encoded)
	require.NoError(t, err)
	a.pkcs8, err = x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return a
}

func (a *Authority) issue(t *testing.T) tls.Certificate {
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, DNSNames: []string{"*.example.com"}, IPAddresses: []net.IP{net.ParseIP(Address)}}
	return tls.Certificate{Certificate: [][]byte{a.sign(t, leaf)}, PrivateKey: a.key}
}

func (a *Authority) sign(t *testing.T, template *x509.Certificate) []byte {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	encoded, err := x509.CreateCertificate(rand.Reader, template, a.Certificate, a.key.Public(), a.key)
	require.NoError(t, err)
	return encoded
}
