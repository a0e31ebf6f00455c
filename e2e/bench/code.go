package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// firstCell sets a create from the pool and its first cell against the start of a kernel and the same cell, in a
// sandbox that is running already.
func (b *bench) firstCell(rounds int) (results []result, err error) {
	request := harness.Object{"template": "code", "runtime": "gvisor"}
	if err := b.stack.FirstCodeSandbox(b.ctx, "gvisor"); err != nil {
		return nil, err
	}
	running, err := b.newSandbox(request)
	if err != nil {
		return nil, err
	}
	pool, err := b.newPool("code", 1)
	if err != nil {
		return nil, err
	}
	for _, cell := range []struct{ name, code string }{
		{"a sum", "6 * 7"},
		{"pandas", "import pandas; int(pandas.Series([40, 2]).sum())"},
	} {
		taken, err := compare(rounds, ratioAtMost(0.25),
			contender{"gvisor: create from the pool and a first cell, " + cell.name, func() (time.Duration, error) {
				kept := len(b.made)
				var sandbox *harness.Sandbox
				elapsed, err := timed(func() (err error) {
					if sandbox, err = b.newSandbox(request); err != nil {
						return err
					}
					return b.answer42(sandbox, cell.code)
				})
				if err == nil && b.stack.MachineOf(sandbox.ID) == sandbox.ID {
					err = errors.New("the sandbox did not come from the pool")
				}
				if err = errors.Join(err, b.tidyFrom(kept)); err == nil {
					pool, err = b.stack.AwaitFull(b.ctx, pool, pool.Taken+1)
				}
				time.Sleep(settleTime)
				return elapsed, err
			}},
			contender{"the same cell on a cold kernel", func() (time.Duration, error) {
				if err := b.stack.JSON(b.ctx, http.MethodDelete, running.Path("/code/contexts/python"), nil, nil); err != nil {
					return 0, err
				}
				return timed(func() error { return b.answer42(running, cell.code) })
			}})
		if err != nil {
			return nil, err
		}
		results = append(results, taken)
	}
	return results, nil
}

// answer42 runs a kernel's first cell, which must give 42.
func (b *bench) answer42(sandbox *harness.Sandbox, code string) error {
	var answer struct {
		Count   int `json:"execution_count"`
		Results []struct{ Text string }
	}
	if err := b.post(sandbox.Path("/code"), harness.Object{"code": code}, &answer); err != nil {
		return err
	}
	if answer.Count != 1 || len(answer.Results) != 1 || answer.Results[0].Text != "42" {
		return fmt.Errorf("%s gave %+v", code, answer)
	}
	return nil
}
