package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/doctor"
	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/sandbox"
)

func doctorCommand() *cobra.Command {
	var config doctor.Config
	var containment bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Boot each runtime, and say how to get those that do not work",
		Long: "Boot each runtime, and say how to get those that do not work. With --containment, check that each keeps root in\n" +
			"a sandbox from the host, the network, secrets and a neighbour. It can run beside an agent.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if os.Geteuid() != 0 {
				return errors.New("doctor boots real sandboxes, so run it with sudo")
			}
			ctx, stop := outlastTerminal(command.Context())
			defer stop()
			slog.SetDefault(slog.New(slog.DiscardHandler)) // The report says it all.
			command.PrintErrln("Booting a guest under each runtime...")
			if containment {
				return checkContainment(ctx, command.OutOrStdout(), config, command.Flags().Changed("runtimes"))
			}
			proofs, err := doctor.Diagnose(ctx, config)
			if err != nil {
				return err
			}
			return reportProofs(command.OutOrStdout(), proofs)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&containment, "containment", false, "check what root in a sandbox can see, reach and exhaust")
	flags.StringSliceVar(&config.Runtimes, "runtimes", agent.RuntimeNames, "runtimes to try")
	// Not the usual temporary folder, which is often in memory.
	flags.StringVar(&config.ScratchDir, "scratch-dir", "/var/tmp", "where to keep sandboxes and markers meanwhile")
	addRuntimeFlags(flags, &config.RuntimeDir, &config.KVMBootTimeout, &config.Kata)
	return command
}

func reportProofs(to io.Writer, proofs []sandbox.Proof) error {
	var report strings.Builder
	outcome := errors.New("no runtime works on this host")
	for _, proof := range proofs {
		name := fmt.Sprintf("%s (%s)", proof.Name, proof.Isolation)
		if proof.Err != nil {
			fmt.Fprintf(&report, "no   %-26s %s\n", name, strings.ReplaceAll(proof.Err.Error(), "\n", "\n     "))
			if proof.Isolation == driver.MicroVM && proof.Name != kata.Runtime { // Kata names what it lacks.
				report.WriteString("     MicroVMs need a working KVM: bare metal, or a cloud machine with nested virtualisation.\n")
			}
			continue
		}
		outcome = nil
		fmt.Fprintf(&report, "yes  %-26s %s\n", name, strings.Join(proof.Info.Capabilities, ", "))
		if proof.Isolation == driver.Emulated {
			report.WriteString("     For development: slow, not a security boundary, and offered only with --allow-emulation.\n")
		}
	}
	_, err := io.WriteString(to, report.String())
	return errors.Join(outcome, err)
}
