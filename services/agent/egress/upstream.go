package egress

import (
	"context"
	"net"
	"net/netip"
	"slices"
)

// upstream is a connection that the proxy has dialled. It counts what passes.
type upstream struct {
	net.Conn
	owner   *connection
	address netip.Addr
}

// dial is the only place where a name is resolved or a packet leaves, and is reached only for what the rules allow.
func (c *connection) dial(ctx context.Context) (*upstream, error) {
	s, dialer := c.sandbox, c.sandbox.config.Dialer
	if dialer.Rules == nil {
		return nil, unavailable("the sandbox's host has no way out")
	}
	if err := s.reserveUpstream(c); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	u, connect := &upstream{owner: c}, dialer.Dial
	if connect == nil {
		connect = new(net.Dialer).DialContext
	}
	dialer.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		u.address = netip.MustParseAddrPort(address).Addr()
		s.mutex.Lock()
		refused := c.denialAt(u.address)
		s.mutex.Unlock()
		if refused != nil {
			return nil, refused
		}
		return connect(ctx, network, address)
	}
	target := c.target
	if target.Name != "" {
		target.Name += "." // The host's search domains are not the tenant's.
	}
	conn, err := dialer.DialContext(ctx, "tcp", target.String())

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err == nil {
		// The rules may have changed meanwhile.
		if err = c.ctx.Err(); err == nil && c.denialAt(u.address) != nil {
			err = refusedByAlias()
		}
		if err != nil {
			reset(conn)
		}
	}
	if err != nil {
		s.upstreams--
		return nil, err
	}
	u.Conn, c.upstreams = conn, append(c.upstreams, u)
	return u, nil
}

// ResolverAt returns a resolver that asks one DNS server, in place of those of the host.
func ResolverAt(server netip.AddrPort) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.String())
	}}
}

func (s *Sandbox) reserveUpstream(c *connection) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err
	} else if s.upstreams >= multiplexing*s.rules.maxConnections {
		return refusedForLimit(c.target)
	}
	s.upstreams++
	return nil
}

func (u *upstream) Read(buffer []byte) (int, error) {
	n, err := u.Conn.Read(buffer)
	bytesMoved.Add(context.Background(), int64(n), inwards)
	return n, err
}

func (u *upstream) Write(data []byte) (int, error) {
	n, err := u.Conn.Write(data)
	u.owner.sandbox.sent.Add(int64(n))
	bytesMoved.Add(context.Background(), int64(n), outwards)
	return n, err
}

func (u *upstream) Close() error {
	c := u.owner
	c.sandbox.mutex.Lock()
	defer c.sandbox.mutex.Unlock()
	if i := slices.Index(c.upstreams, u); i >= 0 {
		c.upstreams = slices.Delete(c.upstreams, i, i+1)
		c.sandbox.upstreams--
	}
	return u.Conn.Close()
}
