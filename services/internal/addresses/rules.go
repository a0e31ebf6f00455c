// Package addresses decides which addresses Glovebox may connect to on a tenant's behalf.
package addresses

import (
	"fmt"
	"net/netip"
	"slices"
)

// Rules allow public addresses, and nothing else unless the operator opens it.
type Rules struct {
	// Open are ranges that are allowed whatever else they are.
	Open []netip.Prefix
	// Own are the installation's own addresses, which may well be public.
	Own []netip.Prefix
}

// Refusal says why an address may not be reached.
type Refusal struct {
	// Kind is a word such as "private". The address is left out, since a tenant may not learn what an internal name means.
	Kind string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the address is not allowed (%s); use a public one, or ask the operator to open its range", r.Kind)
}

type class struct {
	kind   string
	ranges []netip.Prefix
}

func classOf(kind string, ranges ...string) class {
	made := class{kind: kind}
	for _, text := range ranges {
		made.ranges = append(made.ranges, netip.MustParsePrefix(text))
	}
	return made
}

var (
	closed = []class{
		classOf("cloud metadata", "169.254.169.254/32", "169.254.170.2/32", "100.100.100.200/32", "168.63.129.16/32",
			"192.0.0.192/32", "fd00:ec2::254/128"),
		classOf("loopback", "127.0.0.0/8", "::1/128"),
		classOf("private", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
		classOf("link-local", "169.254.0.0/16", "fe80::/10"),
		classOf("carrier-grade NAT", "100.64.0.0/10"),
		classOf("multicast", "224.0.0.0/4", "ff00::/8"),
		// 2001::/23 includes Teredo, which tunnels to any IPv4 address.
		classOf("reserved", "0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24",
			"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "3fff::/20"),
	}
	globalUnicast = netip.MustParsePrefix("2000::/3")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour     = netip.MustParsePrefix("2002::/16")
)

// Check returns a *Refusal if address may not be reached. An IPv6 form of an IPv4 address is judged as that address.
func (r Rules) Check(address netip.Addr) error {
	if !address.IsValid() || address.Zone() != "" {
		return &Refusal{"reserved"}
	}
	address = address.Unmap()
	within := func(ranges []netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
	}
	inner, wrapped := unwrap(address)
	if wrapped {
		// Opening every IPv6 address must not open every IPv4 one.
		if err := r.Check(inner); err != nil {
			return err
		}
	}
	if within(r.Open) {
		return nil
	}
	for _, class := range closed {
		if within(class.ranges) {
			return &Refusal{class.kind}
		}
	}
	switch {
	case within(r.Own):
		return &Refusal{"this installation's own"}
	case address.Is6() && !wrapped && !globalUnicast.Contains(address):
		return &Refusal{"reserved"}
	}
	return nil
}

// unwrap returns the IPv4 address to which a NAT64 or 6to4 address leads.
func unwrap(address netip.Addr) (inner netip.Addr, wrapped bool) {
	switch bytes := address.As16(); {
	case nat64.Contains(address):
		return netip.AddrFrom4([4]byte(bytes[12:])), true
	case sixToFour.Contains(address):
		return netip.AddrFrom4([4]byte(bytes[2:6])), true
	}
	return netip.Addr{}, false
}
