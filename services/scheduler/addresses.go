package scheduler

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/addresses"
)

const (
	ownAddressesLifetime = 30 * time.Second
	lookupTimeout        = 2 * time.Second
)

// addressRules adds to the operator's rules what a scheduler knows of the installation: its own machine, every host,
// Postgres and Redis.
type addressRules struct {
	scheduler *Scheduler

	mutex   sync.Mutex
	rules   addresses.Rules
	staleAt time.Time
	// resolved outlasts a failing resolver.
	resolved map[string][]netip.Addr
}

func (a *addressRules) current(ctx context.Context) (addresses.Rules, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if time.Now().Before(a.staleAt) {
		return a.rules, nil
	}
	s := a.scheduler
	own, err := addresses.Local()
	if err != nil {
		return addresses.Rules{}, err
	}
	targets, err := s.queries.ListHostAddresses(ctx)
	if err != nil {
		return addresses.Rules{}, err
	}
	lookups, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	resolved := map[string][]netip.Addr{}
	for _, target := range append(targets, s.redis.Options().Addr, net.JoinHostPort(s.pool.Config().ConnConfig.Host, "0")) {
		host, _, _ := net.SplitHostPort(target) // A Unix socket has none, and resolves to nothing.
		if resolved[host], err = net.DefaultResolver.LookupNetIP(lookups, "ip", host); err != nil {
			resolved[host] = a.resolved[host]
		}
		for _, address := range resolved[host] {
			own = append(own, addresses.Single(address))
		}
	}
	a.rules = addresses.Rules{Open: s.config.Addresses.Open, Own: slices.Concat(s.config.Addresses.Own, own)}
	a.resolved, a.staleAt = resolved, time.Now().Add(ownAddressesLifetime)
	return a.rules, nil
}
