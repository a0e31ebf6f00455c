package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/invariants"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

func checkCommand() *cobra.Command {
	var source installationFlags
	var asJSON, allowUnreachable bool
	var patience time.Duration
	command := &cobra.Command{
		Use:   "check",
		Short: "Compare the database with what the hosts really hold",
		Long: "Compare the database with what the hosts really hold. It changes nothing, and can run under load, from wherever\n" +
			"a scheduler could. It fails on a fault, and on a host that does not answer and is not lost.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := command.Context(), command.OutOrStdout()
			opened, err := source.open(ctx)
			if err != nil {
				return err
			}
			defer opened.pool.Close()
			clients := rpc.NewClients(opened.authority.Identity(rpc.Peer{Role: rpc.Scheduler}, rpc.CertificateLifetime))
			defer clients.Close()
			report, err := invariants.Check(ctx, opened.pool, clients, patience)
			if err != nil {
				return err
			}
			var verdict error
			if len(report.Faults) > 0 {
				verdict = errors.New("the check found faults")
			} else if !allowUnreachable && slices.ContainsFunc(report.Unreachable, func(host invariants.SilentHost) bool { return !host.Lost }) {
				verdict = errors.New("some hosts could not be checked")
			}
			if asJSON {
				return errors.Join(verdict, json.NewEncoder(out).Encode(struct {
					OK bool `json:"ok"`
					invariants.Report
				}{verdict == nil, report}))
			}
			return errors.Join(verdict, printReport(out, report))
		},
	}
	source.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	flags.BoolVar(&allowUnreachable, "allow-unreachable", false, "succeed although a host does not answer")
	flags.DurationVar(&patience, "patience", 15*time.Second, "how long a difference must last to be a fault")
	return command
}

func printReport(out io.Writer, report invariants.Report) error {
	var text strings.Builder
	line := func(format string, arguments ...any) {
		text.WriteString(printable(fmt.Sprintf(format, arguments...)) + "\n")
	}
	for _, fault := range report.Faults {
		var place string
		for _, part := range [][2]string{{" host ", fault.Host}, {" tenant ", fault.Tenant}, {" id ", fault.Object}} {
			if part[1] != "" {
				place += part[0] + part[1]
			}
		}
		line("FAULT %s%s: %s", fault.Kind, place, fault.Detail)
	}
	for _, host := range report.Unreachable {
		label := "UNREACHABLE"
		if host.Lost {
			label = "lost"
		}
		line("%s host %s at %s: %s", label, host.Host, host.Address, host.Error)
	}
	line("Hosts: %d, sandboxes: %d, snapshots: %d, volumes: %d. Faults: %d, changes in flight: %d, hosts not checked: %d.",
		report.Hosts, report.Sandboxes, report.Snapshots, report.Volumes, len(report.Faults), len(report.InFlight), len(report.Unreachable))
	_, err := io.WriteString(out, text.String())
	return err
}
