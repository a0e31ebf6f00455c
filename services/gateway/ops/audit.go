package ops

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	auditBatch     = 200
	followInterval = 250 * time.Millisecond
)

// AuditLog is a log that a caller has been allowed to read.
type AuditLog struct {
	service  *Service
	tenantID string
}

// OwnAuditLog returns the log of the caller's tenant.
func (s *Service) OwnAuditLog(who auth.Principal) (*AuditLog, error) {
	if err := who.Require(auth.AuditRead); err != nil {
		return nil, err
	}
	return &AuditLog{s, who.TenantID}, nil
}

// AnyAuditLog returns a tenant's log, or the platform's, to an admin.
func (s *Service) AnyAuditLog(ctx context.Context, who auth.Principal, tenantID string) (*AuditLog, error) {
	err := who.Require(auth.Admin)
	if err == nil && tenantID != audit.Platform {
		err = s.requireTenant(ctx, tenantID)
	}
	if err != nil {
		return nil, err
	}
	return &AuditLog{s, tenantID}, nil
}

// SetAuditRetention sets how long a tenant's events are kept. Nil means the operator's default.
func (s *Service) SetAuditRetention(ctx context.Context, who auth.Principal, tenantID string, days *int) error {
	if _, err := s.AnyAuditLog(ctx, who, tenantID); err != nil {
		return err
	}
	return databaseError(ctx, audit.SetRetention(ctx, s.pool, tenantID, days))
}

// State returns the log's ends and its retention.
func (l *AuditLog) State(ctx context.Context) (audit.Log, error) {
	state, err := audit.ReadLog(ctx, l.service.pool, l.tenantID)
	return state, databaseError(ctx, err)
}

// List lists events, newest first.
func (l *AuditLog) List(ctx context.Context, filter audit.Filter, page PageRequest) (Page[audit.Event], error) {
	filter.TenantID = l.tenantID
	return newestFirst(ctx, page, func(before position) ([]audit.Event, error) {
		return audit.List(ctx, l.service.pool, filter, before.time, before.id, int(page.rowLimit()))
	}, func(event audit.Event) position { return position{event.Time, event.ID} })
}

// Seal chains all that has been answered so far, and returns the log's state.
func (l *AuditLog) Seal(ctx context.Context) (audit.Log, error) {
	if err := audit.Seal(ctx, l.service.pool, l.tenantID); err != nil {
		return audit.Log{}, databaseError(ctx, err)
	}
	return l.State(ctx)
}

// Verify checks the chain up to now.
func (l *AuditLog) Verify(ctx context.Context, anchor audit.Link) (audit.Report, error) {
	// Tampering can make sealing fail, and must be reported all the same.
	_, _ = l.Seal(ctx)
	report, err := audit.Verify(ctx, l.service.pool, l.tenantID, anchor)
	return report, databaseError(ctx, err)
}

// AuditReader reads a chain in order. It holds nothing between reads, so a slow client costs no connection.
type AuditReader struct {
	log    *AuditLog
	filter audit.Filter
	// Cursor is the sequence number up to which events have been returned or passed over.
	Cursor int64
	// End is where the chain ended when it was last looked at.
	End int64
}

// Read returns a reader of the events after cursor. A nil cursor means the end of the chain.
func (l *AuditLog) Read(ctx context.Context, filter audit.Filter, cursor *int64) (*AuditReader, error) {
	state, err := l.Seal(ctx)
	if err != nil {
		return nil, err
	}
	filter.TenantID = l.tenantID
	reader := &AuditReader{log: l, filter: filter, Cursor: state.Last.Sequence, End: state.Last.Sequence}
	switch {
	case cursor == nil:
	case *cursor > reader.End:
		return nil, problem.New(problem.InvalidRequest, "cursor is past the end of this log; pass one that it sent, or 0")
	case *cursor == 0:
		reader.Cursor = state.Pruned.Sequence
	default:
		reader.Cursor = *cursor
	}
	return reader, nil
}

// Next returns more events up to End, or else how many retention removed before they were read.
func (r *AuditReader) Next(ctx context.Context) (events []audit.Event, lost int64, err error) {
	events, err = audit.Between(ctx, r.log.service.pool, r.filter, r.Cursor, r.End, auditBatch)
	if err != nil {
		return nil, 0, databaseError(ctx, err)
	}
	state, err := r.log.State(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case state.Pruned.Sequence > r.Cursor:
		events, lost, r.Cursor = nil, state.Pruned.Sequence-r.Cursor, state.Pruned.Sequence
	case len(events) == auditBatch:
		r.Cursor = events[auditBatch-1].Sequence
	default:
		r.Cursor = r.End
	}
	return events, lost, nil
}

// Await waits until the chain goes on past Cursor.
func (r *AuditReader) Await(ctx context.Context) error {
	for r.End <= r.Cursor {
		if err := r.log.service.shares.awaitPoll(ctx, followInterval); err != nil {
			return err
		}
		state, err := r.log.State(ctx)
		if err != nil {
			return err
		}
		r.End = state.Last.Sequence
	}
	return nil
}
