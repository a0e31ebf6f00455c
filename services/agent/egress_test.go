package agent

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// ownRanges is a scheduler that knows those ranges, or with none one that is down.
type ownRanges struct {
	schedulerv1.UnimplementedEgressServiceHandler
	ranges []string
}

func (s ownRanges) ListOwnRanges(context.Context, *schedulerv1.ListOwnRangesRequest) (*schedulerv1.ListOwnRangesResponse, error) {
	if s.ranges == nil {
		return nil, errors.New("down")
	}
	return &schedulerv1.ListOwnRangesResponse{Ranges: s.ranges}, nil
}

func TestNothingLeavesUntilTheInstallationsAddressesAreKnown(t *testing.T) {
	config := Config{DataDir: t.TempDir()}
	config.Egress.Addresses.Own = []netip.Prefix{netip.MustParsePrefix("203.0.113.1/32")}
	for i, scheduler := range []ownRanges{{}, {ranges: []string{"203.0.113.2/32"}}, {}} {
		_, proxy, err := openOutlet(config, scheduler, schedulerv1.UnimplementedGrantServiceHandler{})
		require.NoError(t, err)
		rules, err := proxy.Dialer.Rules(t.Context())
		if i == 0 {
			require.Error(t, err)
			continue
		}
		require.NoError(t, err)
		for _, own := range []string{"203.0.113.1/32", "203.0.113.2/32", "127.0.0.1/32"} {
			require.Contains(t, rules.Own, netip.MustParsePrefix(own))
		}
	}
}

func TestEgressSettingsAreChecked(t *testing.T) {
	dir := t.TempDir()
	good, bad := filepath.Join(dir, "good.pem"), filepath.Join(dir, "bad.pem")
	require.NoError(t, errors.Join(os.WriteFile(good, []byte("\ufeff"+egresstest.NewAuthority(t).PEM), 0o600), os.WriteFile(bad, []byte("text"), 0o600)))
	for want, settings := range map[string]EgressConfig{
		"": {CAFile: good, Resolver: "::1"}, "no certificate": {CAFile: bad}, "not an address": {Resolver: "example.com"}, "above 0": {MaxConnections: -1},
	} {
		_, _, err := openOutlet(Config{DataDir: dir, Egress: settings}, ownRanges{}, schedulerv1.UnimplementedGrantServiceHandler{})
		if want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}
