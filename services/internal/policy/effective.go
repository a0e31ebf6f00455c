package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Sandbox is the part of a sandbox's row that its policy rests on.
type Sandbox struct {
	Document Document
	Grants   Grants
	Revision int64
}

// Effective is all that holds for a sandbox at one version.
type Effective struct {
	Version uint64
	// Document is the sandbox's own and its profiles', with the ceiling's limits.
	Document
	// Bindings are those of Document's secrets, and of the granted ones, that exist.
	Bindings []Binding
	Grants   Grants
	// Ceiling's network and command rules hold as well.
	Ceiling   Ceiling
	Authority string

	headerBindings []Binding
}

// Binding is a secret as a sandbox has it.
type Binding struct {
	SecretUse
	Secret
	Placeholder string
	// Grant is set if an approval gave it.
	Grant *Grant
}

// Placeholder returns what a tenant's sandboxes see in place of a secret. It outlasts the secret, so a process that
// holds it can use one that is made again under the same name.
func Placeholder(tenantID, name string) string {
	sum := sha256.Sum256([]byte(tenantID + "/" + name))
	return "glovebox_secret_" + hex.EncodeToString(sum[:16])
}

// Resolve works out a sandbox's policy. The row and the library must be from one snapshot of the database.
func (l *Library) Resolve(box Sandbox, now time.Time) Effective {
	e := Effective{
		Version: uint64(box.Revision + l.Revision), Document: l.compose(box.Document),
		Grants: box.Grants.standing(now), Ceiling: l.Ceiling, Authority: l.Authority,
	}
	limits := l.Ceiling.Network
	e.Filesystem = box.Document.Filesystem
	e.MinIsolation = stronger(e.MinIsolation, l.Ceiling.MinIsolation)
	e.Network.MaxConnections = tighter(e.Network.MaxConnections, limits.MaxConnections)
	e.Network.MaxBytesPerSecond = tighter(e.Network.MaxBytesPerSecond, limits.MaxBytesPerSecond)
	if limits.Allow == nil { // No rules say "particular hosts", so a host cannot enforce this.
		e.Network.Allow = slices.DeleteFunc(e.Network.Allow, Rule.broad)
		e.Grants = slices.DeleteFunc(e.Grants, func(g Grant) bool { return g.Rule != nil && g.Rule.broad() })
	}
	for _, use := range e.Secrets {
		e.bind(l, use, nil)
	}
	for _, grant := range e.Grants {
		if grant.Secret != nil {
			e.bind(l, *grant.Secret, &grant)
		}
	}
	e.bindHeaderSecrets(l)
	return e
}

func (e *Effective) bind(l *Library, use SecretUse, grant *Grant) {
	if secret, found := l.Secrets[use.Name]; found {
		e.Bindings = append(e.Bindings, Binding{use, secret, Placeholder(l.TenantID, use.Name), grant})
	}
}

// ForHost returns the policy as a host enforces it.
func (e Effective) ForHost() *agentv1.Policy {
	wire := &agentv1.Policy{
		Version: e.Version, Network: e.Network.forHost(), CaCertificate: e.Authority, ResetBlocked: e.Network.ResetBlocked,
		MaxConnections: e.Network.MaxConnections, MaxBytesPerSecond: e.Network.MaxBytesPerSecond,
	}
	for _, grant := range e.Grants {
		if grant.Rule != nil {
			wire.Network.Allow = append(wire.Network.Allow, grant.Rule.forHost(&grant))
		}
	}
	if ceiling := e.Ceiling.Network; ceiling.Allow != nil || len(ceiling.Deny) > 0 {
		if ceiling.Allow == nil {
			ceiling.Allow = []Rule{{Host: "*"}}
		}
		wire.Ceiling = ceiling.forHost()
	}
	if e.Monitor.Network.Allow != nil {
		wire.Monitor = e.Monitor.Network.forHost()
	}
	for _, b := range e.Bindings {
		wire.Secrets = append(wire.Secrets, &agentv1.SecretBinding{
			SecretId: b.ID, Name: b.Name, Version: b.Version, Env: b.Variable(), Placeholder: b.Placeholder, Hosts: b.Hosts,
			Grant: b.Grant.forHost(),
		})
	}
	e.addHeaders(wire)
	if f := e.Filesystem; f.ReadOnlyRoot || f.NoRoot {
		wire.Filesystem = &guestv1.FilesystemPolicy{ReadOnlyRoot: f.ReadOnlyRoot, Writable: f.Writable, NoRoot: f.NoRoot}
	}
	return wire
}

func (n Network) forHost() *agentv1.NetworkRules {
	convert := func(rules []Rule) (wire []*agentv1.NetworkRule) {
		for _, rule := range rules {
			wire = append(wire, rule.forHost(nil))
		}
		return wire
	}
	return &agentv1.NetworkRules{Deny: convert(n.Deny), Allow: convert(n.Allow), Ask: convert(n.Ask)}
}

func (r Rule) forHost(grant *Grant) *agentv1.NetworkRule {
	return &agentv1.NetworkRule{Host: r.Host, Methods: r.Methods, Paths: r.Paths, Grant: grant.forHost()}
}

func (g *Grant) forHost() *agentv1.Grant {
	if g == nil {
		return nil
	}
	wire := &agentv1.Grant{ApprovalId: g.ApprovalID, Once: g.Once}
	if !g.ExpiresAt.IsZero() {
		wire.ExpiresAt = timestamppb.New(g.ExpiresAt)
	}
	return wire
}
