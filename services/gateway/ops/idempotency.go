package ops

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	purgeInterval      = 10 * time.Minute
	bookkeepingTimeout = 10 * time.Second
)

// errUnknownOutcome marks a failure after which the work may or may not have been done.
var errUnknownOutcome = errors.New("unknown outcome")

// spentSeed is a failure that the scheduler would give again to every try with the seed.
type spentSeed struct{ error }

func (s spentSeed) Unwrap() error { return s.error }

// Seed fixes the ids of what a request makes. The scheduler and the guest do the work of one id once, so requests
// with the same seed share their work and need no lock.
type Seed struct {
	value string
	// shared means that another request may come with the same seed.
	shared bool
	// firstSent is when the first of them came, unless this is the first.
	firstSent time.Time
}

// NewSeed returns the seed of a request that will not be repeated.
func NewSeed() Seed { return Seed{value: rand.Text()} }

func (s Seed) id(n int) string { return ids.Derive(s.value, n) }

// markRepeat returns how many ms ago the seed's first try was sent, or zero if this is the first. By that a guest tells
// whether it may have forgotten the try. It is an age, since their clocks differ.
func (l *link) markRepeat(seed Seed) uint64 {
	if seed.firstSent.IsZero() {
		return 0
	}
	l.header.Set(guestlink.RepeatHeader, "true")
	return uint64(max(1, time.Since(seed.firstSent).Milliseconds()))
}

// explainForgotten translates a guest's refusal to run what it may have run before. If the guest said "interrupted"
// itself, that would pass for a broken connection, and be tried again.
func explainForgotten(err error) error {
	if problem.Is(err, problem.ProcessNotFound) {
		return problem.New(problem.Interrupted, "%s", err)
	}
	return err
}

// Answer is what a request was answered with.
type Answer struct {
	Status int
	Body   []byte
}

// Try is one of the tries of a request with an idempotency key.
type Try struct {
	Seed Seed
	// Answer is set if an earlier try succeeded.
	Answer *Answer

	queries       *db.Queries
	tenantID, key string
}

// BeginTry ties key to the request that has the given hash, unless it is tied to another.
func (s *Service) BeginTry(ctx context.Context, who auth.Principal, key string, requestHash []byte) (*Try, error) {
	fresh := NewSeed().value
	asked := time.Now() // A slow query must make the first try seem older, never younger.
	row, err := s.queries.BeginTry(ctx, db.BeginTryParams{TenantID: who.TenantID, Key: key, RequestHash: requestHash, Seed: fresh})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, problem.New(problem.IdempotencyMismatch,
			"the Idempotency-Key %q was used for a different request; use a new key for each new request", key)
	}
	if err != nil {
		return nil, databaseError(ctx, err)
	}
	try := &Try{Seed: Seed{value: row.Seed, shared: true}, queries: s.queries, tenantID: who.TenantID, key: key}
	if row.Status != nil {
		try.Answer = &Answer{Status: int(*row.Status), Body: row.Body}
	} else if row.Seed != fresh {
		try.Seed.firstSent = asked.Add(-time.Duration(row.FirstSentMsAgo) * time.Millisecond)
	}
	return try, nil
}

// Succeed keeps the answer for later tries. If that fails they still find the work through the seed.
func (t *Try) Succeed(ctx context.Context, answer Answer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
	defer cancel()
	err := t.queries.StoreAnswer(ctx, db.StoreAnswerParams{
		TenantID: t.tenantID, Key: t.key, Seed: t.Seed.value, Status: int32(answer.Status), Body: answer.Body,
	})
	if err != nil {
		slog.WarnContext(ctx, "could not store an idempotent answer", "error", err)
	}
}

// noteSpent marks a failure that asks for another try, if that could only succeed with a new seed. sandboxID is that of
// a rollback.
func (s *Service) noteSpent(ctx context.Context, seed Seed, sandboxID string, failure error) error {
	if seed.shared && (problem.Is(failure, problem.Unavailable) || problem.Is(failure, problem.NoCapacity)) {
		// If this fails, the next try asks again.
		if spent, _ := s.queries.IsTurnedAway(ctx, db.IsTurnedAwayParams{ID: seed.id(0), SandboxID: sandboxID}); spent {
			return spentSeed{failure}
		}
	}
	return failure
}

// Fail frees the key if this try, and every other, certainly did nothing.
func (t *Try) Fail(ctx context.Context, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
	defer cancel()
	var err error
	if _, spent := errors.AsType[spentSeed](cause); spent {
		err = t.queries.FreeKey(ctx, db.FreeKeyParams{TenantID: t.tenantID, Key: t.key, Seed: t.Seed.value})
	} else if definite(cause) {
		if err = t.queries.WithdrawTry(ctx, db.WithdrawTryParams{TenantID: t.tenantID, Key: t.key, Seed: t.Seed.value}); err == nil {
			err = t.queries.FreeUnusedKey(ctx, db.FreeUnusedKeyParams{TenantID: t.tenantID, Key: t.key})
		}
	}
	if err != nil {
		slog.WarnContext(ctx, "could not free an idempotency key", "error", err)
	}
}

func definite(err error) bool {
	refusal, ok := problem.As(err)
	return ok && !errors.Is(err, errUnknownOutcome) &&
		refusal.Code != problem.Unavailable && refusal.Code != problem.Interrupted && refusal.Code != problem.Internal
}

func (s *Service) purgeIdempotentRequests(ctx context.Context) {
	for {
		purged, err := s.queries.PurgeIdempotentRequests(ctx)
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not purge old idempotency keys", "error", err)
		}
		if purged == 0 && clock.Sleep(ctx, purgeInterval) != nil {
			return
		}
	}
}
