package egress_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/egress/egresstest"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

func TestASpentGrantStaysSpentOnAnotherHost(t *testing.T) {
	g := newGuest(t)
	policy := granted(g.Policy(), &agentv1.Grant{ApprovalId: "once", Once: true}, "one.example.com")
	policy.Network.Ask = egresstest.Rules("one.example.com")
	move := func() {
		packed, err := g.proxy.Belongings()
		require.NoError(t, err)
		encoded, err := json.Marshal(packed)
		require.NoError(t, err)
		var arrived egress.Belongings
		require.NoError(t, json.Unmarshal(encoded, &arrived))
		g.dir = t.TempDir()
		g.restart(g.Config())
		g.proxy.SetPolicy(policy)
		require.NoError(t, g.proxy.Receive(arrived))
	}
	move()
	g.hold("one.example.com")
	for range 2 {
		move()
		require.Equal(t, "approval_required", g.get("http://one.example.com").reason())
	}

	// A list that cannot be read makes every grant count as spent, and a move does not change that.
	require.NoError(t, os.Truncate(filepath.Join(g.dir, "spent.json"), 0))
	move()
	require.Equal(t, "approval_required", g.get("http://one.example.com").reason())

	// Nor does a fork, and a newer list is one that cannot be read.
	require.NoError(t, os.WriteFile(filepath.Join(g.dir, "spent.json"), []byte(`{"version":2}`), 0o600))
	parent := g.proxy
	g.dir = t.TempDir()
	g.restart(g.Config())
	require.NoError(t, g.proxy.Inherit(parent))
	g.proxy.SetPolicy(policy)
	require.Equal(t, "approval_required", g.get("http://one.example.com").reason())
}
