package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// settleTime follows a sample whose work goes on in the background, so that the next sample is not charged for it.
const settleTime = 200 * time.Millisecond

type bench struct {
	ctx   context.Context
	stack *harness.Stack
	// bare is made at its first use.
	bare *bareRunsc
	// pool is the only one that the stack has, if any.
	pool *harness.Pool

	mutex sync.Mutex
	// made has the routes of what the current measure has made.
	made          []string
	qemuIsolation string
}

// trueCommand runs the same program as the bare baselines do.
var trueCommand = harness.Object{"argv": []string{"true"}}

func (b *bench) post(path string, body harness.Object, answer any) error {
	return b.stack.JSON(b.ctx, http.MethodPost, path, body, answer)
}

func (b *bench) newSandbox(request harness.Object) (*harness.Sandbox, error) {
	var sandbox harness.Sandbox
	if err := b.post("/v1/sandboxes", request, &sandbox); err != nil {
		return nil, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.made = append(b.made, sandbox.Path(""))
	if sandbox.Runtime == "qemu" {
		b.qemuIsolation = sandbox.Isolation
	}
	return &sandbox, nil
}

func (b *bench) newSnapshot(sandbox *harness.Sandbox) (harness.Snapshot, error) {
	var snapshot harness.Snapshot
	err := b.post(sandbox.Path("/snapshots"), harness.Object{}, &snapshot)
	if err == nil {
		b.made = append(b.made, "/v1/snapshots/"+snapshot.ID)
	}
	return snapshot, err
}

// succeed runs a command that must exit with 0.
func (b *bench) succeed(sandbox *harness.Sandbox, request harness.Object) error {
	var result harness.ExecResult
	if err := b.post(sandbox.Path("/exec"), request, &result); err != nil {
		return err
	}
	if result.ExitCode != 0 || result.TimedOut || result.RolledBack {
		return fmt.Errorf("%v failed: %+v", request, result)
	}
	return nil
}

// firstCommand makes a sandbox and runs a command in it.
func (b *bench) firstCommand(request, command harness.Object) error {
	sandbox, err := b.newSandbox(request)
	if err != nil {
		return err
	}
	if err := b.succeed(sandbox, command); err != nil {
		return err
	}
	if pooled := b.stack.MachineOf(sandbox.ID) != sandbox.ID; pooled != (b.pool != nil) {
		return fmt.Errorf("whether the sandbox came from a pool is %t, against the measure's intent", pooled)
	}
	return nil
}

// timeFirstCommand times a create and a first command, and then deletes the sandbox.
func (b *bench) timeFirstCommand(request, command harness.Object) (time.Duration, error) {
	kept := len(b.made)
	elapsed, err := timed(func() error { return b.firstCommand(request, command) })
	err = errors.Join(err, b.tidyFrom(kept))
	time.Sleep(settleTime)
	return elapsed, err
}

func (b *bench) tidy() error { return b.tidyFrom(0) }

// tidyFrom deletes all but the first kept things that the measure has made.
func (b *bench) tidyFrom(kept int) (problems error) {
	for _, path := range slices.Backward(b.made[kept:]) {
		problems = errors.Join(problems, b.stack.JSON(context.WithoutCancel(b.ctx), http.MethodDelete, path, nil, nil))
	}
	b.made = b.made[:kept]
	return problems
}

func waitFor(what string, done func() bool) error {
	for deadline := time.Now().Add(harness.Patience); !done(); time.Sleep(settleTime) {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited in vain for %s", what)
		}
	}
	return nil
}
