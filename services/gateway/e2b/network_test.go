package e2b

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWithoutKeepsEveryOtherAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 51, byte(n >> 8), byte(n)}) }
	block := func() netip.Prefix { return netip.PrefixFrom(address(random.IntN(1024)), 22+random.IntN(11)).Masked() }
	for range 200 {
		blocks, hole := []netip.Prefix{block(), block()}, block()
		rest := without(blocks, hole)
		for n := range 1024 {
			holds := func(block netip.Prefix) bool { return block.Contains(address(n)) }
			if want := slices.ContainsFunc(blocks, holds) && !holds(hole); want != slices.ContainsFunc(rest, holds) {
				require.Failf(t, "an address changed sides", "%v without %v is %v, but %v", blocks, hole, rest, address(n))
			}
		}
	}
}
