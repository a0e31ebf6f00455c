package rpc

import (
	"net/http"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/bulk"
	"github.com/glovebox/glovebox/services/internal/deadpeer"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// Clients keeps open connections to other services.
type Clients struct {
	identity *Identity
	// schedulers is nil for clients that were given none.
	schedulers *schedulers

	mutex   sync.Mutex
	clients map[Peer]*http.Client
}

// NewClients returns clients that call as identity. Calls to SchedulerURL go to whichever of the schedulers answers:
// each is a host and a port, and a host may be a name with several addresses.
func NewClients(identity *Identity, schedulers ...string) *Clients {
	c := &Clients{identity: identity, clients: map[Peer]*http.Client{}}
	if len(schedulers) > 0 {
		peer := Peer{Role: Scheduler}
		c.schedulers = newSchedulers(schedulers, c.transport(peer))
		c.clients[peer] = clientOf(c.schedulers)
	}
	return c
}

// For returns a client for https URLs that talks only to the holder of peer's certificate, whatever its address.
func (c *Clients) For(peer Peer) *http.Client {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.clients[peer] == nil {
		c.clients[peer] = clientOf(c.transport(peer))
	}
	return c.clients[peer]
}

func (c *Clients) transport(peer Peer) telemetry.Transport {
	return telemetry.Transport{Peer: string(peer.Role), Transport: &http.Transport{
		DialTLSContext:        bulk.DialTLS(deadpeer.Dialer{Timeout: 5 * time.Second}, c.identity.clientConfig(peer)),
		ExpectContinueTimeout: time.Minute,
		MaxIdleConnsPerHost:   256,
		IdleConnTimeout:       idleTimeout / 2,
		DisableCompression:    true,
	}}
}

func clientOf(transport http.RoundTripper) *http.Client {
	return &http.Client{
		// A guest's answer passes through these clients, and must not steer them elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     transport,
	}
}

// Close closes the idle connections.
func (c *Clients) Close() {
	if c.schedulers != nil {
		c.schedulers.close()
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, client := range c.clients {
		client.CloseIdleConnections()
	}
}
