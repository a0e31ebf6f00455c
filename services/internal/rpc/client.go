package rpc

import (
	"crypto/tls"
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

	mutex   sync.Mutex
	clients map[Peer]*http.Client
}

// NewClients returns clients that call as identity.
func NewClients(identity *Identity) *Clients {
	return &Clients{identity: identity, clients: map[Peer]*http.Client{}}
}

// For returns a client for https URLs that talks only to the holder of peer's certificate, whatever its address.
func (c *Clients) For(peer Peer) *http.Client {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if client, found := c.clients[peer]; found {
		return client
	}
	client := &http.Client{
		// A guest's answer passes through these clients, and must not steer them elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: telemetry.Transport{Peer: string(peer.Role), Transport: &http.Transport{
			DialTLSContext: bulk.DialTLS(deadpeer.Dialer{Timeout: 5 * time.Second}, &tls.Config{
				MinVersion:   tls.VersionTLS13,
				Certificates: []tls.Certificate{c.identity.certificate},
				RootCAs:      c.identity.authority,
				ServerName:   peer.dnsName(),
			}),
			ExpectContinueTimeout: time.Minute,
			MaxIdleConnsPerHost:   256,
			IdleConnTimeout:       idleTimeout / 2,
			DisableCompression:    true,
		}},
	}
	c.clients[peer] = client
	return client
}

// Close closes the idle connections.
func (c *Clients) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, client := range c.clients {
		client.CloseIdleConnections()
	}
}
