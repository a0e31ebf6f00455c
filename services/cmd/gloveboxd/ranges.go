package main

import (
	"fmt"
	"net/netip"
	"strings"
)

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
		*f = append(*f, prefix.Masked())
	}
	return nil
}
