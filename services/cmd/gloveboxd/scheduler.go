package main

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/scheduler"
)

func schedulerCommand() *cobra.Command {
	var listen, databaseURL, redisURL, identityDir string
	var keys keyFlags
	config := scheduler.DefaultConfig()
	command := &cobra.Command{
		Use:   "scheduler",
		Short: "Place sandboxes on hosts and carry out every change of their state",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			identity, err := rpc.LoadIdentity(identityDir)
			if err != nil {
				return err
			}
			heartbeats, err := telemetry.NewRedis(redisURL)
			if err != nil {
				return fmt.Errorf("read the Redis URL: %w", err)
			}
			defer heartbeats.Close()
			pool, err := database.Open(ctx, databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			if config.Keys, err = keys.load(ctx, pool); err != nil {
				return err
			}
			service, err := scheduler.New(config, identity, pool, heartbeats)
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			slog.Info("listening", "address", listener.Addr())
			return service.Serve(ctx, listener)
		},
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:7071", "address at which gateways and agents call")
	flags.StringVar(&databaseURL, "database-url", "", "Postgres URL")
	flags.StringVar(&redisURL, "redis-url", "", "Redis URL, for the hosts' heartbeats")
	flags.StringVar(&identityDir, "identity-dir", "", "folder with the scheduler's certificate")
	flags.StringSliceVar(&config.Runtimes, "runtime-order", config.Runtimes, "runtimes for requests that name none, best first")
	flags.StringVar(&config.Template, "default-template", config.Template, "template of a sandbox that names none")
	flags.Uint32Var(&config.VCPUs, "default-vcpus", config.VCPUs, "vCPUs of a sandbox that names no size")
	flags.Uint32Var(&config.MemoryMiB, "default-memory-mib", config.MemoryMiB, "memory of a sandbox that names no size")
	flags.Uint32Var(&config.DiskMiB, "default-disk-mib", config.DiskMiB, "disk of a sandbox that names no size")
	flags.DurationVar(&config.Timeout, "default-timeout", config.Timeout, "lifetime of a sandbox that names none")
	flags.DurationVar(&config.MaxTimeout, "max-timeout", config.MaxTimeout, "longest that a sandbox may run without a pause")
	flags.Int64Var(&config.MinFreeMemoryMiB, "min-free-memory-mib", config.MinFreeMemoryMiB,
		"a host with less memory available takes no more sandboxes")
	flags.Int64Var(&config.MinFreeDiskMiB, "min-free-disk-mib", config.MinFreeDiskMiB,
		"a host with less disk free takes no more sandboxes")
	flags.DurationVar(&config.HostGrace, "host-grace", config.HostGrace,
		"how long probes of a host must fail before its sandboxes are unreachable")
	flags.IntVar(&config.AuditRetentionDays, "audit-retention-days", config.AuditRetentionDays,
		"how long audit events are kept, unless an admin sets otherwise for a tenant")
	keys.addTo(flags)
	addAddressFlags(flags, &config.Addresses)
	for _, name := range []string{"database-url", "redis-url", "identity-dir"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}
