package rpc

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
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/glovebox/glovebox/services/internal/durable"
)

const (
	authorityLifetime   = 20 * 365 * 24 * time.Hour
	certificateLifetime = 2 * 365 * 24 * time.Hour
	clockSkew           = time.Hour
)

// Authority issues the certificates of one installation.
type Authority struct {
	pair tls.Certificate
}

// OpenAuthority reads the authority in dir, making one if there is none.
func OpenAuthority(dir string) (*Authority, error) {
	certificatePath := filepath.Join(dir, certificateFile)
	if _, err := os.Stat(certificatePath); errors.Is(err, fs.ErrNotExist) {
		template := &x509.Certificate{
			Subject:               pkix.Name{CommonName: "Glovebox services"},
			NotAfter:              time.Now().Add(authorityLifetime),
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			BasicConstraintsValid: true,
			MaxPathLenZero:        true,
		}
		if err := writePair(dir, template, nil); err != nil {
			return nil, err
		}
	}
	pair, err := tls.LoadX509KeyPair(certificatePath, filepath.Join(dir, keyFile))
	if err != nil {
		return nil, fmt.Errorf("load the certificate authority in %s: %w", dir, err)
	}
	return &Authority{pair: pair}, nil
}

// Issue writes a new identity for peer into dir.
func (a *Authority) Issue(dir string, peer Peer) error {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: peer.dnsName()},
		DNSNames:    []string{peer.dnsName()},
		NotAfter:    time.Now().Add(certificateLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if err := writePair(dir, template, &a.pair); err != nil {
		return err
	}
	return writePEM(filepath.Join(dir, authorityFile), "CERTIFICATE", a.pair.Leaf.Raw)
}

// writePair signs template with signer, or with its own key if signer is nil.
func writePair(dir string, template *x509.Certificate, signer *tls.Certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return err
	}
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The key goes first, since the certificate's presence marks the pair as whole.
	if err := writePEM(filepath.Join(dir, keyFile), "PRIVATE KEY", encodedKey); err != nil {
		return err
	}
	return writePEM(filepath.Join(dir, certificateFile), "CERTIFICATE", certificate)
}

func writePEM(path, kind string, contents []byte) error {
	return durable.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: contents}))
}
