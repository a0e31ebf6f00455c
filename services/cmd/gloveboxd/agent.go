package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
)

func agentCommand() *cobra.Command {
	var config agent.Config
	command := &cobra.Command{
		Use:   "agent",
		Short: "Run this host's sandboxes",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case os.Geteuid() != 0:
				return errors.New("the agent makes namespaces and cgroups, so it must run as root")
			case config.CPUOvercommit <= 0 || config.MemoryOvercommit <= 0 || config.MaxProcesses < 16:
				return errors.New("--cpu-overcommit and --memory-overcommit must be above 0, and --max-processes at least 16")
			}
			return agent.Run(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:7402", "address for gateways and schedulers")
	flags.StringVar(&config.Advertise, "advertise", "", "address at which they reach --listen, if that differs")
	flags.StringVar(&config.IdentityDir, "identity-dir", "", "folder for this host's key and certificate (default: identity in --data-dir)")
	addSchedulerFlag(flags, &config.Schedulers)
	flags.StringVar(&config.JoinToken, "join-token", "", "token for the first start, and one after the certificate has expired; prefer the variable")
	flags.StringVar(&config.JoinTokenFile, "join-token-file", "", "file with that token")
	flags.StringVar(&config.DatabaseURL, "database-url", "", "Postgres URL with no user, if it is not at the schedulers' address for it")
	flags.StringVar(&config.RedisURL, "redis-url", "", "the same for Redis; a user in it stands in for the host's own")
	flags.StringVar(&config.DataDir, "data-dir", "", "folder for sandboxes and snapshots, on a filesystem with reflinks")
	flags.StringVar(&config.ObjectStore, "object-store", "", "the object store, only if it is a folder")
	flags.Int64Var(&config.CacheMiB, "cache-mib", 0, "the most that copies of what is safe in the object store may take (default: a quarter of the disk)")
	flags.StringToStringVar(&config.Labels, "labels", nil, "marks of this host that a sandbox may ask for, as name=value,name=value")
	addRuntimeFlags(flags, &config.RuntimeDir, &config.KVMBootTimeout, &config.Kata)
	addEgressFlags(flags, &config.Egress)
	flags.StringVar(&config.CgroupParent, "cgroup-parent", "", "cgroup that holds the sandboxes; a relative path is below the agent's own")
	flags.StringSliceVar(&config.Runtimes, "runtimes", agent.RuntimeNames, "runtimes to offer, of those that work here")
	flags.BoolVar(&config.AllowEmulation, "allow-emulation", false, "offer qemu without KVM, which is not a security boundary")
	flags.Float64Var(&config.CPUOvercommit, "cpu-overcommit", 16, "vCPUs that may be reserved for each CPU")
	flags.Float64Var(&config.MemoryOvercommit, "memory-overcommit", 2, "memory that may be reserved, as a multiple of the host's")
	flags.IntVar(&config.MaxProcesses, "max-processes", 4096, "most processes and threads in a sandbox, which also gets at most one for each MiB")
	flags.Int64Var(&config.DiskReserveMiB, "disk-reserve-mib", 1024, "free space that snapshots may not use, kept for the writes of running sandboxes")
	flags.BoolVar(&config.PauseOnExit, "pause-on-exit", false, "pause the sandboxes when asked to stop, instead of leaving them running")
	flags.BoolVar(&config.PauseOnShutdown, "pause-on-shutdown", false, "the same, but only if systemd is shutting the host down")
	for _, name := range []string{"scheduler", "data-dir"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}

// addRuntimeFlags adds the flags that the agent and doctor share.
func addRuntimeFlags(flags *pflag.FlagSet, runtimeDir *string, kvmBootTimeout *time.Duration, kataConfig *kata.Config) {
	flags.StringVar(runtimeDir, "runtime-dir", programDir(), "folder with runsc, the guest daemon and the guest kernel")
	flags.DurationVar(kvmBootTimeout, "kvm-boot-timeout", agent.DefaultKVMBootTimeout, "how long a microVM may take to prove that KVM works")
	flags.StringVar(&kataConfig.Dir, "kata-dir", kata.DefaultDir, "folder into which Kata's release archive was unpacked")
	flags.StringVar(&kataConfig.Shim, "kata-shim", "", "Kata's shim, if not the one in --kata-dir")
	flags.StringVar(&kataConfig.Configuration, "kata-config", "", "Kata's configuration, if not the one for QEMU in --kata-dir")
	flags.StringVar(&kataConfig.Containerd, "containerd", kata.DefaultContainerd, "socket of the containerd that runs Kata")
}

func addSchedulerFlag(flags *pflag.FlagSet, schedulers *[]string) {
	flags.StringSliceVar(schedulers, "scheduler", nil, "the schedulers, each a host and port; a name may stand for several")
}

func programDir() string {
	program, _ := os.Executable()
	return filepath.Dir(program)
}
