package audit

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const summaryInterval = time.Minute

var (
	errNotBegun = problem.New(problem.Unavailable,
		"the audit log cannot be written, so the request was not carried out; try again shortly")
	errNotRecorded = problem.New(problem.Unavailable,
		"the audit log cannot be written, so the answer is withheld; the request may have taken effect")
)

// Recorder writes the events of what callers do, whichever protocol they speak.
type Recorder struct {
	durable, lazy writer
	refusals      *Summariser
	// failing stops work from running ahead of its event, from a failed write until a good one.
	failing atomic.Bool
}

// NewRecorder returns a recorder. Whoever calls its Finish must also run its Maintain.
func NewRecorder(pool *pgxpool.Pool) *Recorder {
	return &Recorder{durable: writer{pool: pool}, lazy: writer{pool: pool, lazy: true}, refusals: NewSummariser()}
}

// Maintain writes the summaries of floods every minute, and once more when ctx ends.
func (r *Recorder) Maintain(ctx context.Context) {
	ticker := time.NewTicker(summaryInterval)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			last = true
		}
		if summaries := r.refusals.Drain(); len(summaries) > 0 {
			_ = r.Record(ctx, summaries...) // It logs what it cannot write.
		}
	}
}

// Record writes finished events durably, in one commit.
func (r *Recorder) Record(ctx context.Context, events ...Event) error {
	statements := make([]statement, len(events))
	for i, event := range events {
		statements[i] = event.insert()
	}
	return r.await(ctx, r.durable.write(statements...), events...)
}

func (r *Recorder) await(ctx context.Context, write *group, events ...Event) error {
	err := write.wait()
	r.failing.Store(err != nil)
	if err == nil {
		return nil
	}
	for _, event := range events {
		slog.ErrorContext(ctx, "an audit event could not be written", "error", err, "event", string(marshal(event)))
	}
	return errNotRecorded
}

// Action is what a caller asks for. An adapter fills it in as it learns more, between Begin and Finish.
type Action struct {
	// Name is a noun and a verb, such as "command.exec".
	Name string
	// Who is the zero value if the caller is not known.
	Who auth.Principal
	// TenantID names a tenant other than the caller's that is acted on. Its log gets the event as well.
	TenantID      string
	SandboxID     string
	SourceAddress string
	Details       Details
	// InPart means that some of the work may have been done even if it ends in a refusal, so it is never summarised.
	InPart bool
	// Read means that it changes nothing and returns no sandbox's data. It needs no Begin.
	Read bool

	startID  string
	startErr chan error
}

func (a *Action) event(ctx context.Context, outcome Outcome, code string) Event {
	return Event{
		ID: ids.New(), TenantID: a.Who.TenantID, Time: time.Now().UTC(), Action: a.Name, Outcome: outcome, Code: code,
		Actor: cmp.Or(a.Who.Actor, Anonymous), Delegators: a.Who.Delegators, SandboxID: a.SandboxID,
		TraceID: telemetry.TraceID(ctx), SourceAddress: a.SourceAddress, Details: a.Details.encode(),
		Read: a.Read && outcome != Refused,
	}
}

// Begin commits an action's start while its work goes ahead, and calls stop if that fails. With a nil stop it returns
// only once the start is durable, as a stream needs. After an error the work must not be done. Finish must follow.
func (r *Recorder) Begin(ctx context.Context, action *Action, stop func()) error {
	start := action.event(ctx, Started, "")
	write := r.durable.write(start.insert())
	action.startID, action.startErr = start.ID, make(chan error, 1)
	if stop == nil || r.failing.Load() {
		var err error
		if r.await(ctx, write, start) != nil {
			err = errNotBegun
		}
		action.startErr <- err
		return err
	}
	go func(result chan<- error) {
		err := r.await(ctx, write, start)
		if result <- err; err != nil {
			stop()
		}
	}(action.startErr)
	return nil
}

// Finish records how an action ended, begun or not, even if ctx has ended. The caller may be answered only afterwards,
// and gets Finish's error instead if there is one. The end of a begun action does not wait for the disk a second time.
func (r *Recorder) Finish(ctx context.Context, action *Action, failure error) error {
	begun := action.startID != ""
	if begun {
		if err := <-action.startErr; err != nil {
			return err
		}
	}
	outcome, code := outcomeOf(failure)
	end := action.event(ctx, outcome, code)
	// A caller who is turned away can choose another outcome than a refusal, by hanging up.
	turnedAway := outcome == Refused || !begun && outcome != Succeeded
	if turnedAway && !action.InPart && !r.refusals.Admit(end) {
		if !begun {
			return nil
		}
		return r.await(ctx, r.lazy.write(statement{withdrawEvent, []any{action.startID}}), end)
	}

	statements, writer := []statement{end.insert()}, &r.durable
	if begun {
		second, details := end, Details{"start_event": action.startID}
		maps.Copy(details, action.Details)
		second.Details = details.encode()
		statements[0], writer = statement{finishEvent, append(second.arguments(), action.startID, end.Details)}, &r.lazy
	}
	if action.TenantID != "" && action.TenantID != end.TenantID {
		theirs := end
		theirs.ID, theirs.TenantID = ids.New(), action.TenantID
		statements, writer = append(statements, theirs.insert()), &r.durable
	}
	return r.await(ctx, writer.write(statements...), end)
}
