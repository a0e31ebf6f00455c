package addresses

import (
	"context"
	"errors"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/testenv"
)

func TestAnInstallationsAddressesOutlastTheResolver(t *testing.T) {
	known := map[string]netip.Addr{"host.example.com": netip.MustParseAddr("203.0.113.1"), "redis.example.com": netip.MustParseAddr("203.0.113.2")}
	var failure error
	installation := &Installation{Others: []string{"redis.example.com:6379"}, Resolve: func(ctx context.Context, _, host string) ([]netip.Addr, error) {
		_, bounded := ctx.Deadline()
		assert.True(t, bounded)
		if failure != nil {
			return nil, failure
		}
		return []netip.Addr{known[host]}, nil
	}}
	for _, failure = range []error{nil, errors.New("the resolver is down")} {
		_, err := installation.refresh(t.Context(), []string{"host.example.com:7402"})
		require.NoError(t, err)
		rules, err := installation.Rules(t.Context()) // With no pool, only the cache can answer.
		require.NoError(t, err)
		for _, address := range known {
			assert.Contains(t, rules.Own, Single(address))
		}
	}
}

func TestARemovedHostIsNoLongerTheInstallations(t *testing.T) {
	pool := testenv.Postgres(t)
	_, err := pool.Exec(t.Context(), `
		INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, lost_at, removed_at)
		VALUES ('lost', '203.0.113.1:7402', 1, 1, 1, 1, 1, now(), NULL), ('removed', '203.0.113.2:7402', 1, 1, 1, 1, 1, now(), now())`)
	require.NoError(t, err)
	installation := &Installation{Pool: pool, Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
		address, err := netip.ParseAddr(host)
		return []netip.Addr{address}, err
	}}
	rules, err := installation.Rules(t.Context())
	require.NoError(t, err)
	assert.Contains(t, rules.Own, Single(netip.MustParseAddr("203.0.113.1")))
	assert.NotContains(t, rules.Own, Single(netip.MustParseAddr("203.0.113.2")))
}
