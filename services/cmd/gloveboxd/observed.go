package main

import (
	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// observed gives a service its logs, traces and metrics.
func observed(service *cobra.Command) *cobra.Command {
	var config telemetry.Config
	flags := service.Flags()
	flags.StringVar(&config.MetricsListen, "metrics-listen", "", "host and port at which Prometheus can read /metrics, with no key")
	flags.StringVar(&config.LogFormat, "log-format", "text", "text or json")
	flags.StringVar(&config.LogLevel, "log-level", "info", "debug, info, warn or error")
	run := service.RunE
	service.RunE = func(command *cobra.Command, args []string) error {
		stop, err := telemetry.Start(command.Context(), command.Name(), config)
		if err != nil {
			return err
		}
		defer stop()
		return run(command, args)
	}
	return service
}
