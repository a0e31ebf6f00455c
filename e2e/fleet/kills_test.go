package fleet

import (
	"cmp"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// stepsOfALife are every kind of step, in an order in which each shows that the one before did its work.
func (s scene) stepsOfALife() []move {
	var box, snapshot, child, restored *entry
	c := s.aimed
	return []move{
		{name: "create", take: func() (err error) { box, err = c.create(nil, s.victim.pin()); return err }},
		{name: "write", take: func() error { return c.write(box) }},
		{name: "snapshot", take: func() (err error) { snapshot, err = c.snapshot(box); return err }},
		{name: "pause", take: func() error { return c.pause(box) }},
		{name: "resume", take: func() error { return c.resume(box) }},
		{name: "fork", take: func() (err error) { child, err = c.fork(box); return err }},
		{name: "create from a snapshot", take: func() (err error) { restored, err = c.create(snapshot, s.victim.pin()); return err }},
		{name: "delete", take: func() error { return cmp.Or(c.read(child), c.delete(child)) }},
		{name: "delete a snapshot", take: func() error { return cmp.Or(c.read(restored), c.delete(snapshot)) }},
	}
}

// killAtEachStep calls kill at a drawn moment of each step, which must succeed all the same once services are up again.
func (s scene) killAtEachStep(services []*service, kill func()) {
	if s.stepTimes == nil {
		for _, step := range s.stepsOfALife() {
			began := time.Now()
			require.NoError(s, step.take(), step.name)
			s.stepTimes = append(s.stepTimes, time.Since(began))
		}
		s.clearAimed(s.T)
	}
	for i, step := range s.stepsOfALife() {
		moment, outcome := time.Duration(s.random.Float64()*float64(s.stepTimes[i])), make(chan error, 1)
		go func() { outcome <- step.take() }()
		time.Sleep(moment)
		kill()
		up(s.T, services...)
		require.NoError(s, <-outcome, "%s, killed after %s", step.name, moment)
	}
}

// Both replicas die, since either may have the request.
func gatewaysKilled(s scene) {
	s.killAtEachStep(s.gateways, func() { down(s.T, syscall.SIGKILL, s.gateways...) })
}

func schedulersKilled(s scene) {
	s.killAtEachStep(s.schedulers, func() { down(s.T, syscall.SIGKILL, s.schedulers...) })
}

// The programs that the agent has started, such as one that saves a sandbox, either outlive it or die with it.
func agentKilled(s scene) {
	s.killAtEachStep([]*service{s.victim.service}, func() {
		if s.random.IntN(2) == 0 {
			down(s.T, syscall.SIGKILL, s.victim.service)
		} else {
			s.victim.stopUnit(s.T, syscall.SIGKILL)
		}
	})
}

func replicasStayDown(s scene) {
	gateway, scheduler := s.gateways[s.random.IntN(2)], s.schedulers[s.random.IntN(2)]
	down(s.T, syscall.SIGKILL, gateway, scheduler)
	for _, step := range s.stepsOfALife() {
		require.NoError(s, step.take(), step.name)
	}
	up(s.T, gateway, scheduler)
}

func containerReplaced(s scene) {
	e := s.plant(s.victim.pin())
	before := s.victim.sandboxes.child(e.id).processes()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		s.victim.stopUnit(s.T, signal)
		up(s.T, s.victim.service)
		require.NoError(s, s.aimed.write(e))
	}
	require.Contains(s, s.victim.sandboxes.child(e.id).processes(), slices.Min(before), "it is the very same machine")
	require.NotContains(s, contents(s.victim.logFile), "will kill its sandboxes")
}
