package policy

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Rights are what a caller may give a sandbox. With none, they can only keep or narrow what it starts from.
type Rights struct{ Widen, UseSecrets bool }

// RightsOf returns a caller's rights.
func RightsOf(who auth.Principal) Rights {
	return Rights{Widen: who.Require(auth.SandboxesWiden) == nil, UseSecrets: who.Require(auth.SecretsUse) == nil}
}

// Create returns the document of a sandbox that is made from a template. It starts from the default profile.
func (l *Library) Create(change Change, rights Rights) (Document, error) {
	var base Document
	if _, found := l.find(DefaultProfile, source{}); found {
		base.Profiles = []string{DefaultProfile}
	}
	after, err := change.appliedTo(base).Canonical()
	if err != nil {
		return Document{}, err
	}
	if after.Filesystem, err = l.fixFilesystem(after); err != nil {
		return Document{}, err
	}
	base.Filesystem, _ = l.fixFilesystem(base) // A default that is past the ceiling is still what to compare with.
	return after, cmp.Or(l.admit(base, after, rights), l.checkSecretRights(Document{}, after, rights))
}

// Update returns a sandbox's document after a change. isolation is the sandbox's.
func (l *Library) Update(before Document, isolation Isolation, change Change, rights Rights) (Document, error) {
	after, err := l.changeMachine(before, change)
	if err != nil {
		return Document{}, err
	}
	if minimum := l.compose(after).MinIsolation; !isolation.Meets(minimum) && !l.compose(before).MinIsolation.Meets(minimum) {
		return Document{}, denied("the new policy has min_isolation %s, but the sandbox's is %s; create a new sandbox", minimum, isolation)
	}
	return after, cmp.Or(l.admit(before, after, rights), l.checkSecretRights(before, after, rights))
}

// Inherit returns the document of a fork, or of a sandbox made from a snapshot. Only one that boots afresh can have
// another filesystem policy than its source.
func (l *Library) Inherit(source Document, change Change, rights Rights, bootsAfresh bool) (after Document, err error) {
	if bootsAfresh && (change.Filesystem != nil || change.Profiles != nil) {
		if after, err = change.appliedTo(source).Canonical(); err == nil {
			after.Filesystem, err = l.fixFilesystem(after)
		}
	} else {
		after, err = l.changeMachine(source, change)
	}
	if err != nil {
		return Document{}, err
	}
	return after, cmp.Or(l.admit(source, after, rights), l.checkSecretRights(Document{}, after, rights), l.checkFixedFilesystem(after))
}

// changeMachine applies a change to the document of a machine that has booted.
func (l *Library) changeMachine(before Document, change Change) (Document, error) {
	after, err := change.appliedTo(before).Canonical()
	if err != nil {
		return Document{}, err
	}
	const fixed = "but filesystem policy is fixed when a sandbox boots; create one from a snapshot, with memory: false"
	if !after.Filesystem.Equal(before.Filesystem) {
		return Document{}, invalid("filesystem differs from the sandbox's, " + fixed)
	}
	after.Filesystem = before.Filesystem
	had := l.compose(before).Profiles
	parts, _ := l.parts(part{Document: after})
	for _, p := range parts {
		lacks := p.Filesystem.ReadOnlyRoot && !before.Filesystem.ReadOnlyRoot || p.Filesystem.NoRoot && !before.Filesystem.NoRoot
		if lacks && !slices.Contains(had, p.name) {
			return Document{}, invalid("the profile %q restricts the filesystem, "+fixed, p.name)
		}
	}
	return after, nil
}

func (l *Library) admit(before, after Document, rights Rights) error {
	root := part{Document: after}
	if err := l.checkNames(root, before); err != nil || reflect.DeepEqual(before, after) {
		return err
	}
	parts, _ := l.parts(root)
	if err := l.checkCeiling(parts, l.compose(before)); err != nil || rights.Widen {
		return err
	}
	if reason := l.widening(before, after); reason != "" {
		return problem.New(problem.Forbidden,
			"%s, which widens the policy and needs the scope %q; keep to what the sandbox has, or ask for an approval",
			reason, auth.SandboxesWiden)
	}
	return nil
}

// RequireWithin refuses, to a caller who may not widen, to put what ran under the source's policy under a wider one.
func (l *Library) RequireWithin(source, target Document, rights Rights, sourceName string) error {
	if rights.Widen {
		return nil
	}
	if reason := l.widening(source, target); reason != "" {
		return problem.New(problem.Forbidden, "compared with %s, %s, which needs the scope %q; narrow the policy to that",
			sourceName, reason, auth.SandboxesWiden)
	}
	return nil
}

// CheckRollback refuses to put what ran under the source's policy into a sandbox that has more, by its policy or its
// grants, than the caller may give.
func (l *Library) CheckRollback(source Document, target Sandbox, rights Rights, sourceName string) error {
	whole := target.Document
	for _, grant := range target.Grants.standing(time.Now()) {
		if grant.Rule != nil {
			whole.Network.Allow = append(slices.Clip(whole.Network.Allow), *grant.Rule)
		} else {
			whole.Secrets = append(slices.Clip(whole.Secrets), *grant.Secret)
		}
	}
	return cmp.Or(l.RequireWithin(source, whole, rights, sourceName), l.checkSecretRights(source, whole, rights))
}

func (l *Library) checkSecretRights(before, after Document, rights Rights) error {
	if rights.UseSecrets {
		return nil
	}
	had := l.compose(before).Secrets
	gained := slices.Concat(
		slices.DeleteFunc(slices.Clone(after.Secrets), func(use SecretUse) bool { return namesSecret(before.Secrets, use.Name) }),
		slices.DeleteFunc(l.compose(after).Secrets, func(use SecretUse) bool { return namesSecret(had, use.Name) }))
	for _, rule := range newHeaderRules(before, after) {
		for _, name := range rule.Secrets() {
			gained = append(gained, SecretUse{Name: name})
		}
	}
	if len(gained) > 0 {
		return problem.New(problem.Forbidden,
			"the policy gives the secret %s, which needs the scope %q; give secrets, profiles and network.headers without it", gained[0].Name, auth.SecretsUse)
	}
	return nil
}
