package netrules

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxNameBytes  = 253
	maxLabelBytes = 63
	maxHostBytes  = 1024
)

// Target is where a connection goes: a name as ParseName returns it, or else an address.
type Target struct {
	Name    string
	Address netip.Addr
	Port    uint16
}

// Host returns the name or the address, without the port.
func (t Target) Host() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Address.Unmap().String()
}

// String returns the narrowest host pattern that matches t.
func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

type hostKind int

const (
	exactName hostKind = iota + 1
	subdomains
	addressRange
	anywhere
)

// Host is a pattern of targets. Equal patterns are ==, and the zero value matches nothing.
type Host struct {
	kind   hostKind
	name   string
	prefix netip.Prefix
	// port is zero for every port.
	port uint16
}

// ParseHost reads "example.com", "*.example.com", "192.0.2.1", "192.0.2.0/24" or "*", each with an optional ":port".
// Before a port, an IPv6 address or range stands in brackets. A pattern with no port matches every port.
func ParseHost(text string) (Host, error) {
	text = strings.Trim(text, " \t\r\n\ufeff")
	switch {
	case text == "":
		return Host{}, errors.New(`the host is empty; write a name such as "example.com"`)
	case len(text) > maxHostBytes:
		return Host{}, errors.New("the host is too long")
	case strings.Contains(text, "://"):
		return Host{}, errors.New(`write a host such as "example.com:443", not a URL`)
	}
	text, port, err := splitPort(text)
	if err != nil {
		return Host{}, err
	}
	host := Host{port: port}
	base, _, ranged := strings.Cut(text, "/")
	switch address, addressErr := netip.ParseAddr(base); {
	case text == "*":
		host.kind = anywhere
	case addressErr == nil:
		host.kind = addressRange
		host.prefix, err = parseRange(address, text, ranged)
	case ranged:
		err = errors.New(`a host has no path; put that in "paths", or write a range such as "192.0.2.0/24"`)
	case strings.HasPrefix(text, "*."):
		host.kind = subdomains
		host.name, err = ParseName(text[2:])
	default:
		host.kind = exactName
		host.name, err = ParseName(text)
	}
	if err != nil {
		return Host{}, err
	}
	return host, nil
}

// ParseNames is ParseHost for where only a name or a wildcard will do, as for the hosts of a secret.
func ParseNames(text string) (Host, error) {
	host, err := ParseHost(text)
	if err == nil && host.kind != exactName && host.kind != subdomains {
		return Host{}, errors.New(`write a name or a wildcard such as "*.example.com", not an address or "*"`)
	}
	return host, err
}

func splitPort(text string) (host string, port uint16, err error) {
	var portText string
	switch {
	case strings.HasPrefix(text, "["):
		inner, rest, closed := strings.Cut(text[1:], "]")
		if !closed || !strings.Contains(inner, ":") || rest != "" && rest[0] != ':' {
			return "", 0, errors.New(`brackets are for an IPv6 address or range, as in "[2001:db8::/32]:443"`)
		} else if rest == "" {
			return inner, 0, nil
		}
		host, portText = inner, rest[1:]
	case strings.Count(text, ":") == 1:
		host, portText, _ = strings.Cut(text, ":")
	default:
		return text, 0, nil
	}
	if portText == "*" {
		return host, 0, nil
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("the port %.40q is not a number from 1 to 65535", portText)
	}
	return host, uint16(number), nil
}

func parseRange(address netip.Addr, text string, ranged bool) (netip.Prefix, error) {
	if address.Zone() != "" {
		return netip.Prefix{}, errors.New("an address may not have a zone")
	}
	if !ranged {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return prefix, fmt.Errorf(`the length after "/" must be a number from 0 to %d`, address.BitLen())
	case address.Is4In6():
		return prefix, errors.New(`write a range of IPv4 addresses as such, like "192.0.2.0/24"`)
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf("the range has bits set after its length; write %q or %q", prefix.Masked(), address)
	}
	return prefix, nil
}

// Underscores and hyphens in odd places are in real names, so letters are checked afterwards.
var nameProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// ParseName returns a DNS name in lower-case ASCII, with no final dot.
func ParseName(text string) (string, error) {
	if len(text) > maxHostBytes || !utf8.ValidString(text) {
		return "", errors.New("the name is too long, or is not text")
	}
	name, err := nameProfile.ToASCII(text)
	if err == nil && name != text {
		_, err = nameProfile.ToASCII(name) // Some letters map to what is not valid itself.
	}
	if err != nil {
		return "", errors.New("the name is not a valid international domain name")
	}
	name = strings.TrimSuffix(name, ".")
	if len(name) > maxNameBytes {
		return "", fmt.Errorf("the name is longer than %d characters", maxNameBytes)
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		switch odd := strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_"); {
		case last == "":
			return "", errors.New("the name has an empty label")
		case strings.Contains(odd, "*"):
			return "", errors.New(`"*" stands alone or as the whole first label, as in "*.example.com"`)
		case odd != "":
			return "", fmt.Errorf("a name may not contain %q", odd[:1])
		case len(last) > maxLabelBytes:
			return "", fmt.Errorf("a label is longer than %d characters", maxLabelBytes)
		}
	}
	// Some resolvers read such names as addresses.
	if hex, isHex := strings.CutPrefix(last, "0x"); strings.Trim(last, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		return "", errors.New("it ends in a number, yet is not an address")
	}
	return name, nil
}

// String returns the canonical form.
func (h Host) String() string {
	text := h.name
	switch {
	case h.kind == anywhere:
		text = "*"
	case h.kind == subdomains:
		text = "*." + h.name
	case h.prefix.IsSingleIP():
		text = h.prefix.Addr().String()
	case h.kind == addressRange:
		text = h.prefix.String()
	}
	if h.port == 0 {
		return text
	}
	return net.JoinHostPort(text, strconv.Itoa(int(h.port)))
}

// Matches reports whether t is among h's targets. A name never matches a range, since it would have to be resolved first.
func (h Host) Matches(t Target) bool {
	if h.port != 0 && h.port != t.Port {
		return false
	}
	switch h.kind {
	case exactName:
		return t.Name == h.name
	case subdomains:
		return below(t.Name, h.name)
	case addressRange:
		return t.Name == "" && h.prefix.Contains(t.Address.Unmap())
	default:
		return h.kind == anywhere
	}
}

func below(name, parent string) bool {
	rest, found := strings.CutSuffix(name, parent)
	return found && strings.HasSuffix(rest, ".")
}

// Covers reports whether h matches every target that other does.
func (h Host) Covers(other Host) bool {
	return (h.port == 0 || h.port == other.port) && h.coversHosts(other)
}

// Overlaps reports whether some target matches both.
func (h Host) Overlaps(other Host) bool {
	return (h.port == 0 || other.port == 0 || h.port == other.port) && (h.coversHosts(other) || other.coversHosts(h))
}

func (h Host) coversHosts(other Host) bool {
	switch h.kind {
	case exactName:
		return other.kind == exactName && other.name == h.name
	case subdomains:
		return below(other.name, h.name) || other.kind == subdomains && other.name == h.name
	case addressRange:
		return other.kind == addressRange && h.prefix.Bits() <= other.prefix.Bits() && h.prefix.Contains(other.prefix.Addr())
	default:
		return h.kind == anywhere
	}
}
