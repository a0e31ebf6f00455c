package ops

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/commandrules"
	"github.com/glovebox/glovebox/services/internal/policy"
)

// sandboxCommandRules are a sandbox's own with its profiles', its ceiling's, and those that it only monitors. A nil set
// allows everything.
type sandboxCommandRules struct{ own, ceiling, monitor *commandrules.Set }

type cachedCommandRules struct {
	sandboxCommandRules
	tenantID string
	until    time.Time
}

// policyCache spares each command a read of its sandbox's rules. Postgres announces changes, and lifetime bounds how
// stale an entry gets if that fails.
type policyCache struct {
	reader   *policy.Reader
	lifetime time.Duration

	mutex sync.Mutex
	rules *simplelru.LRU[string, cachedCommandRules]
	// forgettings tells a read that it may have been overtaken.
	forgettings uint64
}

func newPolicyCache(lifetime time.Duration) *policyCache {
	rules, _ := simplelru.NewLRU[string, cachedCommandRules](cachedRoutes, nil) // It fails only for a size below 1.
	return &policyCache{reader: policy.NewReader(), lifetime: lifetime, rules: rules}
}

// heed takes any notice of the channel access_changed.
func (c *policyCache) heed(notice string) {
	if sandboxID, found := strings.CutPrefix(notice, "policy:"); found {
		c.forget(sandboxID)
	}
}

// forget takes an empty id for every sandbox.
func (c *policyCache) forget(sandboxID string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.forgettings++
	if sandboxID == "" {
		c.rules.Purge()
	}
	c.rules.Remove(sandboxID)
}

// commandRules returns the rules of one of the caller's sandboxes. It checks no scope.
func (s *Service) commandRules(ctx context.Context, who auth.Principal, sandboxID string) (sandboxCommandRules, error) {
	if err := RequireReach(who, sandboxID); err != nil {
		return sandboxCommandRules{}, err
	}
	c := s.policies
	c.mutex.Lock()
	cached, found := c.rules.Get(sandboxID)
	forgettings := c.forgettings
	c.mutex.Unlock()
	if found && cached.tenantID == who.TenantID && time.Now().Before(cached.until) {
		return cached.sandboxCommandRules, nil
	}

	cached = cachedCommandRules{tenantID: who.TenantID, until: time.Now().Add(c.lifetime)}
	effective, err := c.reader.Effective(ctx, s.pool, who.TenantID, sandboxID)
	if err != nil {
		return sandboxCommandRules{}, databaseError(ctx, err)
	}
	own, ownErr := commandrules.Compile(effective.Commands)
	ceiling, ceilingErr := commandrules.Compile(effective.Ceiling.Commands)
	monitor, monitorErr := commandrules.Compile(effective.Monitor.Commands)
	if err := errors.Join(ownErr, ceilingErr, monitorErr); err != nil {
		return sandboxCommandRules{}, err
	}
	cached.sandboxCommandRules = sandboxCommandRules{own: own, ceiling: ceiling, monitor: monitor}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.forgettings == forgettings {
		c.rules.Add(sandboxID, cached)
	}
	return cached.sandboxCommandRules, nil
}
