package addresses

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func kindOf(rules Rules, address string) string {
	if refusal, refused := errors.AsType[*Refusal](rules.Check(netip.MustParseAddr(address))); refused {
		return refusal.Kind
	}
	return "allowed"
}

func TestCheck(t *testing.T) {
	rules := Rules{Own: classOf("", "11.0.0.7/32", "2600::/64").ranges}
	for kind, addresses := range map[string][]string{
		"allowed": {"11.0.0.8", "172.15.255.255", "172.32.0.0", "100.63.255.255", "100.128.0.0", "223.255.255.255", "2600:1::1",
			"::ffff:11.0.0.8", "64:ff9b::b00:8", "2002:b00:8::1"},
		"loopback":                {"127.0.0.1", "127.255.255.254", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"},
		"private":                 {"10.0.0.0", "172.16.0.1", "172.31.255.255", "192.168.1.1", "fc00::1", "fdff::1"},
		"link-local":              {"169.254.0.1", "fe80::1"},
		"cloud metadata":          {"169.254.169.254", "168.63.129.16", "100.100.100.200", "fd00:ec2::254", "64:ff9b::a9fe:a9fe"},
		"carrier-grade NAT":       {"100.64.0.0", "100.127.255.255"},
		"multicast":               {"224.0.0.1", "239.255.255.255", "ff02::1"},
		"this installation's own": {"11.0.0.7", "::ffff:11.0.0.7", "2002:b00:7::1", "2600::9"},
		"reserved": {"0.0.0.0", "0.1.2.3", "192.0.2.1", "198.18.0.1", "240.0.0.1", "255.255.255.255", "::", "::127.0.0.1",
			"::ffff:0:7f00:1", "64:ff9b:1::b00:8", "100::1", "2001::1", "2001:db8::1", "fec0::1", "2600:1::1%eth0"},
	} {
		for _, address := range addresses {
			assert.Equal(t, kind, kindOf(rules, address), address)
		}
	}
	assert.Error(t, rules.Check(netip.Addr{}))

	rules.Open = classOf("", "10.1.0.0/16", "11.0.0.0/8", "::/0").ranges
	for address, kind := range map[string]string{
		"10.1.2.3": "allowed", "::ffff:10.1.2.3": "allowed", "11.0.0.7": "allowed", "fd00::1": "allowed",
		"10.2.0.0": "private", "::ffff:127.0.0.1": "loopback", "64:ff9b::7f00:1": "loopback",
	} {
		assert.Equal(t, kind, kindOf(rules, address), address)
	}
}

func TestEveryFormOfAnAddressIsJudgedAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := [4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address"))
		plain := netip.AddrFrom4(b)
		want := Rules{}.Check(plain)
		if !plain.IsGlobalUnicast() || plain.IsPrivate() {
			require.Error(t, want)
		}
		for _, form := range [][16]byte{plain.As16(), {0, 0x64, 0xff, 0x9b, 12: b[0], b[1], b[2], b[3]}, {0x20, 2, b[0], b[1], b[2], b[3], 15: 1}} {
			require.Equal(t, want, Rules{}.Check(netip.AddrFrom16(form)))
		}
	})
}

// The resolver and the dial are fakes, so this sends no packet.
func TestDialerDialsOnlyWhatItChecked(t *testing.T) {
	errNoRoute := errors.New("no route")
	dial := func(target string, answer ...string) (dialled []string, lookups int, err error) {
		_, err = Dialer{
			Rules: func(context.Context) (Rules, error) { return Rules{}, nil },
			Resolve: func(context.Context, string, string) (found []netip.Addr, _ error) {
				lookups++
				for _, text := range answer {
					found = append(found, netip.MustParseAddr(text))
				}
				return found, nil
			},
			Dial: func(_ context.Context, _, address string) (net.Conn, error) {
				dialled = append(dialled, address)
				return nil, errNoRoute
			},
		}.DialContext(t.Context(), "tcp", target)
		return dialled, lookups, err
	}

	dialled, lookups, err := dial("example.com:443", "10.0.0.1", "::ffff:11.0.0.8", "::1", "2600:1::1")
	assert.Equal(t, []string{"11.0.0.8:443", "[2600:1::1]:443"}, dialled)
	assert.Equal(t, 1, lookups)
	assert.ErrorIs(t, err, errNoRoute)

	for _, target := range []string{"example.com:80", "10.0.0.1:80", "[::ffff:10.0.0.1]:80", "0x0a000001:80"} {
		dialled, _, err = dial(target, "10.0.0.1")
		assert.Empty(t, dialled)
		assert.ErrorAs(t, err, new(*Refusal))
		assert.NotContains(t, err.Error(), "10.0")
	}
	dialled, _, err = dial("example.com:80")
	assert.Empty(t, dialled)
	assert.ErrorAs(t, err, new(*net.DNSError))
}
