package egress

import (
	"net/http"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// exchange is one HTTP request that is under way.
type exchange struct {
	request *netrules.Request
	// alias is the Host of a request to an address.
	alias string
	// rules admitted it, by verdict.
	rules   *rules
	verdict verdict
	// secrets are those that it carries.
	secrets []binding
}

// admitRequest decides on a request. Unless it refuses, the caller must finish the exchange.
func (c *connection) admitRequest(r *http.Request) (e *exchange, refused *refusal) {
	e = &exchange{request: netrules.NewRequest(r.Method, r.URL.EscapedPath())}
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		return e, refusedForProtocol("the sandbox needs no proxy settings, and CONNECT is not let through. Connect to the host itself.")
	}
	if r.Host != "" {
		if e.alias, refused = c.checkName(withoutPort(r.Host)); refused != nil {
			return e, refused
		}
	}
	s := c.sandbox
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e.rules, e.verdict = s.rules, s.rules.judge(c.target, e.request, c.mayUse)
	if refused = e.verdict.refusal; refused == nil {
		refused = c.denialOf(e.alias, e.request)
	}
	if refused == nil && s.exchanges >= multiplexing*s.rules.maxConnections {
		refused = refusedForLimit(c.target)
	}
	if refused == nil {
		refused = c.hold(e.verdict.grant)
	}
	if refused == nil {
		s.exchanges++
		c.exchanges = append(c.exchanges, e)
	}
	return e, refused
}

func withoutPort(host string) string {
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && strings.Trim(host[colon+1:], "0123456789") == "" {
		return host[:colon]
	}
	return host
}

func (c *connection) finish(e *exchange) {
	c.sandbox.mutex.Lock()
	defer c.sandbox.mutex.Unlock()
	c.sandbox.exchanges--
	c.exchanges = slices.DeleteFunc(c.exchanges, func(other *exchange) bool { return other == e })
}

// justified reports whether the present rules allow the request and its secrets. The caller has the mutex.
func (e *exchange) justified(c *connection) bool {
	r := c.sandbox.rules
	bound := r.secretsFor(c.target)
	for _, used := range e.secrets {
		if !slices.ContainsFunc(bound, func(b binding) bool { return b.GetSecretId() == used.GetSecretId() && !b.expired }) {
			return false
		}
	}
	return r.judge(c.target, e.request, c.hasUsed).refusal == nil && c.denialOf(e.alias, e.request) == nil
}

// claimSecret reports whether the exchange may carry a secret, and if so spends a grant that is good once.
func (c *connection) claimSecret(e *exchange, secretID string) (bool, *refusal) {
	s := c.sandbox
	s.mutex.Lock()
	defer s.mutex.Unlock()
	usable := slices.DeleteFunc(s.rules.secretsFor(c.target), func(b binding) bool {
		return b.GetSecretId() != secretID || b.expired || b.GetGrant().GetOnce() && s.spent.has(b.GetGrant().GetApprovalId())
	})
	if len(usable) == 0 {
		return false, nil
	}
	secret := usable[max(0, slices.IndexFunc(usable, func(b binding) bool { return !b.GetGrant().GetOnce() }))]
	if secret.GetGrant().GetOnce() {
		if refused := s.spend(secret.GetGrant()); refused != nil {
			return false, refused
		}
	}
	e.secrets = append(e.secrets, secret)
	return true, nil
}

// noteSent records a request that is about to be written to the upstream.
func (c *connection) noteSent(e *exchange) {
	if e.verdict.byRequest {
		c.note(e.request, decision{kind: schedulerv1.Decision_KIND_ALLOWED, approvalID: e.verdict.grant.GetApprovalId()})
	}
	if e.verdict.byRequest || e.rules.monitorsRequests(c.target) {
		c.monitor(e.rules, e.request)
	}
	for _, secret := range e.secrets {
		c.note(e.request, decision{kind: schedulerv1.Decision_KIND_SECRET_USED, secret: secret.GetName(), approvalID: secret.GetGrant().GetApprovalId()})
	}
}
