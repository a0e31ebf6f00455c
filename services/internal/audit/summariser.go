package audit

import (
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	// burst is how many events of one key pass singly between two drains.
	burst = 20
	// A tenant's keys past this many lose their sandbox, since a caller can make up any number of ids.
	maxKeysPerTenant = 64
	// maxTallies bounds each breakdown of a summary.
	maxTallies = 8
	others     = "others"
)

// Summariser bounds a flood of events. For each tenant, sandbox, action and outcome it lets a few through, and counts the
// rest until it is drained. Its memory is bounded as long as tenants and actions are not a caller's to make up.
type Summariser struct {
	mutex   sync.Mutex
	tenants map[string]map[floodKey]*flood
}

type floodKey struct {
	sandboxID, action string
	outcome           Outcome
}

type flood struct {
	seen                   int
	first, last            time.Time
	actors, codes, sources tally
}

type tally map[string]int

func (t tally) add(name string) {
	if name == "" {
		return
	}
	if name = field(name); t[name] == 0 && len(t) >= maxTallies {
		name = others
	}
	t[name]++
}

// only returns the one name that was counted, or else fallback.
func (t tally) only(fallback string) string {
	for name := range t {
		if len(t) == 1 {
			return name
		}
	}
	return fallback
}

// NewSummariser returns an empty summariser.
func NewSummariser() *Summariser { return &Summariser{tenants: map[string]map[floodKey]*flood{}} }

// Admit reports whether the event should be recorded by itself. If not, it has been counted.
func (s *Summariser) Admit(event Event) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	floods := s.tenants[event.TenantID]
	if floods == nil {
		floods = map[floodKey]*flood{}
		s.tenants[event.TenantID] = floods
	}
	key := floodKey{field(event.SandboxID), event.Action, event.Outcome}
	if floods[key] == nil && len(floods) >= maxKeysPerTenant {
		key.sandboxID = ""
	}
	f := floods[key]
	if f == nil {
		f = &flood{}
		floods[key] = f
	}
	if f.seen++; f.seen <= burst {
		return true
	}
	if f.last = time.Now().UTC(); f.first.IsZero() {
		f.first, f.actors, f.codes, f.sources = f.last, tally{}, tally{}, tally{}
	}
	f.actors.add(event.Actor)
	f.codes.add(event.Code)
	f.sources.add(event.SourceAddress)
	return false
}

// Drain returns one event for each key of which some were held back, and begins afresh.
func (s *Summariser) Drain() (summaries []Event) {
	s.mutex.Lock()
	tenants := s.tenants
	s.tenants = map[string]map[floodKey]*flood{}
	s.mutex.Unlock()
	for tenantID, floods := range tenants {
		for key, f := range floods {
			if f.seen <= burst {
				continue
			}
			summaries = append(summaries, Event{
				ID: ids.New(), TenantID: tenantID, SandboxID: key.sandboxID, Action: key.action, Outcome: key.outcome,
				Actor: f.actors.only("several"), Code: f.codes.only(""), SourceAddress: f.sources.only(""),
				Details: Details{
					"summarised": f.seen - burst, "first_at": f.first, "last_at": f.last,
					"actors": f.actors, "codes": f.codes, "source_addresses": f.sources,
				}.encode(),
			})
		}
	}
	return summaries
}
