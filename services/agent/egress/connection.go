package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/deadpeer"
	"github.com/glovebox/glovebox/services/internal/netrules"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// connection is one that the guest has made.
type connection struct {
	sandbox *Sandbox
	ctx     context.Context
	cancel  context.CancelFunc
	// attachment ends at Detach. Unlike ctx, the guest cannot end it.
	attachment context.Context
	raw        net.Conn
	guest      net.Conn
	// guard ends a connection that the guest has left while its upstream neither reads nor closes.
	guard *deadpeer.Guard
	// target does not change once the connection is admitted.
	target netrules.Target

	// The sandbox's mutex guards the rest.
	admitted bool
	// relayed means that bytes pass unread. sealed is how they began, once that is known.
	relayed bool
	sealed  *greeting
	// alias is the TLS name of a connection to an address.
	alias string
	// held are the approvals whose one use is this connection.
	held      []string
	upstreams []*upstream
	exchanges []*exchange
}

func (s *Sandbox) newConnection(attachment context.Context, guest net.Conn) *connection {
	ctx, cancel := context.WithCancel(attachment)
	dialled := guest.LocalAddr().(*net.TCPAddr).AddrPort()
	c := &connection{
		sandbox: s, ctx: ctx, cancel: cancel, attachment: attachment, raw: guest,
		target: netrules.Target{Address: dialled.Addr().Unmap(), Port: dialled.Port()},
	}
	c.guard = deadpeer.NewGuard(guest, s.patience, c.endNow)
	c.guest = throttled{guest, ctx, s.upload, s.download, c.guard}
	if standIns.Contains(c.target.Address) {
		if c.target.Name = s.names.nameAt(c.target.Address); c.target.Name == "" {
			c.target.Name = s.currentRules().nameInRules(c.target.Address)
		}
	}
	return c
}

func (c *connection) serve() {
	if c.target.Port == dnsPort && !standIns.Contains(c.target.Address) {
		c.sandbox.serveQueryStream(c.ctx, c.raw)
		return
	}
	var hello *greeting
	if c.target.Name == "" && standIns.Contains(c.target.Address) {
		// The guest has kept the address for longer than the table. It may as well say the name itself.
		hello = c.awaitGreeting(nil, c.greetingPatience())
		if c.target.Name = c.greetedName(hello); c.target.Name == "" {
			c.turnAway(hello, refuse(http.StatusForbidden, reasonMismatch, "the address %s stands for no name any more. Look the name up again.", c.target.Host()))
			return
		}
	}
	switch v := c.admit(); {
	case v.refusal == nil:
		c.pass(hello, v.grant)
	case !v.byRequest:
		c.turnAway(hello, v.refusal)
	default:
		hello = c.awaitGreeting(hello, greetingTimeout)
		if refused := c.checkGreeting(hello); refused != nil {
			c.turnAway(hello, refused)
		} else if hello.protocol == plainHTTP || hello.mayBeHTTPS() {
			c.proxyHTTP(hello, nil)
		} else if len(hello.bytes) > 0 {
			c.turnAway(hello, v.refusal)
		}
	}
}

// admit decides on the connection as a whole.
func (c *connection) admit() verdict {
	s := c.sandbox
	s.mutex.Lock()
	defer s.mutex.Unlock()
	v := s.rules.judge(c.target, nil, c.mayUse)
	switch {
	case v.refusal != nil && !v.byRequest:
		return v
	case s.admitted >= s.rules.maxConnections:
		return verdict{refusal: refusedForLimit(c.target)}
	}
	if refused := c.hold(v.grant); refused != nil {
		return verdict{refusal: refused}
	}
	s.admitted++
	c.admitted, c.relayed = true, v.refusal == nil
	return v
}

func (c *connection) holds(grant *agentv1.Grant) bool {
	return !grant.GetOnce() || slices.Contains(c.held, grant.GetApprovalId())
}

// hasUsed tells the grants that may account for what the connection is already doing.
func (c *connection) hasUsed(rule grantedRule) bool { return c.holds(rule.Grant) }

