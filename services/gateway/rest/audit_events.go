package rest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func (write streamed) VisitFollowAuditEventsResponse(w http.ResponseWriter) error    { return write(w) }
func (write streamed) VisitFollowAnyAuditEventsResponse(w http.ResponseWriter) error { return write(w) }
func (write streamed) VisitExportAuditEventsResponse(w http.ResponseWriter) error    { return write(w) }
func (write streamed) VisitExportAnyAuditEventsResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) ListAuditEvents(ctx context.Context, request api.ListAuditEventsRequestObject) (api.ListAuditEventsResponseObject, error) {
	log, err := s.ops.OwnAuditLog(who(ctx))
	if err != nil {
		return nil, err
	}
	page, err := log.List(ctx, listFilter(ctx), ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListAuditEvents200JSONResponse{Items: each(page.Items, auditEventOf), NextCursor: nextCursor(page)}, err
}

func (s *server) ListAnyAuditEvents(ctx context.Context, request api.ListAnyAuditEventsRequestObject) (api.ListAnyAuditEventsResponseObject, error) {
	log, err := s.ops.AnyAuditLog(ctx, who(ctx), request.Params.Tenant)
	if err != nil {
		return nil, err
	}
	page, err := log.List(ctx, listFilter(ctx), ops.PageRequest{Limit: request.Params.Limit, Cursor: request.Params.Cursor})
	return api.ListAnyAuditEvents200JSONResponse{Items: each(page.Items, auditEventOf), NextCursor: nextCursor(page)}, err
}

func (s *server) FollowAuditEvents(ctx context.Context, request api.FollowAuditEventsRequestObject) (api.FollowAuditEventsResponseObject, error) {
	log, err := s.ops.OwnAuditLog(who(ctx))
	return s.follow(ctx, log, request.Params.Cursor), err
}

func (s *server) FollowAnyAuditEvents(ctx context.Context, request api.FollowAnyAuditEventsRequestObject) (api.FollowAnyAuditEventsResponseObject, error) {
	log, err := s.ops.AnyAuditLog(ctx, who(ctx), request.Params.Tenant)
	return s.follow(ctx, log, request.Params.Cursor), err
}

func (s *server) ExportAuditEvents(ctx context.Context, request api.ExportAuditEventsRequestObject) (api.ExportAuditEventsResponseObject, error) {
	log, err := s.ops.OwnAuditLog(who(ctx))
	return export(ctx, log, string(request.Params.Format)), err
}

func (s *server) ExportAnyAuditEvents(ctx context.Context, request api.ExportAnyAuditEventsRequestObject) (api.ExportAnyAuditEventsResponseObject, error) {
	log, err := s.ops.AnyAuditLog(ctx, who(ctx), request.Params.Tenant)
	return export(ctx, log, string(request.Params.Format)), err
}

func (s *server) VerifyAuditEvents(ctx context.Context, request api.VerifyAuditEventsRequestObject) (api.VerifyAuditEventsResponseObject, error) {
	log, err := s.ops.OwnAuditLog(who(ctx))
	if err != nil {
		return nil, err
	}
	result, err := verify(ctx, log, request.Params.Anchor)
	return api.VerifyAuditEvents200JSONResponse(result), err
}

func (s *server) VerifyAnyAuditEvents(ctx context.Context, request api.VerifyAnyAuditEventsRequestObject) (api.VerifyAnyAuditEventsResponseObject, error) {
	log, err := s.ops.AnyAuditLog(ctx, who(ctx), request.Params.Tenant)
	if err != nil {
		return nil, err
	}
	result, err := verify(ctx, log, request.Params.Anchor)
	return api.VerifyAnyAuditEvents200JSONResponse(result), err
}

func (s *server) GetAuditRetention(ctx context.Context, _ api.GetAuditRetentionRequestObject) (api.GetAuditRetentionResponseObject, error) {
	log, err := s.ops.OwnAuditLog(who(ctx))
	if err != nil {
		return nil, err
	}
	state, err := log.State(ctx)
	return api.GetAuditRetention200JSONResponse{RetentionDays: state.RetentionDays}, err
}

func (s *server) GetTenantAuditRetention(ctx context.Context, request api.GetTenantAuditRetentionRequestObject) (api.GetTenantAuditRetentionResponseObject, error) {
	log, err := s.ops.AnyAuditLog(ctx, who(ctx), request.Tenant)
	if err != nil {
		return nil, err
	}
	state, err := log.State(ctx)
	return api.GetTenantAuditRetention200JSONResponse{RetentionDays: state.RetentionDays}, err
}

func (s *server) SetTenantAuditRetention(ctx context.Context, request api.SetTenantAuditRetentionRequestObject) (api.SetTenantAuditRetentionResponseObject, error) {
	return api.SetTenantAuditRetention200JSONResponse(*request.Body),
		s.ops.SetAuditRetention(ctx, who(ctx), request.Tenant, request.Body.RetentionDays)
}

// auditFilter reads the query, which has been checked, since each of six operations has a type of its own for it.
func auditFilter(ctx context.Context) audit.Filter {
	query := exchangeOf(ctx).request.URL.Query()
	since, _ := time.Parse(time.RFC3339, query.Get("since"))
	until, _ := time.Parse(time.RFC3339, query.Get("until"))
	return audit.Filter{
		SandboxID: query.Get("sandbox"), Actor: query.Get("actor"), Action: query.Get("action"),
		Outcome: audit.Outcome(query.Get("outcome")), TraceID: query.Get("trace_id"), Since: since, Until: until,
		NoReads: query.Get("reads") == "false",
	}
}

// listFilter hides the listings themselves unless they are asked for, so that one who polls sees a quiet log as quiet.
func listFilter(ctx context.Context) audit.Filter {
	filter := auditFilter(ctx)
	if filter.Action == "" && filter.TraceID == "" && !asksForReads(ctx) {
		filter.NoReadsOf = "audit.list"
	}
	return filter
}

// followFilter never sends a follower its own reads, which may be its answers to what it was sent.
func followFilter(ctx context.Context) audit.Filter {
	filter := auditFilter(ctx)
	filter.NoReads, filter.NoReadsBy = !asksForReads(ctx), who(ctx).Actor
	return filter
}

func asksForReads(ctx context.Context) bool {
	return exchangeOf(ctx).request.URL.Query().Get("reads") == "true"
}

func (s *server) follow(ctx context.Context, log *ops.AuditLog, cursorText string) streamed {
	line := func(kind api.AuditStreamEventType, cursor int64) api.AuditStreamEvent {
		return api.AuditStreamEvent{Type: kind, Cursor: strconv.FormatInt(cursor, 10)}
	}
	return func(w http.ResponseWriter) error {
		var from *int64
		if cursor, err := strconv.ParseInt(cursorText, 10, 64); err == nil {
			from = &cursor
		}
		reader, err := log.Read(ctx, followFilter(ctx), from)
		if err != nil {
			return err
		}
		lines := s.beginLines(w, line(api.AuditStreamEventTypeKeepalive, reader.Cursor))
		defer lines.end()
		send := func(next api.AuditStreamEvent) error {
			return lines.send(next, api.AuditStreamEvent{Type: api.AuditStreamEventTypeKeepalive, Cursor: next.Cursor})
		}
		err = send(line(api.AuditStreamEventTypeReady, reader.Cursor))
		for err == nil {
			var events []audit.Event
			var lost int64
			if err = reader.Await(ctx); err == nil {
				events, lost, err = reader.Next(ctx)
			}
			if err != nil {
				last := line(api.AuditStreamEventTypeError, reader.Cursor)
				last.Error = problemOf(ctx, err)
				return lines.send(last, nil)
			}
			if lost > 0 {
				next := line(api.AuditStreamEventTypeLost, reader.Cursor)
				next.LostEvents = lost
				err = send(next)
			}
			for i := 0; i < len(events) && err == nil; i++ {
				next := line(api.AuditStreamEventTypeEvent, events[i].Sequence)
				next.Event = auditEventOf(events[i])
				err = send(next)
			}
		}
		return err
	}
}

func export(ctx context.Context, log *ops.AuditLog, format string) streamed {
	return func(w http.ResponseWriter) error {
		reader, err := log.Read(ctx, auditFilter(ctx), new(int64(0)))
		if err != nil {
			return err
		}
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		contentType, header, write := "application/jsonl", "", func(event audit.Event) error { return encoder.Encode(event) }
		if format == "csv" {
			contentType, header, write = "text/csv; charset=utf-8", audit.CSVHeader, func(event audit.Event) error {
				_, err := io.WriteString(w, event.CSV())
				return err
			}
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Disposition", `attachment; filename="audit-events.`+format+`"`)
		w.WriteHeader(http.StatusOK)
		_, err = io.WriteString(w, header)
		for err == nil && reader.Cursor < reader.End {
			var events []audit.Event
			var lost int64
			if events, lost, err = reader.Next(ctx); lost > 0 {
				return problem.New(problem.Interrupted, "retention overtook the export; export again")
			}
			for i := 0; i < len(events) && err == nil; i++ {
				err = write(events[i])
			}
		}
		return err
	}
}

func verify(ctx context.Context, log *ops.AuditLog, anchorText string) (api.AuditVerification, error) {
	anchor, err := audit.ParseAnchor(anchorText)
	if err != nil {
		return api.AuditVerification{}, err
	}
	report, err := log.Verify(ctx, anchor)
	result := api.AuditVerification{
		Intact: report.Fault == nil, Events: report.Last.Sequence - report.Pruned.Sequence, PrunedEvents: report.Pruned.Sequence,
	}
	if fault := report.Fault; fault != nil {
		result.Fault = api.AuditFault{Kind: api.AuditFaultKind(fault.Kind), Sequence: fault.Sequence, Event: fault.EventID, Detail: fault.Detail}
	} else {
		result.Anchor = report.Last.String()
	}
	return result, err
}

func auditEventOf(event audit.Event) api.AuditEvent {
	details := map[string]any{}
	_ = json.Unmarshal(event.Details, &details) // Only tampering makes them anything but an object.
	return api.AuditEvent{
		ID: event.ID, Tenant: event.TenantID, Time: event.Time, Action: event.Action, Outcome: api.AuditOutcome(event.Outcome),
		Code: event.Code, Actor: event.Actor, Delegators: event.Delegators, Sandbox: event.SandboxID, TraceID: event.TraceID,
		SourceAddress: event.SourceAddress, Details: details, Read: event.Read,
		Sequence: event.Sequence, PreviousHash: event.PreviousHash.String(), Hash: event.Hash.String(),
	}
}
