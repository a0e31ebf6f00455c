package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	maxWaitingOfTenant = 256
	maxWaiting         = 4096
	// lineInterval is how soon room is noticed, since another replica may be the one that frees it.
	lineInterval = 50 * time.Millisecond
	// longestTurn keeps a try that waits for something else from holding up its line.
	longestTurn = time.Second
)

// patiently repeats attempt, in its turn, for as long as it finds no room and the operator lets it wait.
func (s *Scheduler) patiently(ctx context.Context, tenantID string, attempt func(inTurn bool) error) error {
	err := attempt(false)
	refusal := lackOfRoom(err)
	if refusal == nil || s.config.CapacityWait == 0 {
		return err
	}
	me := s.lines.join(tenantID, refusal)
	if me == nil {
		return err
	}
	defer s.lines.leave(me)
	giveUp := time.After(s.config.CapacityWait)
	for {
		select {
		case <-me.turn:
		case <-giveUp:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-s.flights.life.Done():
			return errStopping
		}
		if err = attempt(true); lackOfRoom(err) == nil {
			s.lines.sendBack(me)
			return err
		}
		me.refused <- struct{}{}
	}
}

func lackOfRoom(err error) *unplaced {
	if refusal, ok := errors.AsType[*unplaced](err); ok && refusal.line != "" {
		return refusal
	}
	return nil
}

// lines holds this replica's requests that wait for room. Those that want the same hosts are in one line, in which
// tenants take turns.
type lines struct {
	mutex    sync.Mutex
	byKey    map[string]*line
	ofTenant map[string]int
	total    int
}

type line struct {
	// tenants are in the order of their next turns.
	tenants []string
	queues  map[string][]*waiter
	arrival chan struct{}
}

type waiter struct {
	*unplaced
	tenantID            string
	turn, refused, left chan struct{}
}

func newLines() *lines { return &lines{byKey: map[string]*line{}, ofTenant: map[string]int{}} }

// ahead reports whether someone waits in a line who could use any room that fits wanted.
func (l *lines) ahead(key string, wanted size) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if found := l.byKey[key]; found != nil {
		for _, queue := range found.queues {
			if slices.ContainsFunc(queue, func(w *waiter) bool { return w.size.within(wanted) }) {
				return true
			}
		}
	}
	return false
}

// join returns nil if too many wait already. A tenant's first request always gets a place.
func (l *lines) join(tenantID string, refusal *unplaced) *waiter {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if waiting := l.ofTenant[tenantID]; waiting >= maxWaitingOfTenant || waiting > 0 && l.total >= maxWaiting {
		return nil
	}
	l.ofTenant[tenantID]++
	l.total++
	found := l.byKey[refusal.line]
	if found == nil {
		found = &line{queues: map[string][]*waiter{}, arrival: make(chan struct{}, 1)}
		l.byKey[refusal.line] = found
		go l.serve(refusal.line, found.arrival)
	}
	if found.queues[tenantID] == nil {
		found.tenants = append(found.tenants, tenantID)
	}
	me := &waiter{unplaced: refusal, tenantID: tenantID, turn: make(chan struct{}), refused: make(chan struct{}, 1), left: make(chan struct{})}
	found.queues[tenantID] = append(found.queues[tenantID], me)
	select {
	case found.arrival <- struct{}{}:
	default:
	}
	return me
}

// sendBack makes the tenant of a request that has been served the last of its line.
func (l *lines) sendBack(me *waiter) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byKey[me.line]
	found.tenants = append(without(found.tenants, me.tenantID), me.tenantID)
}

func (l *lines) leave(me *waiter) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer close(me.left)
	l.total--
	if l.ofTenant[me.tenantID]--; l.ofTenant[me.tenantID] == 0 {
		delete(l.ofTenant, me.tenantID)
	}
	found := l.byKey[me.line]
	if found.queues[me.tenantID] = without(found.queues[me.tenantID], me); len(found.queues[me.tenantID]) == 0 {
		delete(found.queues, me.tenantID)
		found.tenants = without(found.tenants, me.tenantID)
	}
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(item T) bool { return item == unwanted })
}

// likeness is what two waiters share if either's refusal would be the other's too.
type likeness struct {
	size size
	home string
}

// serve hands out turns until the line is empty. In one round, a refusal stands for all that are like it.
func (l *lines) serve(key string, arrival <-chan struct{}) {
	refused := map[likeness]bool{}
	for {
		next, anyone := l.next(key, refused)
		switch {
		case !anyone:
			return
		case next == nil:
			clear(refused)
			select {
			case <-arrival:
			case <-time.After(lineInterval):
			}
		case !next.takeTurn():
			refused[likeness{next.size, next.home}] = true
		}
	}
}

// next returns the first waiter whose like has not been refused. It closes a line in which nobody is left.
func (l *lines) next(key string, refused map[likeness]bool) (_ *waiter, anyone bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	found := l.byKey[key]
	if len(found.tenants) == 0 {
		delete(l.byKey, key)
		return nil, false
	}
	for _, tenantID := range found.tenants {
		for _, w := range found.queues[tenantID] {
			if !refused[likeness{w.size, w.home}] {
				return w, true
			}
		}
	}
	return nil, true
}

// takeTurn lets the waiter try once, and reports whether it has left the line.
func (w *waiter) takeTurn() bool {
	for turn, tooLong := w.turn, time.After(longestTurn); ; {
		select {
		case turn <- struct{}{}:
			turn = nil
		case <-w.refused:
			if turn == nil { // Otherwise it is the end of an earlier turn that took too long.
				return false
			}
		case <-w.left:
			return true
		case <-tooLong:
			return false
		}
	}
}
