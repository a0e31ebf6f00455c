package addresses

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	installationLifetime = 30 * time.Second
	lookupTimeout        = 2 * time.Second
)

// Installation adds to the operator's rules what a service knows of the installation: its own machine, every host,
// Postgres and the others that it talks to.
type Installation struct {
	Operator Rules
	Pool     *pgxpool.Pool
	// Others are hosts and ports.
	Others []string
	// Resolve is the system's if nil.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)

	mutex   sync.Mutex
	rules   Rules
	staleAt time.Time
	// resolved outlasts a failing resolver.
	resolved map[string][]netip.Addr
}

// Rules is for a Dialer.
func (i *Installation) Rules(ctx context.Context) (Rules, error) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if time.Now().Before(i.staleAt) {
		return i.rules, nil
	}
	// A removed host's address may pass to a stranger. An agent that still runs there serves only callers with a certificate.
	rows, _ := i.Pool.Query(ctx, `SELECT address FROM hosts WHERE removed_at IS NULL`) // The rows hold the error.
	hosts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return Rules{}, err
	}
	return i.refresh(ctx, append(hosts, net.JoinHostPort(i.Pool.Config().ConnConfig.Host, "0")))
}

func (i *Installation) refresh(ctx context.Context, targets []string) (Rules, error) {
	own, err := Local()
	if err != nil {
		return Rules{}, err
	}
	resolve := i.Resolve
	if resolve == nil {
		resolve = net.DefaultResolver.LookupNetIP
	}
	lookups, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	resolved := map[string][]netip.Addr{}
	for _, target := range slices.Concat(targets, i.Others) {
		host, _, _ := net.SplitHostPort(target) // A Unix socket has none, and resolves to nothing.
		if resolved[host], err = resolve(lookups, "ip", host); err != nil {
			resolved[host] = i.resolved[host]
		}
		for _, address := range resolved[host] {
			own = append(own, Single(address))
		}
	}
	i.rules = Rules{Open: i.Operator.Open, Own: slices.Concat(i.Operator.Own, own)}
	i.resolved, i.staleAt = resolved, time.Now().Add(installationLifetime)
	return i.rules, nil
}
