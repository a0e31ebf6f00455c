package main

import (
	"errors"

	"github.com/jackc/pgx/v5"
)

func (b *bench) exec(rounds int) (_ []result, err error) {
	bare, err := b.bareRunsc()
	if err != nil {
		return nil, err
	}
	if err := bare.startIdle(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bare.stopIdle()) }()
	sandbox, err := b.newSandbox(onGvisor)
	if err != nil {
		return nil, err
	}
	taken, err := compare(rounds, ratioAtMost(1),
		timing("gvisor: exec", func() error { return b.succeed(sandbox, trueCommand) }), timing("bare runsc exec", bare.execTrue))
	return []result{taken}, err
}

func (b *bench) execDirect(rounds int) (_ []result, err error) {
	sandbox, err := b.newSandbox(onGvisor)
	if err != nil {
		return nil, err
	}
	address, err := b.stack.DatabaseURL()
	if err != nil {
		return nil, err
	}
	database, err := pgx.Connect(b.ctx, address)
	if err != nil {
		return nil, err
	}
	defer database.Close(b.ctx)
	if _, err := database.Exec(b.ctx, "CREATE TABLE bench_commits (at timestamptz)"); err != nil {
		return nil, err
	}
	guest := b.directGuest(sandbox)
	defer guest.client.CloseIdleConnections()
	taken, err := compare(rounds, atMostMore(3),
		timing("gvisor: exec", func() error { return b.succeed(sandbox, trueCommand) }),
		timing("the guest daemon directly, and one commit", func() error {
			if err := guest.runTrue(); err != nil {
				return err
			}
			_, err := database.Exec(b.ctx, "INSERT INTO bench_commits VALUES (now())")
			return err
		}))
	return []result{taken}, err
}
