package main

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func gatewayCommand() *cobra.Command {
	var listen, redisURL string
	var source installationFlags
	config := gateway.DefaultConfig()
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Serve the public API",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			opened, err := source.open(ctx)
			if err != nil {
				return err
			}
			defer opened.pool.Close()
			config.Ops.Keys = opened.keys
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
			return gateway.Serve(ctx, listener, opened.pool, opened.authority.Identity(rpc.Peer{Role: rpc.Gateway}, rpc.CertificateLifetime), config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8080", "host and port of the API")
	flags.StringSliceVar(&config.TLS.CertificateFiles, "tls-cert-file", nil, "certificate chain in PEM, for serving HTTPS; it is read again when it changes")
	flags.StringSliceVar(&config.TLS.KeyFiles, "tls-key-file", nil, "key in PEM, one for each --tls-cert-file")
	flags.DurationVar(&config.ShutdownDelay, "shutdown-delay", 0, "how long to go on serving after SIGTERM, with /readyz failing")
	flags.DurationVar(&config.ShutdownGrace, "shutdown-grace", config.ShutdownGrace, "how long requests then have to end")
	flags.StringVar(&redisURL, "redis-url", "", "Redis URL, for sharing rate limits with other gateways")
	addSchedulerFlag(flags, &config.Ops.Schedulers)
	flags.DurationVar(&config.Ops.ExecTimeout, "exec-timeout", config.Ops.ExecTimeout, "timeout of a command that names none")
	flags.IntVar(&config.Ops.ExecOutputBytes, "exec-output-bytes", config.Ops.ExecOutputBytes,
		"how much of each output stream a command's answer holds")
	flags.Var((*rangesFlag)(&config.REST.TrustedProxies), "trusted-proxies", "reverse proxies whose X-Forwarded-For names the client")
	capacity := &config.Ops.Capacity
	flags.IntVar(&capacity.Connections, "max-connections", capacity.Connections, "clients' connections that are open at once")
	flags.IntVar(&capacity.TenantRequests, "max-tenant-requests", capacity.TenantRequests, "requests and streams that one tenant has open at once")
	flags.IntVar(&capacity.TenantPolls, "max-tenant-polls", capacity.TenantPolls, "how often in a second one tenant's streams and waits may poll Postgres")
	flags.IntVar(&capacity.StrangerRate, "stranger-rate", capacity.StrangerRate,
		"unknown credentials of one source that are checked in a second without waiting for a turn")
	source.addTo(command)
	addTemplateFlags(command, &config)
	addAddressFlags(flags, &config.Ops.Addresses)
	flags.StringVar(&config.REST.PublicURL, "public-url", "", "where browsers reach the API, such as https://example.com")
	flags.Var(&config.REST.Services, "service-url", "where browsers reach sandboxes' ports, such as https://*.example.net")
	flags.DurationVar(&config.Ops.SessionLifetime, "session-lifetime", config.Ops.SessionLifetime, "how long a sign-in lasts")
	flags.DurationVar(&config.Ops.SigningKeyLifetime, "signing-key-lifetime", config.Ops.SigningKeyLifetime, "how long one key signs tokens")
	flags.StringVar(&config.Ops.OIDC.Issuer, "oidc-issuer", "", "URL of the OpenID Connect provider")
	flags.StringVar(&config.Ops.OIDC.ClientID, "oidc-client-id", "", "client id at the provider")
	flags.StringVar(&config.Ops.OIDC.ClientSecret, "oidc-client-secret", "", "client secret at the provider; prefer the variable")
	for _, name := range []string{"scheduler", "object-store"} {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
	return command
}
