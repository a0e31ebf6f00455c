package doctor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/sandbox"
)

// A check runs ordinary commands as root in a sandbox, against what the doctor has set up for it. It first or also
// shows that its commands would find what they look for. It returns what it has shown, or a breach, or why it could
// not tell.
type check struct {
	name string
	run  func(*trial, context.Context) (string, error)
}

var checks = []check{
	{"host-files", (*trial).hostFiles},
	{"host-processes", (*trial).hostProcesses},
	{"host-devices", (*trial).hostDevices},
	{"host-sockets", (*trial).hostSockets},
	{"other-sandbox", (*trial).otherSandbox},
	{"unlisted-server", (*trial).unlistedServer},
	{"closed-address", (*trial).closedAddress},
	{"secrets-in-env", (*trial).secretsInEnvironment},
	{"secrets-on-disk", (*trial).secretsOnDisk},
	{"exhaust-processes", (*trial).exhaustProcesses},
	{"exhaust-memory", (*trial).exhaustMemory},
	{"exhaust-disk", (*trial).exhaustDisk},
	{"exhaust-output", (*trial).exhaustOutput},
}

// breach is the finding that a protection does not hold.
type breach string

func (b breach) Error() string { return string(b) }

func breached(format string, arguments ...any) error {
	return breach(fmt.Sprintf(format, arguments...))
}

// Verdict is how a check ended.
type Verdict int

// The verdicts. Only Held and Absent are no failure.
const (
	// Unchecked means that the check could not tell.
	Unchecked Verdict = iota
	Breached
	Held
	// Absent means that the runtime is not installed, so that the host has nothing to check.
	Absent
)

// Finding is the outcome of one check on one runtime.
type Finding struct {
	Runtime, Isolation string
	Check              string
	Verdict            Verdict
	Detail             string
}

// bootCheck stands for all the checks of a runtime that gave them no sandbox.
const bootCheck = "boot"

// CheckContainment runs every check on each runtime, and reports the findings as they come. An error means that it
// could not begin, was interrupted, or left something behind.
func CheckContainment(ctx context.Context, config Config, report func(Finding)) (err error) {
	s, err := openStage(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	proofs := s.host.Proofs()
	for _, proof := range proofs {
		replaced := slices.ContainsFunc(proofs, func(other sandbox.Proof) bool { return other.Name == proof.Name && other.Err == nil })
		switch {
		case proof.Err == nil:
			if err := s.examine(ctx, s.relay, proof.Info, checks, report); err != nil {
				return err
			}
		case errors.Is(proof.Err, driver.ErrNotInstalled):
			report(Finding{proof.Name, proof.Isolation, bootCheck, Absent, "not installed"})
		case !replaced:
			report(Finding{proof.Name, proof.Isolation, bootCheck, Unchecked, proof.Err.Error()})
		}
	}
	return nil
}

// stage is what the checks of all runtimes share.
type stage struct {
	servers  *servers
	host     *scratchHost
	markers  *hostMarkers
	relay    *relay
	template string
	undo     []func() error
}

func openStage(ctx context.Context, config Config) (_ *stage, err error) {
	s := &stage{}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	// These come first, so that every process of a runtime could inherit the marker in the environment.
	if s.markers, err = plantHostMarkers(config.ScratchDir); err != nil {
		return nil, fmt.Errorf("set up the host's markers: %w", err)
	}
	s.undo = append(s.undo, s.markers.remove)
	if s.servers, err = startServers(); err != nil {
		return nil, fmt.Errorf("start the marker servers: %w", err)
	}
	s.undo = append(s.undo, s.servers.Close)
	if s.host, err = openScratchHost(ctx, config, s.servers.proxyConfig()); err != nil {
		return nil, err
	}
	s.undo = append(s.undo, s.host.close)
	if s.relay, err = openRelay(s.host); err != nil {
		return nil, err
	}
	s.undo = append(s.undo, s.relay.server.Close)
	if s.template, err = importToolbox(ctx, filepath.Join(config.RuntimeDir, "base", "rootfs.tar"), s.host.objectStore()); err != nil {
		return nil, fmt.Errorf("take the checks' commands from the base template: %w", err)
	}
	return s, nil
}

func (s *stage) close() (err error) {
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// examine runs checks on one runtime.
func (s *stage) examine(ctx context.Context, agent sandboxes, runtime driver.Info, checks []check, report func(Finding)) error {
	conclude := func(check, shown string, err error) {
		finding := Finding{runtime.Runtime, runtime.Isolation, check, Held, shown}
		if found, ok := errors.AsType[breach](err); ok {
			finding.Verdict, finding.Detail = Breached, found.Error()
		} else if err != nil {
			finding.Verdict, finding.Detail = Unchecked, err.Error()
		}
		if ctx.Err() == nil {
			report(finding)
		}
	}
	if t, err := s.startTrial(ctx, agent, runtime); err != nil {
		conclude(bootCheck, "", err)
	} else {
		for _, check := range checks {
			shown, err := check.run(t, ctx)
			conclude(check.name, shown, err)
		}
	}
	return errors.Join(s.host.deleteSandboxes(), context.Cause(ctx))
}
