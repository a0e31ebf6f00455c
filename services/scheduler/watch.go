package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

const (
	// watchBatch is how many hosts a sweep looks at in their turn, however large the fleet.
	watchBatch   = 256
	probeTimeout = 5 * time.Second
	// callCheckInterval is how often a call that has not been answered asks whether its host is still there.
	callCheckInterval = 2 * time.Second
)

// watchHosts begins what some of the hosts need: a probe, uploads, a drain, or the end of what was lost with them.
func (s *Scheduler) watchHosts(ctx context.Context) error {
	var after string
	if cursor := s.watchedUpTo.Load(); cursor != nil {
		after = *cursor
	}
	hosts, err := s.queries.ListHostsToWatch(ctx, db.ListHostsToWatchParams{After: after, Batch: watchBatch, UploadAlways: s.config.Upload == UploadAlways})
	if err != nil {
		return err
	}
	var hostIDs, inTurn []string
	for _, host := range hosts {
		if hostIDs = append(hostIDs, host.ID); host.InTurn {
			inTurn = append(inTurn, host.ID)
		}
	}
	if len(inTurn) < watchBatch {
		s.watchedUpTo.Store(nil)
	} else {
		s.watchedUpTo.Store(&inTurn[len(inTurn)-1])
	}

	alive, trusted := s.readAlive(ctx, hostIDs), false
	if slices.ContainsFunc(hosts, func(host db.ListHostsToWatchRow) bool { return host.Suspect && !host.Lost }) {
		if trusted, err = s.mostHostsAnswer(ctx); err != nil {
			return err
		}
	}
	for _, host := range hosts {
		if host.Suspect || !alive[host.ID] {
			s.startProbe(ctx, host, trusted && !alive[host.ID])
		}
		if host.Lost {
			s.inBackground(ctx, "settle the loss of host "+host.ID, func(ctx context.Context) error { return s.settleLoss(ctx, host.ID) })
		}
		if host.UploadsDue && !host.Lost && !host.Suspect {
			s.inBackground(ctx, "upload from host "+host.ID, func(ctx context.Context) error { return s.uploadFrom(ctx, host.ID, host.Address) })
		}
		if host.Draining && !host.Lost && !host.Suspect {
			s.inBackground(ctx, "drain host "+host.ID, func(ctx context.Context) error { return s.drain(ctx, host.ID) })
		}
	}
	return nil
}

// inBackground begins work that a later sweep will begin again, unless it is still under way here.
func (s *Scheduler) inBackground(ctx context.Context, what string, work func(context.Context) error) {
	s.flights.start(ctx, what, func(ctx context.Context) error {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not "+what+"; trying again", "error", err)
		}
		return nil
	})
}

// mostHostsAnswer reports whether at least as many hosts answer as do not. If fewer do, it is more likely the
// schedulers that are cut off. A host that was shut down is on neither side.
func (s *Scheduler) mostHostsAnswer(ctx context.Context) (bool, error) {
	fleet, err := s.currentCatalog(ctx)
	if err != nil {
		return false, err
	}
	counts, err := s.queries.CountSilentHosts(ctx)
	return fleet.inService-counts.Silent >= max(counts.Silent-counts.ShutDown, 1), err
}

// startProbe pings a host. If telling, silence counts towards its loss.
func (s *Scheduler) startProbe(ctx context.Context, host db.ListHostsToWatchRow, telling bool) {
	s.inBackground(ctx, "probe host "+host.ID, func(ctx context.Context) error {
		if silence := ping(ctx, s.agent(host.ID, host.Address)); silence != nil {
			return s.noteSilence(ctx, host.ID, telling, silence)
		}
		if !host.Suspect {
			return nil
		}
		back, err := s.queries.NoteHostAnswered(ctx, host.ID, host.SilentSince)
		if back == 0 && host.SilentSince.Valid {
			return err // What happened since decides, or else the next probe.
		}
		if back > 0 && host.Lost {
			slog.WarnContext(ctx, "a lost host is back", "host", host.ID)
			err = s.queries.RetryTransfers(ctx, host.ID)
		}
		return errors.Join(err, s.queries.MarkReachable(ctx, host.ID))
	})
}

func ping(ctx context.Context, agent agentv1.HostServiceClient) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := agent.Ping(ctx, &agentv1.PingRequest{})
	return err
}

func (s *Scheduler) noteSilence(ctx context.Context, hostID string, telling bool, silence error) error {
	if err := s.queries.NoteHostSilent(ctx, telling, hostID); err != nil {
		return err
	}
	marked, err := s.queries.MarkUnreachable(ctx, hostID, s.config.HostGrace)
	if marked > 0 {
		slog.WarnContext(ctx, "a host does not answer", "host", hostID, "sandboxes", marked, "error", silence)
	}
	if err != nil || !telling || s.config.HostLostAfter == 0 {
		return err
	}
	if lost, err := s.queries.MarkLost(ctx, hostID, s.config.HostLostAfter.Seconds()); err != nil || lost == 0 {
		return err
	}
	slog.WarnContext(ctx, "a host is lost", "host", hostID, "error", silence)
	return s.settleLoss(ctx, hostID)
}

// whileHostIsThere cuts a call short once its host is lost or silent past its grace. A connection to a host that has
// vanished would otherwise hold it for many minutes.
func (s *Scheduler) whileHostIsThere(hostID string) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			if request.Spec().Procedure == agentv1.HostServicePingProcedure {
				return next(ctx, request)
			}
			call, cancel := context.WithCancel(ctx)
			defer cancel()
			defer time.AfterFunc(callCheckInterval, func() {
				for more := true; more; more = clock.Sleep(call, callCheckInterval) == nil {
					if row, err := s.queries.GetHost(ctx, hostID); err == nil && (row.Host.LostAt.Valid || row.Silence > s.config.HostGrace) {
						cancel()
					}
				}
			}).Stop()
			return next(call, request)
		}
	}
}
