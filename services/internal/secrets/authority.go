package secrets

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

const (
	// authorityYears outlasts any snapshot, since a guest that has been saved goes on trusting the same certificate.
	authorityYears = 30
	authorityPlace = "tenant_policies.ca_key"
)

// EnsureAuthority gives a tenant its certificate authority, unless it has one.
func (s Store) EnsureAuthority(ctx context.Context, tenantID string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	now := time.Now()
	// The library adds a serial number and the key's identifier, and marks the constraints and the usage critical.
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Glovebox"}, CommonName: "Glovebox egress " + tenantID},
		NotBefore: now.AddDate(0, 0, -7), NotAfter: now.AddDate(authorityYears, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	_, err = s.Pool.Exec(ctx, `
		UPDATE tenant_policies SET ca_certificate = $2, ca_key = $3, revision = revision + 1 WHERE tenant_id = $1 AND ca_key IS NULL`,
		tenantID, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), s.Keys.Seal(private, authorityPlace, tenantID))
	return err
}

// AuthorityKey returns the private key of a tenant's certificate authority, in PKCS #8.
func (s Store) AuthorityKey(ctx context.Context, tenantID string) ([]byte, error) {
	var sealed []byte
	if err := s.Pool.QueryRow(ctx, `SELECT ca_key FROM tenant_policies WHERE tenant_id = $1`, tenantID).Scan(&sealed); err != nil {
		return nil, err
	}
	return s.Keys.Open(sealed, authorityPlace, tenantID)
}
