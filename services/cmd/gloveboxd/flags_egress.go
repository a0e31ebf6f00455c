package main

import (
	"github.com/spf13/pflag"

	"github.com/glovebox/glovebox/services/agent"
	"github.com/glovebox/glovebox/services/agent/egress"
)

func addEgressFlags(flags *pflag.FlagSet, config *agent.EgressConfig) {
	addAddressFlags(flags, &config.Addresses)
	flags.StringVar(&config.Resolver, "egress-resolver", "", "address of the DNS server for names that sandboxes may reach, if not the host's own")
	flags.StringVar(&config.CAFile, "egress-ca-file", "", "certificate authorities in PEM that upstreams may use beside the system's")
	flags.IntVar(&config.MaxConnections, "egress-max-connections", egress.DefaultMaxConnections, "most connections out of one sandbox")
	flags.Int64Var(&config.MaxBytesPerSecond, "egress-max-bytes-per-second", egress.DefaultMaxBytesPerSecond, "most bandwidth of one sandbox, in each direction")
}
