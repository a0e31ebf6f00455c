// Package doctor lets an operator try a host: which runtimes boot there, and whether they contain a sandbox.
//
// It runs an agent's own manager, drivers, links and egress proxy, in a folder and a cgroup of its own. So it needs no
// installation, and shares nothing with an agent that serves the same host.
package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/egress"
	"github.com/glovebox/glovebox/services/agent/sandbox"
)

// Config says where the runtimes are, as an agent's does.
type Config struct {
	Runtimes       []string
	RuntimeDir     string
	KVMBootTimeout time.Duration
	Kata           kata.Config
	// ScratchDir gets a folder for as long as the doctor runs.
	ScratchDir string
}

// Diagnose boots the runtimes, and tells how each fared.
func Diagnose(ctx context.Context, config Config) ([]sandbox.Proof, error) {
	host, err := openScratchHost(ctx, config, egress.Config{})
	if err != nil {
		return nil, err
	}
	return host.Proofs(), errors.Join(host.close(), ctx.Err())
}
