package main

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func gatewayCommand() *cobra.Command {
	var listen, databaseURL, redisURL, identityDir string
	var keys keyFlags
	config := gateway.DefaultConfig()
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Serve the public API",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			identity, err := rpc.LoadIdentity(identityDir)
			if err != nil {
				return err
			}
			pool, err := database.Open(ctx, databaseURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			if config.Ops.Keys, err = keys.load(ctx, pool); err != nil {
				return err
			}
			if redisURL != "" {
				if config.Ops.Redis, err = telemetry.NewRedis(redisURL); err != nil {
					return fmt.Errorf("read the Redis URL: %w", err)
				}
				defer config.Ops.Redis.Close()
			}
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			slog.InfoContext(ctx, "serving the API", "address", listener.Addr())
			return gateway.Serve(ctx, listener, pool, identity, config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8080", "host and port of the API, which is plain HTTP")
	flags.StringVar(&databaseURL, "database-url", "", "Postgres URL")
	flags.StringVar(&redisURL, "redis-url", "", "Redis URL, for sharing rate limits with other gateways")
	flags.StringVar(&identityDir, "identity-dir", "", "folder with the gateway's certificate")
	flags.StringVar(&config.Ops.SchedulerAddress, "scheduler", "", "host and port of the scheduler")
	flags.DurationVar(&config.Ops.ExecTimeout, "exec-timeout", config.Ops.ExecTimeout, "timeout of a command that names none")
	flags.IntVar(&config.Ops.ExecOutputBytes, "exec-output-bytes", config.Ops.ExecOutputBytes,
		"how much of each output stream a command's answer holds")
	flags.Var((*rangesFlag)(&config.REST.TrustedProxies), "trusted-proxies", "reverse proxies whose X-Forwarded-For names the client")
	keys.addTo(flags)
	addTemplateFlags(flags, &config)
	addAddressFlags(flags, &config.Ops.Addresses)
	flags.StringVar(&config.REST.PublicURL, "public-url", "", "where browsers reach the API, such as https://example.com")
	flags.Var(&config.REST.Services, "service-url", "where browsers reach sandboxes' ports, such as https://*.example.net")
	flags.DurationVar(&config.Ops.SessionLifetime, "session-lifetime", config.Ops.SessionLifetime, "how long a sign-in lasts")
	flags.DurationVar(&config.Ops.SigningKeyLifetime, "signing-key-lifetime", config.Ops.SigningKeyLifetime, "how long one key signs tokens")
	flags.StringVar(&config.Ops.OIDC.Issuer, "oidc-issuer", "", "URL of the OpenID Connect provider")
	flags.StringVar(&config.Ops.OIDC.ClientID, "oidc-client-id", "", "client id at the provider")
	flags.StringVar(&config.Ops.OIDC.ClientSecret, "oidc-client-secret", "", "client secret at the provider; prefer the variable")
	for _, name := range []string{"database-url", "identity-dir", "scheduler", "object-store"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}
