package egress

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	tallyWindow = time.Minute
	// Of each kind in a window, this many different decisions keep their request, and this many their host.
	maxWithRequest = 30
	maxWithHost    = 60
)

type decision struct {
	kind                       schedulerv1.Decision_Kind
	host                       string
	port                       uint16
	method, path               string
	reason, secret, approvalID string
}

// tally bounds what a guest can make its host record. In each window it records the first of each decision at once, and
// the number of its repeats at the end. Each kind has its own bound, so that a flood of one hides no other.
type tally struct {
	sandboxID string
	record    func(*schedulerv1.Decision)

	mutex  sync.Mutex
	kinds  map[schedulerv1.Decision_Kind]map[decision]*repeats
	window *time.Timer
}

type repeats struct {
	count uint64
	since time.Time
}

func (t *tally) add(d decision) {
	decisionsMade.Add(context.Background(), 1, metric.WithAttributes(
		attribute.String("kind", strings.ToLower(strings.TrimPrefix(d.kind.String(), "KIND_"))), attribute.String("reason", d.reason)))
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.kinds == nil {
		t.kinds, t.window = map[schedulerv1.Decision_Kind]map[decision]*repeats{}, time.AfterFunc(tallyWindow, t.flush)
	}
	if t.kinds[d.kind] == nil {
		t.kinds[d.kind] = map[decision]*repeats{}
	}
	seen, exact := t.kinds[d.kind], d
	if seen[d] == nil && len(seen) >= maxWithRequest {
		d.method, d.path = "", ""
	}
	if seen[d] == nil && len(seen) >= maxWithHost {
		d.host, d.port = "", 0
	}
	if seen[d] == nil {
		seen[d] = &repeats{}
		if d.host != "" {
			t.emit(exact, repeats{1, time.Now()}, false)
			return
		}
	}
	if seen[d].count++; seen[d].count == 1 {
		seen[d].since = time.Now()
	}
}

// askAfresh makes the next ask open an approval at once, as it must after an earlier one has been used or withdrawn.
func (t *tally) askAfresh() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.summarise(schedulerv1.Decision_KIND_ASKED)
}

func (t *tally) flush() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(t.kinds)) {
		t.summarise(kind)
	}
	if t.kinds != nil {
		t.window.Stop()
	}
	t.kinds = nil
}

func (t *tally) summarise(kind schedulerv1.Decision_Kind) {
	for d, again := range t.kinds[kind] {
		if again.count > 0 {
			t.emit(d, *again, true)
		}
	}
	delete(t.kinds, kind)
}

func (t *tally) emit(d decision, times repeats, summary bool) {
	if t.record != nil {
		t.record(&schedulerv1.Decision{
			Id: ids.New(), SandboxId: t.sandboxID, Kind: d.kind, Time: timestamppb.New(times.since), Count: times.count, Summary: summary,
			Host: d.host, Port: uint32(d.port), Method: strings.ToValidUTF8(d.method, "?"), Path: strings.ToValidUTF8(d.path, "?"),
			Reason: d.reason, Secret: d.secret, ApprovalId: d.approvalID,
		})
	}
}
