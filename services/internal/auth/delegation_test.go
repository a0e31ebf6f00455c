package auth

import (
	"flag"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestNoChainOfDelegationWidens(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	sandboxes := []string{"a", "b", "c"}
	grantable := append([]Scope{All, All, All}, TenantScopes...)
	requirable := slices.Concat(TenantScopes, []Scope{Admin, SignedIn, "added:later"})
	lifetimes := rapid.SampledFrom([]time.Duration{0, 0, time.Second, time.Minute, time.Hour, 24 * time.Hour})
	deepest := 0

	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(1_800_000_000, 0)
		root := Principal{TenantID: "t", Actor: "key:k", Scopes: rapid.SliceOfN(rapid.SampledFrom(grantable), 1, 8).Draw(t, "root")}
		if rapid.Bool().Draw(t, "session") {
			root.SessionID = "s"
		}
		if lifetime := lifetimes.Draw(t, "root's lifetime"); lifetime != 0 {
			root.ExpiresAt = now.Add(lifetime)
		}
		chain := []Principal{root}
		for step := range 40 {
			var grant Grant
			if rapid.Bool().Draw(t, "names scopes") {
				grant.Scopes = rapid.SliceOfN(rapid.SampledFrom(slices.Concat(grantable, requirable)), 0, 2).Draw(t, "scopes")
			}
			if rapid.Bool().Draw(t, "names sandboxes") {
				grant.Sandboxes = rapid.SliceOfN(rapid.SampledFrom(sandboxes), 0, 3).Draw(t, "sandboxes")
			}
			grant.Lifetime = lifetimes.Draw(t, "lifetime")
			now = now.Add(time.Millisecond)

			maker := chain[len(chain)-1]
			child, err := maker.Delegate(strconv.Itoa(step), grant, now)
			if err != nil {
				require.True(t, problem.Is(err, problem.Forbidden), err)
				require.False(t, grant.Scopes == nil && grant.Sandboxes == nil && grant.Lifetime == 0 && len(chain) <= MaxDepth,
					"asking for nothing was refused")
				continue
			}
			require.LessOrEqual(t, len(chain), MaxDepth)
			require.Error(t, child.Require(KeysWrite))
			require.Error(t, child.Require(SignedIn))
			require.False(t, child.ExpiresAt.IsZero())
			for i, above := range chain {
				require.Equal(t, []string{above.TenantID, above.Actor}, []string{child.TenantID, child.Delegators[i]})
				require.True(t, above.ExpiresAt.IsZero() || !child.ExpiresAt.After(above.ExpiresAt))
				for _, scope := range requirable {
					require.False(t, child.Require(scope) == nil && above.Require(scope) != nil, "it gained %s", scope)
				}
				for _, id := range append(sandboxes, "other") {
					require.False(t, child.Reaches(id) && !above.Reaches(id), "it gained %s", id)
				}
			}

			// What is granted is what was asked for, never less.
			if grant.Lifetime != 0 {
				require.Equal(t, now.Add(grant.Lifetime), child.ExpiresAt)
			}
			require.Subset(t, child.Scopes, grant.Scopes)
			require.Subset(t, child.Sandboxes, grant.Sandboxes)
			chain = append(chain, child)
		}
		deepest = max(deepest, len(chain)-1)
	})
	require.Equal(t, MaxDepth, deepest, "no chain grew to its full length")
}

func TestTheZeroPrincipalMayDoNothing(t *testing.T) {
	for _, scope := range slices.Concat(TenantScopes, []Scope{All, Admin, Anyone, InTenant, SignedIn}) {
		require.Error(t, Principal{}.Require(scope), scope)
	}
}
