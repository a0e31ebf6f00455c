package ops

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/glovebox/glovebox/services/internal/auth"
)

const cachedCredentials = 100_000

// Credential is what a caller presents. Exactly one field is set.
type Credential struct {
	// Bearer is an API key or a token.
	Bearer string
	// Session is the value of a session's cookie.
	Session string
	Visit   Visit
	Ticket  Ticket
}

// CutBearer returns the key or token in the value of an Authorization header, if that has the scheme Bearer.
func CutBearer(authorization string) (bearer string, found bool) {
	if scheme, rest, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest), true
	}
	return "", false
}

type credentialHash = [sha256.Size]byte

func (c Credential) hash() credentialHash {
	return sha256.Sum256([]byte(c.Bearer + "\n" + c.Session + c.Visit.key() + c.Ticket.key()))
}

// verdict is what the database said of a credential.
type verdict struct {
	who auth.Principal
	// requestsPerSecond is the tenant's limit, or zero.
	requestsPerSecond int64
	// restsOn are the ids of the rows whose change may overturn it.
	restsOn []string
	// fresh ends when it must be checked again.
	fresh context.Context
	spoil context.CancelFunc
	// renewing makes its open requests check it again one by one, so that all but the first find the answer cached.
	renewing sync.Mutex
}

type verdictCache struct {
	mutex      sync.Mutex
	verdicts   *simplelru.LRU[credentialHash, *verdict]
	dependents map[string]map[credentialHash]struct{}
	// version rises with every change, so that a lookup which raced with a revocation is not cached.
	version uint64
}

func newVerdictCache() *verdictCache {
	c := &verdictCache{dependents: map[string]map[credentialHash]struct{}{}}
	c.verdicts, _ = simplelru.NewLRU(cachedCredentials, func(hash credentialHash, v *verdict) { // It fails only for a size below 1.
		v.spoil()
		for _, id := range v.restsOn {
			if delete(c.dependents[id], hash); len(c.dependents[id]) == 0 {
				delete(c.dependents, id)
			}
		}
	})
	return c
}

// get returns nil unless there is a fresh verdict.
func (c *verdictCache) get(hash credentialHash) (found *verdict, version uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if v, ok := c.verdicts.Get(hash); ok && v.fresh.Err() == nil {
		found = v
	}
	return found, c.version
}

// wasGood reports whether there is a verdict, fresh or not, on a credential that has not expired since.
func (c *verdictCache) wasGood(hash credentialHash) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	v, found := c.verdicts.Peek(hash)
	return found && checkExpiry(v.who) == nil
}

// put keeps a verdict that was read at version, until the given time.
func (c *verdictCache) put(hash credentialHash, v *verdict, version uint64, until time.Time) *verdict {
	v.fresh, v.spoil = context.WithDeadline(context.Background(), until)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if version != c.version {
		v.spoil()
		return v
	}
	if known, ok := c.verdicts.Peek(hash); ok && known.fresh.Err() == nil {
		v.spoil()
		return known // Spoiling it would send its open requests to look it up again, and so on without end.
	}
	c.verdicts.Remove(hash)
	c.verdicts.Add(hash, v)
	for _, id := range v.restsOn {
		if c.dependents[id] == nil {
			c.dependents[id] = map[credentialHash]struct{}{}
		}
		c.dependents[id][hash] = struct{}{}
	}
	return v
}

// forget drops the verdicts that rest on a row.
func (c *verdictCache) forget(id string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.version++
	for hash := range c.dependents[id] {
		c.verdicts.Remove(hash)
	}
}

func (c *verdictCache) forgetAll() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.version++
	c.verdicts.Purge()
}
