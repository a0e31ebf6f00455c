package ops

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// Capacity is how much of one gateway its callers may use.
type Capacity struct {
	Connections int
	// TenantRequests is how many requests a party may have open, and TenantPolls how often in a second they may all
	// together look for news in the database.
	TenantRequests, TenantPolls int
	// StrangerRate is how many unknown credentials of one source are checked in a second without waiting for a turn.
	StrangerRate int
}

// party names those whose requests count together. A tenant has three, so that neither a runaway agent nor a flood of
// visitors keeps its people from stepping in.
func (p Pass) party() string {
	switch {
	case p.credential.Visit != Visit{}:
		return p.Who.TenantID + ":visitors"
	case p.Who.IsSession():
		return p.Who.TenantID + ":people"
	default:
		return p.Who.TenantID
	}
}

// shares divides a gateway among the parties that have requests open.
type shares struct {
	capacity Capacity

	mutex   sync.Mutex
	byParty map[string]*share
	open    int
}

type share struct {
	party string
	open  int
	polls *rate.Limiter
}

// arrival is a client's open request. The calls that an adapter makes for it are a part of it.
type arrival struct {
	source   string
	admitted func()
	// share is set once its credential has been accepted. The mutex of shares guards it, and left.
	share *share
	left  bool
}

type arrivalKey struct{}

// arrivalOf returns nil for the gateway's own work.
func arrivalOf(ctx context.Context) *arrival {
	found, _ := ctx.Value(arrivalKey{}).(*arrival)
	return found
}

// Arrive begins a client's request, which is a stranger's until a credential is accepted within the returned context.
// Then admitted is called, and the request counts toward its tenant's share until leave is.
func (s *Service) Arrive(ctx context.Context, sourceAddress string, admitted func()) (_ context.Context, leave func()) {
	request := &arrival{source: networkOf(sourceAddress), admitted: admitted}
	return context.WithValue(ctx, arrivalKey{}, request), func() { s.shares.release(request) }
}

// take counts a request toward a party's share, once. No party gets more than remains for the others.
func (s *shares) take(request *arrival, party string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if request == nil || request.share != nil || request.left {
		return nil
	}
	own := s.byParty[party]
	if own == nil {
		own = &share{party: party, polls: rate.NewLimiter(rate.Limit(s.capacity.TenantPolls), s.capacity.TenantPolls)}
	}
	if own.open >= min(s.capacity.TenantRequests, s.capacity.Connections-s.open) {
		return problem.New(problem.RateLimited,
			"the tenant has %d requests and streams open at this gateway, which is the most; close some, or wait until they end", own.open)
	}
	own.open++
	s.open++
	s.byParty[party], request.share = own, own
	request.admitted()
	return nil
}

func (s *shares) release(request *arrival) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if request.left = true; request.share == nil {
		return
	}
	s.open--
	if request.share.open--; request.share.open == 0 {
		delete(s.byParty, request.share.party)
	}
}

// awaitPoll waits for interval, and then until the request's party may poll the database again. So many streams make
// each other slower, and nobody else.
func (s *shares) awaitPoll(ctx context.Context, interval time.Duration) error {
	if err := clock.Sleep(ctx, interval); err != nil {
		return err
	}
	s.mutex.Lock()
	own := valueOf(arrivalOf(ctx)).share
	s.mutex.Unlock()
	if own != nil && own.polls.Wait(ctx) != nil {
		<-ctx.Done() // Wait fails at once if the turn would come after the deadline.
		return ctx.Err()
	}
	return nil
}
