package ops

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	cachedKeys = 10_000
	// keyLifetime bounds how long a revoked key works on a gateway that Postgres cannot notify.
	keyLifetime = 30 * time.Second
)

// Authenticate returns the holder of an API key.
func (s *Service) Authenticate(ctx context.Context, secret auth.Secret) (auth.Principal, error) {
	hash := secret.Hash()
	principal, version, found := s.keys.get(hash)
	if found {
		return principal, nil
	}
	expiry := time.Now().Add(keyLifetime)
	principal, err := auth.Lookup(ctx, s.pool, secret)
	if err != nil {
		return auth.Principal{}, databaseError(ctx, err)
	}
	s.keys.put(hash, cachedKey{principal, expiry}, version)
	return principal, nil
}

func (s *Service) followKeyChanges(ctx context.Context) {
	for {
		err := s.listenForKeyChanges(ctx)
		if sleep(ctx, time.Second) != nil {
			return
		}
		slog.WarnContext(ctx, "listening again for revoked keys", "error", err)
	}
}

func (s *Service) listenForKeyChanges(ctx context.Context) error {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	connection := pooled.Hijack()
	defer connection.Close(ctx)
	if _, err := connection.Exec(ctx, "LISTEN api_key_changed"); err != nil {
		return err
	}
	s.keys.forgetAll() // Any of them may have changed while nobody listened.
	for {
		notice, err := connection.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if hash, err := hex.DecodeString(notice.Payload); err == nil && len(hash) == sha256.Size {
			s.keys.forget(keyHash(hash))
		}
	}
}

type keyHash = [sha256.Size]byte

type cachedKey struct {
	principal auth.Principal
	expiry    time.Time
}

type keyCache struct {
	mutex sync.Mutex
	keys  *simplelru.LRU[keyHash, cachedKey]
	// version rises with every change, so that a lookup which raced with a revocation is not cached.
	version uint64
}

func newKeyCache() *keyCache {
	keys, _ := simplelru.NewLRU[keyHash, cachedKey](cachedKeys, nil) // It fails only for a size below 1.
	return &keyCache{keys: keys}
}

func (c *keyCache) get(hash keyHash) (principal auth.Principal, version uint64, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key, found := c.keys.Get(hash)
	return key.principal, c.version, found && time.Now().Before(key.expiry)
}

func (c *keyCache) put(hash keyHash, key cachedKey, version uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if version == c.version {
		c.keys.Add(hash, key)
	}
}

func (c *keyCache) forget(hash keyHash) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.version++
	c.keys.Remove(hash)
}

func (c *keyCache) forgetAll() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.version++
	c.keys.Purge()
}
