package portproxy

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

// localDomain leads to the machine itself with no DNS, and each name below it is a site of its own.
const localDomain = "localhost"

// Domain is the wildcard domain below which each port of each sandbox has a name. The zero value is none.
type Domain struct {
	scheme, name string
	// port is empty, or begins with a colon.
	port string
}

// LocalDomain returns the domain for a gateway that only its own machine reaches.
func LocalDomain(listening net.Addr) Domain {
	_, port, _ := net.SplitHostPort(listening.String()) // A TCP address has one.
	return Domain{scheme: "http", name: localDomain, port: ":" + port}
}

// Set reads a URL such as https://*.example.net, as the value of a flag.
func (d *Domain) Set(text string) error {
	parsed, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err == nil {
		name, wild := strings.CutPrefix(parsed.Hostname(), "*.")
		next := Domain{scheme: parsed.Scheme, name: name}
		if parsed.Port() != "" {
			next.port = ":" + parsed.Port()
		}
		plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" && !strings.Contains("."+name+".", "..")
		if wild && plain && (next.scheme == "http" || next.scheme == "https") && next.String() == parsed.String() {
			*d = next
			return nil
		}
	}
	return errors.New("it must be only a scheme and a wildcard host, such as https://*.example.net")
}

func (d *Domain) String() string {
	if d.name == "" {
		return ""
	}
	return d.scheme + "://*." + d.name + d.port
}

// Type names the flag's value.
func (*Domain) Type() string { return "url" }

// CheckApart refuses a domain whose pages could set cookies for the API, or would count as its own site.
func (d *Domain) CheckApart(publicURL string) error {
	if d.name == "" || d.name == localDomain && publicURL == "" {
		return nil
	}
	public, err := url.Parse(strings.ToLower(publicURL))
	if err != nil || public.Hostname() == "" {
		return errors.New("service URLs need the gateway's public URL, to check that the two are different sites")
	}
	api := strings.TrimSuffix(public.Hostname(), ".")
	if strings.HasSuffix(api, "."+d.name) || siteOf(api) == siteOf("port."+d.name) {
		return fmt.Errorf("the service URLs %s and the public URL %s are one site to a browser; give the service URLs a domain of their own", d, publicURL)
	}
	return nil
}

func siteOf(host string) string {
	if site, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return site
	}
	return host
}

// URL returns a port's origin, or "" if there is no domain or no one port.
func (d *Domain) URL(at ops.PortRef) string {
	if at.Port == ops.EveryPort {
		return ""
	}
	return strings.Replace(d.String(), "*", strconv.Itoa(at.Port)+"-"+at.SandboxID, 1)
}

// LinkURL returns the URL of a link, or "" if there is no domain.
func (d *Domain) LinkURL(at ops.PortRef, secret string) string {
	if d.name == "" {
		return ""
	}
	return d.URL(at) + "/?" + linkName + "=" + secret
}

// Suffix returns what follows a port's label and a dot in its host, or "" if there is no domain.
func (d *Domain) Suffix() string { return d.name + d.port }

// Label returns what comes before the domain in a request's host.
func (d *Domain) Label(host string) (label string, below bool) {
	host, _, _ = strings.Cut(strings.ToLower(host), ":")
	label, below = strings.CutSuffix(strings.TrimSuffix(host, "."), "."+d.name)
	return label, below && d.name != ""
}
