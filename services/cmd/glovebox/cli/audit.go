package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

var auditEvents = table[glovebox.AuditEvent]{"ID TIME ACTION OUTCOME CODE SANDBOX ACTOR", func(e glovebox.AuditEvent) []any {
	return []any{e.ID, e.Time, e.Action, e.Outcome, e.Code, e.Sandbox, e.Actor}
}}

// auditFilter has the parameters of all the audit routes. Each route takes those that it knows.
type auditFilter struct {
	glovebox.ListAnyAuditEventsParams
	Format string `json:"format,omitzero"`
	Anchor string `json:"anchor,omitzero"`
}

// auditLog is the routes of a tenant's own log, or of an admin's view of any.
type auditLog struct {
	admin  bool
	list   func(*session, auditFilter) iter.Seq2[glovebox.AuditEvent, error]
	follow func(*session, auditFilter) iter.Seq2[glovebox.AuditStreamEvent, error]
	export func(*session, auditFilter) (io.ReadCloser, error)
	verify func(*session, auditFilter) (*glovebox.AuditVerification, error)
}

var (
	tenantLog = auditLog{
		list: filtered((*glovebox.API).ListAuditEvents), follow: filtered((*glovebox.API).FollowAuditEvents),
		export: filteredOnce((*glovebox.API).ExportAuditEvents), verify: filteredOnce((*glovebox.API).VerifyAuditEvents),
	}
	anyLog = auditLog{
		admin: true,
		list:  filtered((*glovebox.API).ListAnyAuditEvents), follow: filtered((*glovebox.API).FollowAnyAuditEvents),
		export: filteredOnce((*glovebox.API).ExportAnyAuditEvents), verify: filteredOnce((*glovebox.API).VerifyAnyAuditEvents),
	}
)

func filtered[Params, Item any](
	route func(*glovebox.API, context.Context, Params, ...glovebox.CallOption) iter.Seq2[Item, error],
) func(*session, auditFilter) iter.Seq2[Item, error] {
	return func(s *session, filter auditFilter) iter.Seq2[Item, error] {
		var params Params
		if err := overlay(&params, filter); err != nil {
			return func(yield func(Item, error) bool) { yield(*new(Item), err) }
		}
		return route(s.api, s.ctx, params)
	}
}

func filteredOnce[Params, Answer any](
	route func(*glovebox.API, context.Context, Params, ...glovebox.CallOption) (Answer, error),
) func(*session, auditFilter) (Answer, error) {
	return func(s *session, filter auditFilter) (none Answer, _ error) {
		var params Params
		if err := overlay(&params, filter); err != nil {
			return none, err
		}
		return route(s.api, s.ctx, params)
	}
}

func auditCommand(log auditLog) *cobra.Command {
	var filter auditFilter
	var limit uint
	list := command("ls", "List events, newest first", func(s *session, _ []string) error {
		return auditEvents.list(s, first(int(limit), log.list(s, filter)))
	})
	list.Flags().UintVar(&limit, "limit", 100, "the most events, or 0 for all")
	follow := command("follow", "Print events as they happen", func(s *session, _ []string) error { return followAudit(s, log.follow(s, filter)) })
	follow.Flags().Var(word(&filter.Cursor), "after", "begin after the event of this `sequence`; 0 is the whole log")
	export := command("export", "Write the log to standard output, oldest first", func(s *session, _ []string) error {
		exported, err := log.export(s, filter)
		if err != nil {
			return err
		}
		defer exported.Close()
		return writeExport(exported)
	})
	export.Flags().Var(word(&filter.Format), "format", "jsonl (the default) or csv")
	for _, command := range []*cobra.Command{list, follow, export} {
		flags := command.Flags()
		flags.Var(word(&filter.Sandbox), "sandbox", "only events of this sandbox")
		flags.Var(word(&filter.Actor), "actor", "only those of this actor, such as key:ID")
		flags.Var(word(&filter.Action), "action", "only this action, such as command.exec or file.*")
		flags.Var(word(&filter.Outcome), "outcome", "only those that ended so, such as refused")
		flags.Var(word(&filter.TraceID), "trace", "only those of this trace id")
		flags.Var(moment(&filter.Since, -1), "since", "only those from this time, or this long ago")
		flags.Var(moment(&filter.Until, -1), "until", "only those before this time, or this long ago")
		completeFlags(command, "sandbox")
	}
	verify := command("verify", "Check the log's hash chain", func(s *session, _ []string) error {
		result, err := log.verify(s, filter)
		if err != nil {
			return err
		}
		if result.Intact {
			return s.print(result, fmt.Sprintf("The %d events are intact. Anchor: %s", result.Events, result.Anchor))
		}
		if err := s.print(result); err != nil {
			return err
		}
		return fmt.Errorf("the log is not intact: %s", result.Fault.Detail)
	})
	verify.Flags().Var(word(&filter.Anchor), "anchor", "the anchor of an earlier check, which the chain must still hold")

	audit := group("audit", "Read the audit log", list, follow, export, verify)
	if log.admin {
		audit.PersistentFlags().Var(word(&filter.Tenant), "tenant", "a tenant's id; without it, the platform's own log")
		completeFlags(audit, "tenant")
	}
	return audit
}

func followAudit(s *session, stream iter.Seq2[glovebox.AuditStreamEvent, error]) error {
	for event, err := range stream {
		switch event.Type {
		case glovebox.AuditStreamEventTypeEvent:
			err = auditEvents.follow(s, event.Event)
		case glovebox.AuditStreamEventTypeLost:
			warn("retention has removed %d events", event.LostEvents)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeExport gives a file or a pipe the exact bytes, and a terminal only what is safe to show.
func writeExport(exported io.Reader) error {
	if !isTerminal(os.Stdout) {
		_, err := io.Copy(os.Stdout, exported)
		return err
	}
	for lines := bufio.NewReader(exported); ; {
		line, err := lines.ReadString('\n')
		fmt.Print(display.Text(line))
		if err == io.EOF { // Not errors.Is, since a failure of the connection may wrap it.
			return nil
		} else if err != nil {
			return err
		}
	}
}
