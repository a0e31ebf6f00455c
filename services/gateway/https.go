package gateway

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/textfile"
)

const certificateCheckInterval = time.Second

// TLSConfig names the PEM files with which a gateway serves HTTPS, a key for each certificate. With none it serves HTTP.
type TLSConfig struct {
	CertificateFiles, KeyFiles []string
}

// load returns nil for plain HTTP.
func (c TLSConfig) load() (*tls.Config, error) {
	if len(c.CertificateFiles) != len(c.KeyFiles) {
		return nil, errors.New("give one --tls-key-file for each --tls-cert-file")
	}
	if len(c.CertificateFiles) == 0 {
		return nil, nil
	}
	pairs := make([]*pairOfFiles, len(c.CertificateFiles))
	for i := range pairs {
		pairs[i] = &pairOfFiles{certificateFile: c.CertificateFiles[i], keyFile: c.KeyFiles[i]}
		if err := pairs[i].read(); err != nil {
			return nil, err
		}
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"}, // Terminals and tunnels take their connection over.
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			for _, pair := range pairs {
				if certificate := pair.current(); hello.SupportsCertificate(certificate) == nil {
					return certificate, nil
				}
			}
			return pairs[0].current(), nil
		},
	}, nil
}

// pairOfFiles follows a certificate and its key as they are replaced.
type pairOfFiles struct {
	certificateFile, keyFile string

	mutex       sync.Mutex
	certificate *tls.Certificate
	chain       []byte
	checked     time.Time
	failing     bool
}

// current keeps the last pair that was whole, since the two files are not replaced at one instant.
func (p *pairOfFiles) current() *tls.Certificate {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if time.Since(p.checked) > certificateCheckInterval {
		err := p.read()
		if err != nil && !p.failing {
			slog.Warn("the TLS certificate cannot be read again, so the last one stays in use", "error", err)
		}
		p.failing = err != nil
	}
	return p.certificate
}

func (p *pairOfFiles) read() error {
	p.checked = time.Now()
	chain, chainErr := os.ReadFile(p.certificateFile)
	key, keyErr := os.ReadFile(p.keyFile)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return fmt.Errorf("read the TLS certificate: %w", err)
	}
	if p.certificate != nil && bytes.Equal(chain, p.chain) {
		return nil
	}
	certificate, err := tls.X509KeyPair([]byte(textfile.Decode(chain)), []byte(textfile.Decode(key)))
	if err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key, in PEM: %w", p.certificateFile, p.keyFile, err)
	}
	p.certificate, p.chain = &certificate, chain
	return nil
}
