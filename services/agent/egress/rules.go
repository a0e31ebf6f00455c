package egress

import (
	"log/slog"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// rules are a policy as it stands at one moment. They never change.
type rules struct {
	policy     *agentv1.Policy
	nextExpiry time.Time

	// network has no grants among its rules to allow.
	network netrules.Set
	// grants that can be used only once come last.
	grants           []grantedRule
	ceiling, monitor *netrules.Set
	secrets          []binding
	headers          []headerRule

	maxConnections int
	bytesPerSecond int64
}

type grantedRule struct {
	netrules.Rule
	*agentv1.Grant
}

type binding struct {
	*agentv1.SecretBinding
	hosts []netrules.Host
	// An expired secret is still masked.
	expired bool
}

func compile(policy *agentv1.Policy, config Config, now time.Time) *rules {
	r := &rules{
		policy:         policy,
		headers:        compileHeaders(policy.GetHeaders()),
		maxConnections: int(bounded(uint64(policy.GetMaxConnections()), int64(config.MaxConnections))),
		bytesPerSecond: bounded(policy.GetMaxBytesPerSecond(), config.MaxBytesPerSecond),
	}
	r.network = r.compileSet(policy.GetNetwork(), now, func(rule grantedRule) { r.grants = append(r.grants, rule) })
	once := slices.DeleteFunc(slices.Clone(r.grants), func(rule grantedRule) bool { return !rule.GetOnce() })
	r.grants = append(slices.DeleteFunc(r.grants, grantedRule.GetOnce), once...)
	if policy.GetCeiling() != nil {
		ceiling := r.compileSet(policy.GetCeiling(), now, nil)
		r.ceiling = &netrules.Set{Deny: ceiling.Deny, Allow: append(ceiling.Allow, ceiling.Ask...)}
	}
	if policy.GetMonitor() != nil {
		r.monitor = new(r.compileSet(policy.GetMonitor(), now, nil))
	}
	for _, secret := range policy.GetSecrets() {
		bound := binding{SecretBinding: secret, expired: r.expired(secret.GetGrant(), now)}
		for _, text := range secret.GetHosts() {
			if host, err := netrules.ParseNames(text); err == nil && secret.GetPlaceholder() != "" {
				bound.hosts = append(bound.hosts, host)
			}
		}
		r.secrets = append(r.secrets, bound)
	}
	return r
}

func bounded(asked uint64, limit int64) int64 {
	if asked == 0 || asked > uint64(limit) {
		return limit
	}
	return int64(asked)
}

// compileSet errs on the side of denying: a rule from a newer scheduler allows nothing, or else denies all.
func (r *rules) compileSet(wire *agentv1.NetworkRules, now time.Time, granted func(grantedRule)) (set netrules.Set) {
	for list, entries := range map[*[]netrules.Rule][]*agentv1.NetworkRule{&set.Deny: wire.GetDeny(), &set.Allow: wire.GetAllow(), &set.Ask: wire.GetAsk()} {
		for _, entry := range entries {
			rule, err := netrules.Parse(entry.GetHost(), entry.GetMethods(), entry.GetPaths())
			switch {
			case err != nil:
				slog.Error("cannot read a network rule", "host", entry.GetHost(), "error", err)
				if list == &set.Deny {
					everything, _ := netrules.Parse("*", nil, nil)
					*list = append(*list, everything)
				}
			case r.expired(entry.GetGrant(), now):
			case list == &set.Allow && entry.GetGrant() != nil && granted != nil:
				granted(grantedRule{rule, entry.GetGrant()})
			default:
				*list = append(*list, rule)
			}
		}
	}
	return set
}

// expired also notes when the rules will next have to be compiled.
func (r *rules) expired(grant *agentv1.Grant, now time.Time) bool {
	if grant.GetExpiresAt() == nil {
		return false
	}
	at := grant.GetExpiresAt().AsTime()
	if at.After(now) && (r.nextExpiry.IsZero() || at.Before(r.nextExpiry)) {
		r.nextExpiry = at
	}
	return !at.After(now)
}

// verdict is what the rules say of a connection or a request.
type verdict struct {
	// refusal is nil if it is allowed.
	refusal *refusal
	// grant is what allows it, if no standing rule does.
	grant *agentv1.Grant
	// byRequest means that some HTTP requests might be allowed, even if the connection as a whole is not.
	byRequest bool
}

func (r *rules) judge(target netrules.Target, request *netrules.Request, usable func(grantedRule) bool) (v verdict) {
	network := r.network
	network.Allow = slices.Clip(network.Allow)
	var grants []*agentv1.Grant
	for _, rule := range r.grants {
		if rule.Host.Matches(target) && usable(rule) {
			network.Allow, grants = append(network.Allow, rule.Rule), append(grants, rule.Grant)
		}
	}
	decision, index := network.Decide(target, request)
	v.byRequest = network.ByRequest(target)
	withinCeiling := true
	if r.ceiling != nil {
		limit, _ := r.ceiling.Decide(target, request)
		withinCeiling = limit == netrules.Allow
		if r.ceiling.ByRequest(target) {
			v.byRequest = v.byRequest || decision != netrules.Deny
		} else if !withinCeiling {
			v.byRequest = false
		}
	}
	switch {
	case decision == netrules.Deny && index >= 0:
		v.refusal = refusedByRule(target, network.Deny[index])
	case !withinCeiling:
		v.refusal = refusedByCeiling(target)
	case decision == netrules.Deny:
		v.refusal = refusedByDefault(target, request, v.byRequest)
	case decision == netrules.Ask:
		v.refusal = refusedUntilApproved(target)
		v.refusal.narrow = network.Ask[index].HTTP()
	case index >= len(r.network.Allow):
		v.grant = grants[index-len(r.network.Allow)]
	}
	return v
}

// denial judges another way to name what is being reached: the address of a name, or a name at an address. Only rules
// that deny apply to that, and only those that judge has not seen.
func (r *rules) denial(target, alias netrules.Target, request *netrules.Request) *refusal {
	denies := func(rule netrules.Rule) bool { return !rule.Host.Matches(target) && rule.Denies(alias, request) }
	if slices.ContainsFunc(r.network.Deny, denies) || r.ceiling != nil && slices.ContainsFunc(r.ceiling.Deny, denies) {
		return refusedByAlias()
	}
	return nil
}

// wouldBlock returns the reason for which the monitored rules would have blocked, or "".
func (r *rules) wouldBlock(target netrules.Target, request *netrules.Request) string {
	if r.monitor == nil {
		return ""
	}
	switch decision, index := r.monitor.Decide(target, request); {
	case decision == netrules.Allow:
		return ""
	case decision == netrules.Ask:
		return reasonApproval
	case index >= 0:
		return reasonDenied
	}
	return reasonNotAllowed
}

func (r *rules) monitorsRequests(target netrules.Target) bool {
	return r.monitor != nil && r.monitor.ByRequest(target)
}

func (r *rules) secretsFor(target netrules.Target) (bound []binding) {
	for _, secret := range r.secrets {
		if slices.ContainsFunc(secret.hosts, func(host netrules.Host) bool { return host.Matches(target) }) {
			bound = append(bound, secret)
		}
	}
	return bound
}

// opensTLS reports whether TLS to a target that is wholly allowed has to be read all the same. With secrets or headers it
// does not go by the protocols that the guest offers, since many servers speak HTTP whatever those are.
func (r *rules) opensTLS(target netrules.Target, hello *greeting) bool {
	return hello.mayBeHTTPS() && r.monitorsRequests(target) || hello.protocol == tlsStream && len(r.secretsFor(target))+len(r.headersFor(target)) > 0
}
