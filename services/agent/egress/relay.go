package egress

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// pass serves a connection that is wholly allowed. It dials before the guest has spoken, since the server may speak first.
func (c *connection) pass(hello *greeting, grant *agentv1.Grant) {
	server, err := c.dial(c.ctx)
	if err != nil {
		c.turnAway(hello, explain(c.target, err))
		return
	}
	rules := c.sandbox.currentRules()
	c.note(nil, decision{kind: schedulerv1.Decision_KIND_ALLOWED, approvalID: grant.GetApprovalId()})
	if !rules.monitorsRequests(c.target) {
		c.monitor(rules, nil)
	}

	// untouched says that the copy was stopped before the server had sent anything.
	untouched := make(chan bool, 1)
	go func() {
		n, err := io.Copy(c.guest, server)
		stopped := errors.Is(err, os.ErrDeadlineExceeded)
		if err == nil {
			err = closeWrite(c.guest)
		}
		if err != nil && !stopped {
			c.endNow()
		}
		untouched <- stopped && n == 0
	}()
	if hello == nil {
		hello = new(readGreeting(c.guest, server))
	}
	refused := c.checkGreeting(hello)
	if refused == nil && c.staysRelayed(hello) {
		if rules.monitorsRequests(c.target) {
			c.monitor(rules, nil)
		}
		_, err := io.Copy(server, replay(c.guest, hello.bytes[hello.passed:], c.guest))
		if err != nil || closeWrite(server.Conn) != nil {
			c.endNow()
		}
		<-untouched
		return
	}

	_ = server.SetReadDeadline(time.Unix(1, 0)) // If it is closed, the copy has ended.
	clean := <-untouched
	if refused == nil && !clean {
		refused = explain(c.target, io.ErrUnexpectedEOF)
	}
	if refused != nil || hello.passed > 0 || server.SetReadDeadline(time.Time{}) != nil {
		_, server = server.Close(), nil
	}
	if refused != nil {
		c.turnAway(hello, refused)
		return
	}
	c.proxyHTTP(hello, server)
}

// staysRelayed decides whether the connection goes on unread. Plain HTTP never does, since each request names a host.
func (c *connection) staysRelayed(hello *greeting) bool {
	c.sandbox.mutex.Lock()
	defer c.sandbox.mutex.Unlock()
	c.relayed = hello.protocol != plainHTTP && !c.sandbox.rules.opensTLS(c.target, hello)
	if c.relayed {
		c.sealed = hello
	}
	return c.relayed
}
