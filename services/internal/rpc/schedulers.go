package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	probePath     = "/probe"
	probeInterval = time.Second
	probeTimeout  = 2 * time.Second
	// lookupInterval is how soon a scheduler that was added to a name gets calls.
	lookupInterval = 5 * time.Second
	lookupTimeout  = 5 * time.Second
)

// CheckSchedulers refuses a list that NewClients could not use.
func CheckSchedulers(addresses []string) error {
	if len(addresses) == 0 {
		return errors.New("no scheduler is named; give at least one host and port")
	}
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(strings.TrimSpace(address))
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return fmt.Errorf("a scheduler's address must be a host and port, such as 192.0.2.1:7071, and %q is not", address)
		}
	}
	return nil
}

// schedulers knows which replicas there are, and which of them answer.
type schedulers struct {
	names     []string
	transport telemetry.Transport
	lookup    func(ctx context.Context, host string) ([]string, error)
	// life bounds the lookups and probes, which calls share.
	life    context.Context
	endLife context.CancelFunc
	shared  singleflight.Group

	mutex    sync.Mutex
	replicas map[string][]*replica
	lookedUp time.Time
	turn     int
}

type replica struct {
	address string
	failing atomic.Bool
	// probed belongs to the mutex of schedulers.
	probed time.Time
}

func newSchedulers(names []string, transport telemetry.Transport) *schedulers {
	s := &schedulers{names: names, transport: transport, lookup: net.DefaultResolver.LookupHost, replicas: map[string][]*replica{}}
	s.life, s.endLife = context.WithCancel(context.Background())
	return s
}

func (s *schedulers) close() {
	s.endLife()
	s.transport.CloseIdleConnections()
}

// inTurn returns the replicas in the order in which to try them, the failing ones last. With none, it says why.
func (s *schedulers) inTurn(ctx context.Context) ([]*replica, error) {
	if replicas := s.known(); len(replicas) > 0 {
		return replicas, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-s.shared.DoChan("", s.lookUp):
		if replicas := s.known(); len(replicas) > 0 {
			return replicas, nil
		}
		return nil, fmt.Errorf("find the schedulers: %w", result.Err)
	}
}

// known waits for nothing, and begins the lookups and probes that are due.
func (s *schedulers) known() []*replica {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var working, failing []*replica
	for _, name := range s.names {
		for _, r := range s.replicas[name] {
			if !r.failing.Load() {
				working = append(working, r)
				continue
			}
			failing = append(failing, r)
			if time.Since(r.probed) > probeInterval {
				r.probed = time.Now()
				s.probe(r)
			}
		}
	}
	if age := time.Since(s.lookedUp); age > lookupInterval || len(working) == 0 && age > probeInterval {
		s.lookedUp = time.Now()
		s.shared.DoChan("", s.lookUp)
	}
	s.turn++
	first := s.turn % max(1, len(working))
	return slices.Concat(working[first:], working[:first], failing)
}

// lookUp keeps a name's last addresses while it cannot be resolved.
func (s *schedulers) lookUp() (any, error) {
	failures := make([]error, len(s.names))
	var group sync.WaitGroup
	for i, name := range s.names {
		group.Go(func() { failures[i] = s.lookUpName(name) })
	}
	group.Wait()
	return nil, errors.Join(failures...)
}

func (s *schedulers) lookUpName(name string) error {
	host, port, err := net.SplitHostPort(strings.TrimSpace(name))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.life, lookupTimeout)
	defer cancel()
	found, err := s.lookup(ctx, host)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	replicas := make([]*replica, len(found))
	for i, ip := range found {
		replicas[i] = &replica{address: net.JoinHostPort(ip, port)}
		if at := slices.IndexFunc(s.replicas[name], func(old *replica) bool { return old.address == replicas[i].address }); at >= 0 {
			replicas[i] = s.replicas[name][at]
		}
	}
	s.replicas[name] = replicas
	return nil
}

func (s *schedulers) answers(ctx context.Context, r *replica) bool {
	select {
	case <-ctx.Done():
		return false
	case result := <-s.probe(r):
		return result.Err == nil
	}
}

func (s *schedulers) probe(r *replica) <-chan singleflight.Result {
	return s.shared.DoChan(r.address, func() (_ any, err error) {
		defer func() { r.failing.Store(err != nil) }()
		ctx, cancel := context.WithTimeout(s.life, probeTimeout)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+r.address+probePath, nil)
		if err != nil {
			return nil, err
		}
		response, err := s.transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return nil, problem.FromResponse(response)
	})
}
