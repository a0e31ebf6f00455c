package code

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// An interrupt is repeated, since a kernel ignores one that comes just before the cell, and code may catch one.
const (
	interruptPause = time.Second
	maxInterrupts  = 5
)

func notRun(format string, args ...any) *guestv1.CellError {
	return &guestv1.CellError{Name: "NotRun", Value: cut(fmt.Sprintf(format, args...))}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// run takes a queued cell to its outcome.
func (c *codeContext) run(queued *cell, request *guestv1.RunCellRequest) *guestv1.CellOutcome {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	timeout := time.Duration(min(request.GetTimeoutMs(), math.MaxInt32)) * time.Millisecond
	select {
	case <-queued.turn:
	case <-queued.stop:
	case <-c.service.processes.After(ctx, timeout):
		return &guestv1.CellOutcome{TimedOut: true, Error: notRun("the cells before it did not end within its timeout")}
	}
	outcome := new(guestv1.CellOutcome)
	var k *kernel
	var env map[string]string
	var err error
	if !isClosed(queued.stop) {
		k, env, err = c.prepare(outcome)
	}
	switch {
	case isClosed(queued.stop):
		outcome.Interrupted, outcome.Error = true, notRun("it was interrupted before it began")
	case err != nil:
		outcome.Error = notRun("%s", err)
	default:
		records := k.brief(env, c.service.identity(), request)
		queued.begin(k.cells)
		k.attach(queued)
		defer k.attach(nil)
		go func() { _ = k.helper.Write(ctx, records) }() // It fails only as the kernel ends.
		c.supervise(ctx, k, queued.stop, timeout, outcome)
	}
	return outcome
}

// prepare returns a kernel that can take up the sandbox's variables, and those.
func (c *codeContext) prepare(outcome *guestv1.CellOutcome) (k *kernel, env map[string]string, err error) {
	if env, err = c.service.processes.Environment(); err != nil {
		return nil, nil, err
	}
	if k = c.currentKernel(); k != nil && k.outdated(env) {
		k.kill("the sandbox's variables have changed")
	}
	hadState := k != nil && k.cells > 0
	k, lost, err := c.ready(false)
	outcome.Restarted = lost && hadState
	return k, env, err
}

// supervise waits for the end of the cell that a kernel has been given, and brings it about if it must.
func (c *codeContext) supervise(ctx context.Context, k *kernel, stop <-chan struct{}, timeout time.Duration, outcome *guestv1.CellOutcome) {
	processes := c.service.processes
	began, oomBefore := processes.Now(), k.helper.OOMKilled()
	defer func() {
		outcome.DurationMs = uint64((processes.Now() - began).Milliseconds())
		outcome.OomKilled = k.diedForMemory() || !oomBefore && k.helper.OOMKilled()
	}()
	due := processes.After(ctx, timeout)
	for interrupts := 0; ; interrupts++ {
		select {
		case <-k.settled:
			return
		case <-k.helper.Ended():
			k.kill("")
			c.forget(k)
			outcome.Interrupted = outcome.Interrupted || k.wasKilled() && !outcome.TimedOut
			outcome.Error = &guestv1.CellError{
				Name:  "KernelDied",
				Value: "the kernel has ended: " + k.causeOfDeath() + "; its variables are lost, files are kept, and the next cell gets a new one",
			}
			return
		case <-stop:
			outcome.Interrupted = true
		case <-due:
			outcome.TimedOut = !outcome.Interrupted
		}
		if interrupts == maxInterrupts {
			k.kill(fmt.Sprintf("it was killed, since the cell went on for %d s after an interrupt", maxInterrupts))
		}
		k.helper.Interrupt()
		record := appendRecord(nil, "interrupt", strconv.Itoa(int(k.cells)))
		go func() { _ = k.helper.Write(ctx, record) }() // A pipe takes so little whole or not at all.
		stop, due = nil, processes.After(ctx, interruptPause)
	}
}
