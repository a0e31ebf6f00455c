package network

import "sync"

const sparesPerKind = 4

// Supply makes links ahead of need. A spare is held by this process alone, so a crash leaves none behind.
type Supply struct {
	mutex     sync.Mutex
	spares    map[Kind][]*Link
	refilling bool
	closed    bool
}

// Take returns a link that nothing has used.
func (s *Supply) Take(kind Kind) (*Link, error) {
	s.mutex.Lock()
	if spares := s.spares[kind]; len(spares) > 0 {
		s.spares[kind] = spares[1:]
		s.mutex.Unlock()
		return spares[0], nil
	}
	s.mutex.Unlock()
	return create(kind)
}

// Refill makes spares of a kind. Call it when a start has finished, so that the two do not compete.
func (s *Supply) Refill(kind Kind) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.refilling {
		return
	}
	if s.spares == nil {
		s.spares = map[Kind][]*Link{}
	}
	s.refilling = true
	defer func() { s.refilling = false }()
	for !s.closed && len(s.spares[kind]) < sparesPerKind {
		s.mutex.Unlock()
		link, err := create(kind)
		s.mutex.Lock()
		switch {
		case err != nil:
			return // Take meets the same error, and has a caller to tell.
		case s.closed:
			link.Close()
		default:
			s.spares[kind] = append(s.spares[kind], link)
		}
	}
}

// Close drops the spares.
func (s *Supply) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, spares := range s.spares {
		for _, link := range spares {
			link.Close()
		}
	}
	s.spares, s.closed = nil, true
}
