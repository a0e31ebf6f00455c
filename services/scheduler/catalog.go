package scheduler

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
)

const keptShortlists = 256

// catalog is what the hosts offer at one revision of the fleet. It says nothing of their load, and never changes.
type catalog struct {
	revision int64
	offers   []offer
	byHost   map[string][]offer
	// inService counts the hosts that are not lost.
	inService  int64
	shortlists *lru.Cache[[sha256.Size]byte, *shortlist]
}

// shortlist holds the offers that meet a demand, one for each host, or why there are none.
type shortlist struct {
	offers  []offer
	byHost  map[string]offer
	refusal error
	// line is shared by all who want the same hosts. That of a single host is its id.
	line string
}

func newCatalog(revision int64, offers []offer) *catalog {
	c := &catalog{revision: revision, offers: offers, byHost: map[string][]offer{}}
	c.shortlists, _ = lru.New[[sha256.Size]byte, *shortlist](keptShortlists) // The size is positive.
	for _, o := range offers {
		if c.byHost[o.HostID] == nil && !o.Lost {
			c.inService++
		}
		c.byHost[o.HostID] = append(c.byHost[o.HostID], o)
	}
	return c
}

// catalogAt returns a catalog that is no older than a revision which the caller has read.
func (s *Scheduler) catalogAt(ctx context.Context, revision int64) (*catalog, error) {
	if kept := s.catalog.Load(); kept.revision == revision {
		return kept, nil
	}
	rows, err := s.queries.ListOffers(ctx)
	if err != nil {
		return nil, err
	}
	offers := make([]offer, len(rows))
	for i := range rows {
		offers[i] = &rows[i]
	}
	fresh := newCatalog(revision, offers)
	s.catalog.Store(fresh)
	return fresh, nil
}

func (s *Scheduler) currentCatalog(ctx context.Context) (*catalog, error) {
	revision, err := s.queries.GetFleetRevision(ctx)
	if err != nil {
		return nil, err
	}
	return s.catalogAt(ctx, revision)
}

// shortlist goes through all offers only the first time that it meets a demand.
func (c *catalog) shortlist(d demand, order []string) *shortlist {
	encoded, _ := json.Marshal(d) // Strings and numbers always encode.
	key := sha256.Sum256(encoded)
	if kept, found := c.shortlists.Get(key); found {
		return kept
	}
	list := &shortlist{byHost: map[string]offer{}}
	list.offers, list.refusal = d.among(c.offers, order)
	hostIDs := make([]string, len(list.offers))
	for i, o := range list.offers {
		list.byHost[o.HostID], hostIDs[i] = o, o.HostID
	}
	if list.line = strings.Join(hostIDs, " "); len(hostIDs) > 1 {
		sum := sha256.Sum256([]byte(list.line))
		list.line = string(sum[:])
	}
	c.shortlists.Add(key, list)
	return list
}
