// Package egress is the only way out of a sandbox: a DNS server and a TCP proxy at the far end of its link.
//
// The DNS server makes up an address for every name and asks nobody. When the guest connects to one, the proxy knows
// the name again, decides by the policy, and only then resolves and dials. It relays bytes unread unless they are plain
// HTTP, or TLS to a host that has HTTP rules or secrets. Nothing here trusts the guest.
//
// Whatever an upstream sends may echo a secret, so no error of an HTTP exchange is ever logged or shown as it is.
package egress

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"log"
	"sync"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// The operator's limits for each sandbox, unless they set others.
const (
	DefaultMaxConnections    = 256
	DefaultMaxBytesPerSecond = 100 << 20
)

// Config is what the sandboxes of one host share. With the zero value they reach nothing, whatever their policy.
type Config struct {
	// Dialer reaches upstreams. Its Resolve is given absolute names.
	Dialer addresses.Dialer
	// Roots verify upstreams. Nil means the system's.
	Roots *x509.CertPool
	// MaxConnections and MaxBytesPerSecond bound a policy's. Zero means the default.
	MaxConnections    int
	MaxBytesPerSecond int64
	// Secrets fetches what a sandbox's policy refers to.
	Secrets func(context.Context, *schedulerv1.GetSecretsRequest) (*schedulerv1.GetSecretsResponse, error)
	// Record must not wait for the network.
	Record func(*schedulerv1.Decision)
}

// hideUpstreamBytes keeps net/http from logging what an upstream sends after its answer. It has no setting for that.
var hideUpstreamBytes = sync.OnceFunc(func() { log.SetOutput(withoutUnsolicited{log.Writer()}) })

type withoutUnsolicited struct{ io.Writer }

func (w withoutUnsolicited) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response received")) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
