package main

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"github.com/glovebox/glovebox/services/internal/addresses"
)

func addAddressFlags(flags *pflag.FlagSet, rules *addresses.Rules) {
	flags.Var((*rangesFlag)(&rules.Open), "open-ranges", "ranges that tenants may reach although they are private or otherwise closed")
	flags.Var((*rangesFlag)(&rules.Own), "own-ranges", "further addresses of this installation, such as a load balancer's, which tenants may not reach")
}

// mappedPrefixBits is the length of ::ffff:0:0/96.
const mappedPrefixBits = 96

// rangesFlag is a list of address ranges, in which a lone address stands for itself.
type rangesFlag []netip.Prefix

func (f *rangesFlag) Type() string { return "ranges" }

func (f *rangesFlag) String() string {
	texts := make([]string, len(*f))
	for i, prefix := range *f {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}

func (f *rangesFlag) Set(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		prefix, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is neither an address nor a range such as 10.1.0.0/16", text)
		}
		if address := prefix.Addr(); address.Is4In6() && prefix.Bits() >= mappedPrefixBits {
			// Addresses are judged in their IPv4 form, which a range in this form would never contain.
			prefix = netip.PrefixFrom(address.Unmap(), prefix.Bits()-mappedPrefixBits)
		}
		*f = append(*f, prefix.Masked())
	}
	return nil
}
