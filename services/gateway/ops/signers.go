package ops

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	signerPlace = "tickets.secret"
	// signersLifetime is how long the tickets of ended sandboxes are still tried.
	signersLifetime = 5 * time.Minute
	// commitMargin covers a ticket that was committed after a later one.
	commitMargin = time.Minute
)

// signers are the tickets that sign, of all live sandboxes. A signature names no ticket, so each has to be tried.
type signers struct {
	known atomic.Pointer[[]Ticket]

	// turn guards the rest, and lets a flood of bad signatures have one query at a time.
	turn             chan struct{}
	hashes           map[string]bool
	newest, loadedAt time.Time
}

var errBadSignature = problem.New(problem.Unauthenticated, "invalid signature")

// FindSigner returns the ticket of the given purpose whose secret made a signature. An empty sandboxID tries every
// sandbox. The ticket has yet to be authenticated.
func (s *Service) FindSigner(ctx context.Context, purpose, sandboxID string, signed func(secret string) bool) (found Ticket, err error) {
	search := func(known *[]Ticket) bool {
		for _, ticket := range valueOf(known) {
			if ticket.Purpose == purpose && (sandboxID == "" || ticket.Object == sandboxID) && signed(ticket.Secret) {
				found = ticket
				return true
			}
		}
		return false
	}
	err = s.strangers.signatures.pass(ctx, func() error {
		tried := s.signers.known.Load()
		if search(tried) {
			return nil
		}
		err := s.readSigners(ctx)
		if known := s.signers.known.Load(); known != tried && search(known) {
			return nil
		}
		return cmp.Or[error](databaseError(ctx, err), errBadSignature)
	})
	return found, err
}

func (s *Service) readSigners(ctx context.Context) error {
	c := &s.signers
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	afresh, since := time.Since(c.loadedAt) > signersLifetime, c.newest.Add(-commitMargin)
	if afresh {
		since = time.Time{}
	}
	rows, err := s.queries.ListSigningTickets(ctx, since)
	if err != nil {
		return err
	}
	var known []Ticket
	if afresh {
		c.hashes, c.loadedAt = map[string]bool{}, time.Now()
	} else {
		known = *c.known.Load()
	}
	before := len(known)
	for _, row := range rows {
		if row.IssuedAt.After(c.newest) {
			c.newest = row.IssuedAt
		}
		if c.hashes[string(row.Hash)] {
			continue
		}
		c.hashes[string(row.Hash)] = true
		if secret, err := s.config.Keys.Open(row.Secret, signerPlace, row.Purpose, row.SandboxID); err != nil {
			slog.ErrorContext(ctx, "a ticket cannot be read", "sandbox", row.SandboxID, "error", err)
		} else {
			known = append(known, Ticket{Purpose: row.Purpose, Object: row.SandboxID, Secret: string(secret)})
		}
	}
	if afresh || len(known) > before {
		c.known.Store(&known)
	}
	return nil
}
