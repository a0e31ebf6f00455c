package main

import (
	"errors"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

func (b *bench) create(rounds int) (_ []result, err error) {
	bare, err := newBareRunsc(b.stack.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bare.close()) }()

	taken, err := compare(rounds, 2,
		contender{"gvisor: create and first exec", func() (time.Duration, error) {
			return b.timeFirstCommand(harness.Object{"runtime": "gvisor"})
		}},
		contender{"bare runsc run", func() (time.Duration, error) {
			defer time.Sleep(settleTime)
			return timed(bare.runTrue)
		}},
	)
	return []result{taken}, err
}

func (b *bench) exec(rounds int) (_ []result, err error) {
	bare, err := newBareRunsc(b.stack.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bare.close()) }()
	if err := bare.startIdle(); err != nil {
		return nil, err
	}
	sandbox, err := b.newSandbox(harness.Object{"runtime": "gvisor"})
	if err != nil {
		return nil, err
	}

	taken, err := compare(rounds, 0,
		contender{"gvisor: exec", func() (time.Duration, error) { return timed(func() error { return b.runTrue(sandbox) }) }},
		contender{"bare runsc exec", func() (time.Duration, error) { return timed(bare.execTrue) }},
	)
	return []result{taken}, err
}