// mayUse takes once to mean one request if the grant names requests, since a connection can carry any number.
func (c *connection) mayUse(rule grantedRule) bool {
	return !rule.GetOnce() || !rule.HTTP() && c.holds(rule.Grant) || !c.sandbox.spent.has(rule.GetApprovalId())
}

// hold spends a grant that is good once on this connection.
func (c *connection) hold(grant *agentv1.Grant) *refusal {
	if c.holds(grant) {
		return nil
	}
	if refused := c.sandbox.spend(grant); refused != nil {
		return refused
	}
	c.held = append(c.held, grant.GetApprovalId())
	return nil
}

func (s *Sandbox) spend(grant *agentv1.Grant) *refusal {
	if s.spent.spend(grant.GetApprovalId()) != nil {
		return unavailable("the sandbox's host cannot note that a grant has been used")
	}
	s.tally.emit(decision{kind: schedulerv1.Decision_KIND_GRANT_SPENT, approvalID: grant.GetApprovalId()}, repeats{1, time.Now()}, false)
	s.tally.askAfresh()
	return nil
}

// justified reports whether the present rules allow all that the connection is doing. The caller has the mutex.
func (c *connection) justified() bool {
	if !c.admitted {
		return true
	}
	r := c.sandbox.rules
	if v := r.judge(c.target, nil, c.hasUsed); v.refusal != nil && (c.relayed || !v.byRequest) || c.sealed != nil && r.opensTLS(c.target, c.sealed) {
		return false
	}
	return c.denialOf(c.alias, nil) == nil &&
		!slices.ContainsFunc(c.upstreams, func(u *upstream) bool { return c.denialAt(u.address) != nil }) &&
		!slices.ContainsFunc(c.exchanges, func(e *exchange) bool { return !e.justified(c) })
}

// denialOf applies the rules that deny a name to a connection that was made to an address.
func (c *connection) denialOf(alias string, request *netrules.Request) *refusal {
	if alias == "" {
		return nil
	}
	return c.sandbox.rules.denial(c.target, netrules.Target{Name: alias, Port: c.target.Port}, request)
}

// denialAt applies the rules that deny an address to a connection that was made to a name.
func (c *connection) denialAt(address netip.Addr) *refusal {
	if c.target.Name == "" {
		return nil
	}
	return c.sandbox.rules.denial(c.target, netrules.Target{Address: address, Port: c.target.Port}, nil)
}

// checkName refuses a TLS name or a Host that disagrees with the target. For an address it returns the name.
func (c *connection) checkName(claimed string) (alias string, refused *refusal) {
	if address, err := netip.ParseAddr(claimed); err == nil && c.target.Name == "" && address.Unmap() == c.target.Address {
		return "", nil
	}
	switch name, err := netrules.ParseName(claimed); {
	case err != nil || !spells(claimed, name):
	case c.target.Name == "":
		return name, nil
	case name == c.target.Name:
		return "", nil
	}
	return "", refusedForMismatch(c.target, claimed)
}

// spells reports whether text is a name but for case and a final dot. To a server, any other way to write it is another name.
func spells(text, name string) bool {
	text = strings.TrimSuffix(text, ".")
	return len(text) == len(name) && strings.EqualFold(text, name)
}

func (c *connection) checkGreeting(hello *greeting) *refusal {
	switch {
	case hello.protocol == unreadable:
		return refusedForProtocol("the connection begins like TLS or HTTP, but its name cannot be read.")
	case hello.protocol == otherStream && c.target.Name != "" && c.target.Port == 80:
		// There is no telling what else a web server would take for a request, and for which of its sites.
		return refusedForProtocol("port 80 of a name carries only HTTP.")
	case hello.protocol != tlsStream:
		return nil
	case hello.serverName == "" && c.target.Name != "" && c.target.Port == 443:
		// The server would choose among its sites. Clients of databases on other ports often send no name.
		return refusedForMismatch(c.target, "")
	case hello.serverName == "":
		return nil
	}
	alias, refused := c.checkName(hello.serverName)
	if refused != nil {
		return refused
	}
	c.sandbox.mutex.Lock()
	defer c.sandbox.mutex.Unlock()
	c.alias = alias
	return c.denialOf(alias, nil)
}

