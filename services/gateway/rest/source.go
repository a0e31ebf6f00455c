package rest

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// SourceAddress returns the client's address. X-Forwarded-For is believed only as far back as trusted proxies wrote it.
func (c Config) SourceAddress(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		return ""
	}
	source := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(c.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(source) }) {
			break
		}
		source = earlier.Unmap().WithZone("")
	}
	return source.String()
}
