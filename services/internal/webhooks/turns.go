package webhooks

import (
	"slices"
	"sync"
	"time"
)

const (
	perTenant  = 16
	perWebhook = 8
	// turnPatience is how long a delivery waits for its turn before it gives its worker up.
	turnPatience = 100 * time.Millisecond
	// slowAttempt is the age of an attempt behind which no delivery waits.
	slowAttempt = time.Second
)

// turns keeps slow receivers from taking every worker, whether to attempt or to wait.
type turns struct {
	mutex sync.Mutex
	// inFlight is oldest first.
	inFlight []*turn
}

type turn struct {
	Ref
	began time.Time
}

// take returns a turn, or else how long to stay away: the slower the receiver, the longer, since a backlog that keeps
// coming back costs every tenant.
func (t *turns) take(ref Ref) (_ *turn, later time.Duration) {
	const poll = 5 * time.Millisecond
	for range turnPatience / poll {
		taken, age := t.try(ref)
		if taken != nil || age >= slowAttempt {
			return taken, age
		}
		time.Sleep(poll)
	}
	return nil, slowAttempt
}

// try returns a turn, or else the age of the oldest attempt that is in the way.
func (t *turns) try(ref Ref) (_ *turn, age time.Duration) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	ofTenant := slices.DeleteFunc(slices.Clone(t.inFlight), func(other *turn) bool { return other.TenantID != ref.TenantID })
	ofWebhook := slices.DeleteFunc(slices.Clone(ofTenant), func(other *turn) bool { return other.Ref != ref })
	switch {
	case len(ofWebhook) >= perWebhook:
		return nil, time.Since(ofWebhook[0].began)
	case len(ofTenant) >= perTenant:
		return nil, time.Since(ofTenant[0].began)
	}
	taken := &turn{ref, time.Now()}
	t.inFlight = append(t.inFlight, taken)
	return taken, 0
}

func (t *turns) end(taken *turn) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.inFlight = slices.DeleteFunc(t.inFlight, func(other *turn) bool { return other == taken })
}
