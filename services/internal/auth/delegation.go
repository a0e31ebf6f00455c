package auth

import (
	"slices"
	"time"
)

const (
	// MaxDepth is the most tokens in a chain.
	MaxDepth = 8
	// DefaultTokenLifetime applies unless the maker ends sooner.
	DefaultTokenLifetime = 15 * time.Minute
)

// Grant is what a token is asked to hold. What is left out is inherited from its maker.
type Grant struct {
	Scopes    []Scope
	Sandboxes []string
	Volumes   []string
	Lifetime  time.Duration
	// Name tells people who holds the token.
	Name string
}

// Delegate returns the holder of a new token. It refuses any grant that is wider or longer than p's own.
func (p Principal) Delegate(tokenID string, grant Grant, now time.Time) (Principal, error) {
	if err := p.Require(InTenant); err != nil {
		return Principal{}, err
	}
	if len(p.TokenIDs) >= MaxDepth {
		return Principal{}, forbidden("a chain holds at most %d tokens, and yours is the last; ask its maker for another", MaxDepth)
	}
	child := p
	child.TokenIDs = append(slices.Clone(p.TokenIDs), tokenID)
	child.Delegators = append(slices.Clone(p.Delegators), p.Actor)
	if child.Actor = "token:" + tokenID; grant.Name != "" {
		child.Actor += ":" + grant.Name
	}

	if grant.Sandboxes != nil {
		for _, id := range grant.Sandboxes {
			if !p.Reaches(id) {
				return Principal{}, forbidden("sandbox %s is outside your token's limit; name only sandboxes within it", id)
			}
		}
		child.Sandboxes = set(grant.Sandboxes)
	}

	if grant.Volumes != nil {
		for _, id := range grant.Volumes {
			if !p.ReachesVolume(id) {
				return Principal{}, forbidden("volume %s is outside your token's limit; name only volumes within it", id)
			}
		}
		child.Volumes = set(grant.Volumes)
	}
	if child.Sandboxes != nil && child.Volumes != nil {
		return Principal{}, forbidden("a token is limited to sandboxes or to volumes, and cannot reach both; make one for each")
	}

	if grant.Scopes == nil {
		grant.Scopes = slices.DeleteFunc(slices.Clone(p.Scopes), func(scope Scope) bool { return child.canHold(scope) != nil })
	}
	if err := p.Covers(grant.Scopes); err != nil {
		return Principal{}, err
	}
	for _, scope := range grant.Scopes {
		if err := child.canHold(scope); err != nil {
			return Principal{}, err
		}
	}
	child.Scopes = set(grant.Scopes)

	child.ExpiresAt = now.Add(grant.Lifetime)
	if grant.Lifetime == 0 {
		child.ExpiresAt = now.Add(DefaultTokenLifetime)
	}
	if !p.ExpiresAt.IsZero() && child.ExpiresAt.After(p.ExpiresAt) {
		if grant.Lifetime != 0 {
			return Principal{}, forbidden("ttl_seconds is %d, but your own credential ends in %d; ask for less, or leave it out",
				grant.Lifetime/time.Second, p.ExpiresAt.Sub(now)/time.Second)
		}
		child.ExpiresAt = p.ExpiresAt
	}
	return child, nil
}

// Covers refuses scopes that p cannot pass on, since it does not hold them. A platform admin covers all.
func (p Principal) Covers(scopes []Scope) error {
	if p.Require(Admin) == nil {
		return nil
	}
	for _, scope := range scopes {
		if err := p.Require(scope); err != nil {
			return err
		}
	}
	return nil
}

// Horizon is when access that p grants for good, such as a key, must end. It is zero for never. A session stands for
// its user, who can sign in again, so its own end does not count.
func (p Principal) Horizon() time.Time {
	if p.IsSession() {
		return time.Time{}
	}
	return p.ExpiresAt
}

// set returns a sorted copy with no repeats, which is never nil.
func set[T ~string](items []T) []T {
	sorted := append([]T{}, items...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}
