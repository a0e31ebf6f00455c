package gateway

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// connections bounds a server's connections. At the limit a new one takes the place of the oldest that carries no
// admitted request, so strangers who hold connections open keep nobody out.
type connections struct {
	limit int

	mutex sync.Mutex
	open  map[net.Conn]*connection
	// spare has those that may be closed, oldest first.
	spare list.List
}

type connection struct {
	net.Conn
	// place is nil while it carries an admitted request.
	place    *list.Element
	hijacked bool
	// cancel ends its request, which may not be reading and so would not notice a close.
	cancel context.CancelFunc
}

type connectionKey struct{}

func newConnections(limit int) *connections {
	return &connections{limit: limit, open: map[net.Conn]*connection{}}
}

// accept is a server's ConnContext.
func (c *connections) accept(ctx context.Context, conn net.Conn) context.Context {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	accepted := &connection{Conn: conn}
	ctx, accepted.cancel = context.WithCancel(ctx)
	c.open[conn], accepted.place = accepted, c.spare.PushBack(accepted)
	if len(c.open) > c.limit {
		oldest, _ := c.spare.Front().Value.(*connection)
		c.forget(oldest)
		raw := oldest.Conn
		if secure, ok := raw.(*tls.Conn); ok {
			raw = secure.NetConn() // Its own Close may wait for the client.
		}
		_ = raw.Close()
	}
	return context.WithValue(ctx, connectionKey{}, accepted)
}

// observe is a server's ConnState.
func (c *connections) observe(conn net.Conn, state http.ConnState) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch known := c.open[conn]; {
	case known == nil:
	case state == http.StateHijacked:
		known.hijacked = true
	case state == http.StateClosed:
		c.forget(known)
	}
}

// carry begins a request. Once keep is called, its connection stays until end is.
func (c *connections) carry(r *http.Request) (keep, end func()) {
	carrier, _ := r.Context().Value(connectionKey{}).(*connection)
	keep = func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.unlist(carrier)
	}
	return keep, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if carrier.hijacked {
			c.forget(carrier) // Its handler has closed it, of which the server knows nothing.
		} else if c.open[carrier.Conn] != nil {
			c.unlist(carrier)
			carrier.place = c.spare.PushBack(carrier)
		}
	}
}

func (c *connections) forget(known *connection) {
	c.unlist(known)
	delete(c.open, known.Conn)
	known.cancel()
}

func (c *connections) unlist(known *connection) {
	if known.place != nil {
		c.spare.Remove(known.place)
		known.place = nil
	}
}
