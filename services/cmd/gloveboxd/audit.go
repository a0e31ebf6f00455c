package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const platformLog = "platform"

func auditCommand() *cobra.Command {
	return groupCommand("audit", "Work with the audit logs", auditVerifyCommand())
}

func auditVerifyCommand() *cobra.Command {
	var databaseURL, tenantID, anchorText string
	command := &cobra.Command{
		Use:   "verify",
		Short: "Check the logs' hash chains, and name the first event of each that was tampered with",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := command.Context(), command.OutOrStdout()
			anchor, err := audit.ParseAnchor(anchorText)
			if err != nil {
				return err
			}
			if anchorText != "" && tenantID == "" {
				return errors.New("an anchor belongs to one log; name it with --tenant")
			}
			pool, err := database.Open(ctx, databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			logs, err := audit.Logs(ctx, pool)
			if err != nil {
				return err
			}
			logs = slices.DeleteFunc(logs, func(id string) bool { return tenantID != "" && tenantID != cmp.Or(id, platformLog) })
			if len(logs) == 0 {
				return fmt.Errorf("there is no tenant %q; give a tenant's id, or %q", tenantID, platformLog)
			}
			broken := 0
			for _, id := range logs {
				report, err := audit.Verify(ctx, pool, id, anchor)
				switch name := cmp.Or(id, platformLog); {
				case problem.Is(err, problem.WrongState):
					fmt.Fprintf(out, "%s: being erased with its tenant\n", name)
				case err != nil:
					return err
				case report.Fault != nil:
					broken++
					fmt.Fprintf(out, "%s: BROKEN: %s\n", name, report.Fault)
				default:
					fmt.Fprintf(out, "%s: intact, %d events, anchor %s\n",
						name, report.Last.Sequence-report.Pruned.Sequence, cmp.Or(report.Last.String(), "none"))
				}
			}
			if broken > 0 {
				return fmt.Errorf("%d of %d logs failed verification", broken, len(logs))
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&databaseURL, "database-url", "", "Postgres URL; a role that can only read is enough")
	flags.StringVar(&tenantID, "tenant", "", `check only this tenant's log, or "platform"`)
	flags.StringVar(&anchorText, "anchor", "", "SEQUENCE:HASH of an event as it was seen earlier, which the chain must still hold")
	cobra.CheckErr(command.MarkFlagRequired("database-url"))
	return command
}
