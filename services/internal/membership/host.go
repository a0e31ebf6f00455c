package membership

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	hostFile        = "host.json"
	hostFileVersion = 1
)

// hostRecord is one file, so that a crash cannot leave a key and a certificate that do not match.
type hostRecord struct {
	Version int `json:"version"`
	// HostID is for people and scripts. It follows from the key.
	HostID           string `json:"host_id"`
	Key              []byte `json:"key"`
	PostgresPassword string `json:"postgres_password"`
	RedisPassword    string `json:"redis_password"`

	// These come with the join.
	Certificate []byte `json:"certificate,omitempty"`
	Authority   []byte `json:"authority,omitempty"`
	DatabaseURL string `json:"database_url,omitempty"`
	RedisURL    string `json:"redis_url,omitempty"`
}

// Host is what an agent keeps of its membership. Only its Identity may be used while Enter or Stay runs.
type Host struct {
	ID string

	path        string
	record      hostRecord
	key         *ecdsa.PrivateKey
	authority   *x509.Certificate
	certificate atomic.Pointer[tls.Certificate]
	// renewed means that this process has been given a certificate.
	renewed bool
}

// OpenHost reads a host's identity folder. It makes the key and the passwords first, if there are none.
func OpenHost(dir string) (*Host, error) {
	h := &Host{path: filepath.Join(dir, hostFile)}
	encoded, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		encoded, err = createHostFile(h.path)
	}
	if err != nil {
		return nil, fmt.Errorf("open the host's identity: %w", err)
	}
	if err = json.Unmarshal(encoded, &h.record); h.record.Version > hostFileVersion {
		return nil, fmt.Errorf("%s has format %d, which needs a newer Glovebox", h.path, h.record.Version)
	}
	if err == nil {
		h.key, err = x509.ParseECPrivateKey(h.record.Key)
	}
	if err == nil && h.record.Certificate != nil {
		err = h.use(h.record)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; restore it, or remove the host and join anew: %w", h.path, err)
	}
	h.ID = idOf(&h.key.PublicKey)
	return h, nil
}

func createHostFile(path string) ([]byte, error) {
	key := rpc.NewKey()
	encodedKey, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(hostRecord{
		Version: hostFileVersion, HostID: idOf(&key.PublicKey), Key: encodedKey, PostgresPassword: rand.Text(), RedisPassword: rand.Text(),
	})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := errors.Join(durable.CreateFile(path, encoded), durable.Sync(filepath.Join(filepath.Dir(path), ".."))); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (h *Host) use(record hostRecord) error {
	leaf, leafErr := x509.ParseCertificate(record.Certificate)
	authority, authorityErr := x509.ParseCertificate(record.Authority)
	if err := errors.Join(leafErr, authorityErr); err != nil {
		return err
	}
	h.record, h.authority = record, authority
	h.certificate.Store(&tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: h.key, Leaf: leaf})
	return nil
}

// accept uses a new certificate even if it cannot be stored, so that a full disk does not cut the host off.
func (h *Host) accept(answer *schedulerv1.Membership) error {
	record := h.record
	record.Certificate, record.Authority = answer.GetCertificate(), answer.GetAuthority()
	record.DatabaseURL, record.RedisURL = answer.GetDatabaseUrl(), answer.GetRedisUrl()
	if err := h.use(record); err != nil {
		return err
	}
	encoded, err := json.Marshal(record)
	if err == nil {
		err = durable.WriteFile(h.path, encoded)
	}
	if h.renewed = err == nil; err != nil {
		return fmt.Errorf("store the host's certificate: %w", err)
	}
	return nil
}

// Expiry returns when the host's certificate ends. It is zero before the host has joined.
func (h *Host) Expiry() time.Time {
	if certificate := h.certificate.Load(); certificate != nil {
		return certificate.Leaf.NotAfter
	}
	return time.Time{}
}

// Identity returns that of a host that has joined. It follows renewals.
func (h *Host) Identity() *rpc.Identity {
	return rpc.NewIdentity(rpc.Peer{Role: rpc.Agent, HostID: h.ID}, h.authority, func() (*tls.Certificate, error) { return h.certificate.Load(), nil })
}

// DatabaseURL returns the URL with the host's role. An empty address stands for the scheduler's.
func (h *Host) DatabaseURL(address string) (string, error) {
	parsed, err := url.Parse(cmp.Or(address, h.record.DatabaseURL))
	if err != nil || parsed.Scheme == "" {
		return "", errors.New("give the agent Postgres's address as a URL, such as --database-url postgres://db.example.com/glovebox")
	}
	if query := parsed.Query(); parsed.User != nil || query.Has("user") || query.Has("password") {
		return "", errors.New("an agent has a Postgres role of its own, and must hold no other; take the user and password out of its --database-url")
	}
	parsed.User = url.UserPassword(userPrefix+h.ID, h.record.PostgresPassword)
	return parsed.String(), nil
}

// RedisURL is like DatabaseURL, but keeps a user that the address has, for a Redis on which users cannot be made.
func (h *Host) RedisURL(address string) (string, error) {
	parsed, err := url.Parse(cmp.Or(address, h.record.RedisURL))
	if err != nil || parsed.Scheme == "" {
		return "", errors.New("give the agent Redis's address as a URL, such as --redis-url redis://redis.example.com")
	}
	if parsed.User == nil {
		parsed.User = url.UserPassword(userPrefix+h.ID, h.record.RedisPassword)
	}
	return parsed.String(), nil
}
