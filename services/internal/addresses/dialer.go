package addresses

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"
)

const (
	maxTries = 8
	// tryTimeout keeps an address that drops packets from using up the time of those after it.
	tryTimeout = 4 * time.Second
)

// Dialer resolves a name once, and dials only the addresses that it has checked, so a name that changes its meaning in
// between gains nothing.
type Dialer struct {
	Rules func(context.Context) (Rules, error)
	// Resolve and Dial are the system's if nil.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// DialContext connects to a host and a numeric port. It returns a *Refusal if none of the host's addresses is allowed.
func (d Dialer) DialContext(ctx context.Context, network, target string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	rules, err := d.Rules(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := d.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var refusal error = &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	var allowed []netip.Addr
	for _, address := range candidates {
		if err := rules.Check(address); err != nil {
			refusal = err
		} else if len(allowed) < maxTries {
			allowed = append(allowed, address.Unmap())
		}
	}
	if d.Dial == nil {
		d.Dial = new(net.Dialer).DialContext
	}
	var failure error
	for i, address := range allowed {
		try, cancel := ctx, func() {}
		if i < len(allowed)-1 {
			try, cancel = context.WithTimeout(ctx, tryTimeout)
		}
		connection, err := d.Dial(try, network, netip.AddrPortFrom(address, uint16(port)).String())
		if cancel(); err == nil {
			return connection, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, cmp.Or(failure, refusal)
}

func (d Dialer) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if d.Resolve == nil {
		d.Resolve = net.DefaultResolver.LookupNetIP
	}
	return d.Resolve(ctx, "ip", host)
}

// Local returns the addresses of this machine's interfaces.
func Local() ([]netip.Prefix, error) {
	found, err := net.InterfaceAddrs()
	var local []netip.Prefix
	for _, entry := range found {
		if prefix, err := netip.ParsePrefix(entry.String()); err == nil {
			local = append(local, Single(prefix.Addr()))
		}
	}
	return local, err
}

// Single returns the range of one address.
func Single(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	return netip.PrefixFrom(address, address.BitLen())
}