// greetingPatience is how long to wait for a client that may itself be waiting for the server.
func (c *connection) greetingPatience() time.Duration {
	if c.target.Port == 80 || c.target.Port == 443 {
		return greetingTimeout
	}
	return serverFirstTimeout
}

// awaitGreeting reads the greeting unless it is known.
func (c *connection) awaitGreeting(known *greeting, timeout time.Duration) *greeting {
	if known != nil {
		return known
	}
	_ = c.guest.SetReadDeadline(time.Now().Add(timeout)) // If it is closed, the read fails.
	defer c.guest.SetReadDeadline(time.Time{})           //nolint:errcheck // Likewise.
	hello := readGreeting(c.guest, io.Discard)
	hello.passed = 0
	return &hello
}

// turnAway reports a refusal, and tells the guest of it in the guest's own protocol.
func (c *connection) turnAway(hello *greeting, refused *refusal) {
	c.report(nil, refused)
	if refused.blocksHost() && c.sandbox.currentRules().policy.GetResetBlocked() {
		c.endNow()
		return
	}
	defer time.AfterFunc(2*greetingTimeout, c.endNow).Stop()
	switch hello = c.awaitGreeting(hello, c.greetingPatience()); {
	case hello.protocol == plainHTTP || hello.mayBeHTTPS():
		c.serveHTTP(hello, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Connection", "close")
			refused.ServeHTTP(w, r)
		}))
	case hello.protocol == tlsStream:
		c.sayLast(accessDenied)
	default:
		c.sayLast(fmt.Appendf(nil, "%s\r\n", refused))
	}
}

// accessDenied is a fatal TLS alert.
var accessDenied = []byte{21, 3, 3, 0, 2, 2, 49}

// sayLast lets the guest close first, since closing with bytes unread would reset the connection and lose the message.
func (c *connection) sayLast(message []byte) {
	_ = c.raw.SetDeadline(time.Now().Add(serverFirstTimeout)) // The guest may be gone at any of these steps.
	_, _ = c.raw.Write(message)
	_ = closeWrite(c.raw)
	_, _ = io.CopyN(io.Discard, c.raw, maxHeaderBytes)
}

// end resets the connection. The caller has the mutex, unless the connection was never added.
func (c *connection) end() {
	reset(c.raw)
	for _, u := range c.upstreams {
		reset(u.Conn)
	}
	c.guard.Stop()
	c.cancel()
}

func (c *connection) endNow() {
	c.sandbox.mutex.Lock()
	defer c.sandbox.mutex.Unlock()
	c.end()
}

// close lets what has been written arrive. The caller has the mutex.
func (c *connection) close() {
	_ = c.raw.Close()
	for _, u := range c.upstreams {
		_ = u.Conn.Close()
	}
	c.sandbox.upstreams -= len(c.upstreams)
	c.upstreams = nil
	c.guard.Stop()
	c.cancel()
}

// report records a refusal, unless it is a mere failure.
func (c *connection) report(request *netrules.Request, refused *refusal) {
	switch refused.reason {
	case reasonUpstream, reasonUnavailable:
	case reasonApproval:
		if !refused.narrow {
			request = nil
		}
		c.note(request, decision{kind: schedulerv1.Decision_KIND_ASKED, reason: refused.reason})
	default:
		c.note(request, decision{kind: schedulerv1.Decision_KIND_BLOCKED, reason: refused.reason})
	}
}

// monitor reports what has been let through, if the monitored rules would have blocked it.
func (c *connection) monitor(r *rules, request *netrules.Request) {
	if reason := r.wouldBlock(c.target, request); reason != "" {
		c.note(request, decision{kind: schedulerv1.Decision_KIND_WOULD_BLOCK, reason: reason})
	}
}

func (c *connection) note(request *netrules.Request, d decision) {
	d.host, d.port = c.target.Host(), c.target.Port
	if request != nil {
		d.method, d.path = fmt.Sprintf("%.32s", request.Method()), fmt.Sprintf("%.512s", request.Path())
	}
	c.sandbox.tally.add(d)
}
