package main

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/telemetry"
	"github.com/glovebox/glovebox/services/scheduler"
)

func schedulerCommand() *cobra.Command {
	var listen, redisURL string
	var lifetime time.Duration
	var source installationFlags
	config := scheduler.DefaultConfig()
	command := &cobra.Command{
		Use:   "scheduler",
		Short: "Place sandboxes on hosts and carry out every change of their state",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if lifetime < 5*time.Second {
				return fmt.Errorf("--certificate-lifetime is %s, but must be at least 5s", lifetime)
			}
			heartbeats, err := telemetry.NewRedis(redisURL)
			if err != nil {
				return fmt.Errorf("read the Redis URL: %w", err)
			}
			defer heartbeats.Close()
			opened, err := source.open(ctx)
			if err != nil {
				return err
			}
			defer opened.pool.Close()
			config.Keys = opened.keys
			config.Registrar = &membership.Registrar{
				Pool: opened.pool, Redis: heartbeats, RedisURL: redisURL, Authority: opened.authority, Lifetime: lifetime,
			}
			service, err := scheduler.New(config, opened.authority.Identity(rpc.Peer{Role: rpc.Scheduler}, lifetime), opened.pool, heartbeats)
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
	flags.StringVar(&redisURL, "redis-url", "", "Redis URL, for the hosts' heartbeats")
	flags.DurationVar(&lifetime, "certificate-lifetime", rpc.CertificateLifetime, "how long a host may be off before it needs a new join token")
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
	flags.DurationVar(&config.HostLostAfter, "host-lost-after", config.HostLostAfter,
		"how long probes of a host must fail before it is lost; 0 leaves that to an admin")
	flags.DurationVar(&config.Patience, "host-patience", config.Patience,
		"how long a request waits for a host that does not answer")
	flags.DurationVar(&config.CapacityWait, "capacity-wait", config.CapacityWait, "how long a request waits for room")
	flags.StringVar(&config.Upload, "upload", config.Upload, "when paused sandboxes and snapshots go to the object store: always, which is the default with S3, or for a drain")
	flags.DurationVar(&config.VolumeIdle, "volume-idle", config.VolumeIdle, "how long a volume is unused before it is saved to the object store")
	flags.DurationVar(&config.VolumeSaveInterval, "volume-save-interval", config.VolumeSaveInterval,
		"how often a volume that stays in use is saved; 0 for never")
	flags.IntVar(&config.AuditRetentionDays, "audit-retention-days", config.AuditRetentionDays,
		"how long audit events are kept, unless an admin sets otherwise for a tenant")
	source.addTo(command)
	addAddressFlags(flags, &config.Addresses)
	addObjectStoreFlags(command, func(store objectstore.Config) (err error) {
		if store.S3() && !flags.Changed("upload") {
			config.Upload = scheduler.UploadAlways
		}
		config.Objects, err = store.Open()
		return err
	})
	cobra.CheckErr(command.MarkFlagRequired("redis-url"))
	return command
}
