package agent

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/egress/journal"
	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

const (
	ownRangesInterval = 15 * time.Second
	ownRangesVersion  = 1
	// reportGap lets decisions that come close together share a call.
	reportGap     = 50 * time.Millisecond
	retryInterval = time.Second
)

// EgressConfig is the operator's settings for what leaves sandboxes.
type EgressConfig struct {
	Addresses addresses.Rules
	// Resolver is a DNS server's address, with or without a port. Empty means the host's own.
	Resolver string
	// CAFile has authorities that upstreams may use beside the system's.
	CAFile            string
	MaxConnections    int
	MaxBytesPerSecond int64
}

// outlet joins the egress proxy to the host and to the scheduler.
type outlet struct {
	config    EgressConfig
	scheduler schedulerv1.EgressServiceClient
	journal   *journal.Journal
	// ownFile keeps the installation's addresses for a start at which no scheduler answers.
	ownFile string
	own     atomic.Pointer[[]netip.Prefix]
	local   atomic.Pointer[[]netip.Prefix]
}

type storedRanges struct {
	Version int            `json:"version"`
	Ranges  []netip.Prefix `json:"ranges"`
}

func openOutlet(config Config, scheduler schedulerv1.EgressServiceClient, grants schedulerv1.GrantServiceClient) (*outlet, egress.Config, error) {
	o := &outlet{config: config.Egress, scheduler: scheduler}
	proxy, err := o.proxyConfig(grants)
	if err == nil {
		err = o.open(config.DataDir)
	}
	return o, proxy, err
}

func (o *outlet) proxyConfig(grants schedulerv1.GrantServiceClient) (egress.Config, error) {
	config := egress.Config{
		Dialer:            addresses.Dialer{Rules: o.addressRules},
		MaxConnections:    o.config.MaxConnections,
		MaxBytesPerSecond: o.config.MaxBytesPerSecond,
		Secrets:           grants.GetSecrets,
		Record:            func(decision *schedulerv1.Decision) { o.journal.Add(decision) },
	}
	if config.MaxConnections < 0 || config.MaxBytesPerSecond < 0 {
		return config, errors.New("a limit on egress must be above 0")
	}
	if o.config.Resolver != "" {
		server, err := netip.ParseAddrPort(o.config.Resolver)
		if address, addressErr := netip.ParseAddr(o.config.Resolver); addressErr == nil {
			server = netip.AddrPortFrom(address, 53)
		} else if err != nil {
			return config, fmt.Errorf("the resolver %q is not an address, or an address and a port", o.config.Resolver)
		}
		config.Dialer.Resolve = egress.ResolverAt(server).LookupNetIP
	}
	if o.config.CAFile == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(o.config.CAFile)
	if err == nil {
		config.Roots, err = x509.SystemCertPool()
	}
	if err == nil && !config.Roots.AppendCertsFromPEM([]byte(textfile.Decode(authorities))) {
		err = fmt.Errorf("%s has no certificate in PEM", o.config.CAFile)
	}
	return config, err
}

// open reads what an earlier agent left in the data folder.
func (o *outlet) open(dataDir string) (err error) {
	o.ownFile = filepath.Join(dataDir, "own-ranges.json")
	var stored storedRanges
	if encoded, err := os.ReadFile(o.ownFile); err == nil && versioned.Decode(encoded, ownRangesVersion, &stored) == nil {
		o.own.Store(&stored.Ranges)
	}
	o.journal, err = journal.Open(filepath.Join(dataDir, "decisions"))
	return errors.Join(err, o.readLocalRanges())
}

func (o *outlet) readLocalRanges() error {
	local, err := addresses.Local()
	if err == nil {
		o.local.Store(&local)
	}
	return err
}

// addressRules lets nothing out until the installation's addresses are known.
func (o *outlet) addressRules(ctx context.Context) (addresses.Rules, error) {
	if o.own.Load() == nil {
		if err := o.fetchOwnRanges(ctx); err != nil {
			return addresses.Rules{}, err
		}
	}
	return addresses.Rules{Open: o.config.Addresses.Open, Own: slices.Concat(o.config.Addresses.Own, *o.own.Load(), *o.local.Load())}, nil
}

func (o *outlet) fetchOwnRanges(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := o.scheduler.ListOwnRanges(ctx, &schedulerv1.ListOwnRangesRequest{})
	if err != nil {
		return err
	}
	ranges := make([]netip.Prefix, len(answer.GetRanges()))
	for i, text := range answer.GetRanges() {
		if ranges[i], err = netip.ParsePrefix(text); err != nil {
			return err
		}
	}
	if before := o.own.Swap(&ranges); before != nil && slices.Equal(*before, ranges) {
		return nil
	}
	encoded, _ := json.Marshal(storedRanges{ownRangesVersion, ranges}) // Ranges always encode.
	return durable.ReplaceFile(o.ownFile, encoded)
}

func (o *outlet) run(ctx context.Context) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		failures := outage{what: "learn the installation's addresses"}
		for pause := time.Duration(0); wait(ctx, pause); pause = ownRangesInterval {
			failures.observe(ctx, errors.Join(o.readLocalRanges(), o.fetchOwnRanges(ctx)))
		}
	})
	for failures := (outage{what: "report the egress proxy's decisions"}); wait(ctx, reportGap); {
		err := o.journal.Send(func(decisions []*schedulerv1.Decision) error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			_, err := o.scheduler.ReportDecisions(ctx, &schedulerv1.ReportDecisionsRequest{Decisions: decisions})
			return err
		})
		if failures.observe(ctx, err); err != nil {
			wait(ctx, retryInterval)
			continue
		}
		select {
		case <-ctx.Done():
		case <-o.journal.Added():
		}
	}
	return nil
}

// wait reports whether ctx has outlasted the pause.
func wait(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
