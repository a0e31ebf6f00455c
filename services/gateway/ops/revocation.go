package ops

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	listenRetry = 250 * time.Millisecond
	// listenProbe is how long the listening connection may be silent before it must prove that it is alive.
	listenProbe = 5 * time.Second
)

// Guard returns a context that ends, with a problem as its cause, once the pass no longer holds the scope. It costs no
// goroutine and no read while the cached verdict stands.
func (s *Service) Guard(ctx context.Context, pass Pass, scope auth.Scope) (guarded context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	followVerdicts(ctx, pass.verdict, func(stale *verdict) *verdict {
		next, err := s.judgeAgain(ctx, pass.credential, stale)
		if err == nil && next.who.TenantID != pass.Who.TenantID {
			err = problem.New(problem.Forbidden, "the session no longer acts in this tenant; see GET /v1/me")
		}
		if err == nil {
			err = next.who.Require(scope)
		}
		if err != nil {
			end(errors.Join(err, errUnknownOutcome))
		}
		return next
	})
	return ctx, func() { end(nil) }
}

// followVerdicts calls renew whenever the latest verdict goes stale, until ctx ends. If renew has none to give, it must
// end ctx. What is held does not grow with the renewals, of which a long stream has thousands.
func followVerdicts(ctx context.Context, first *verdict, renew func(stale *verdict) *verdict) {
	var mutex sync.Mutex
	stop := func() bool { return false }
	var watch func(*verdict)
	watch = func(current *verdict) {
		mutex.Lock()
		defer mutex.Unlock()
		if ctx.Err() == nil {
			stop = context.AfterFunc(current.fresh, func() { watch(renew(current)) })
		}
	}
	watch(first)
	context.AfterFunc(ctx, func() {
		mutex.Lock()
		defer mutex.Unlock()
		stop()
	})
}

// judgeAgain rides out a short outage of the database, but never past the credential's end.
func (s *Service) judgeAgain(ctx context.Context, credential Credential, last *verdict) (*verdict, error) {
	ctx, cancel := context.WithDeadline(ctx, earlier(time.Now().Add(s.config.CredentialLifetime), last.who.ExpiresAt))
	defer cancel()
	for ctx.Err() == nil {
		last.renewing.Lock()
		next, err := s.judge(ctx, credential)
		last.renewing.Unlock()
		if err == nil || problem.Is(err, problem.Unauthenticated) {
			return next, err
		}
		_ = clock.Sleep(ctx, time.Second) // The loop ends if this fails.
	}
	if err := checkExpiry(last.who); err != nil {
		return nil, err
	}
	return nil, problem.New(problem.Unavailable, "the database does not answer, so your credential cannot be checked; try again shortly")
}

// changeAccess runs a transaction that changes what rests on the row with the given id. This gateway heeds it from
// then on, and the others once notified. It runs to its end even if it revokes the very caller.
func (s *Service) changeAccess(ctx context.Context, id string, step func(context.Context, *db.Queries) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*bookkeepingTimeout)
	defer cancel()
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return step(ctx, s.queries.WithTx(tx)) })
	if err == nil {
		s.verdicts.forget(id)
	}
	return databaseError(ctx, err)
}

func (s *Service) followAccessChanges(ctx context.Context) {
	defer s.verdicts.forgetAll()
	for warned := false; ; warned = true {
		listened, err := s.listenForAccessChanges(ctx)
		if clock.Sleep(ctx, listenRetry) != nil {
			return
		}
		if listened || !warned {
			slog.WarnContext(ctx, "listening again for revoked credentials", "error", err)
		}
	}
}

func (s *Service) listenForAccessChanges(ctx context.Context) (listened bool, err error) {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	connection := pooled.Hijack()
	defer connection.Close(ctx)
	listen := func() error {
		ctx, cancel := context.WithTimeout(ctx, listenProbe)
		defer cancel()
		_, err := connection.Exec(ctx, "LISTEN access_changed")
		return err
	}
	if err := listen(); err != nil {
		return false, err
	}
	s.verdicts.forgetAll() // Any of them may have changed while nobody listened.
	s.policies.forget("")
	s.takeovers.heed(takeoverNotice)
	for {
		wait, cancel := context.WithTimeout(ctx, listenProbe)
		notice, err := connection.WaitForNotification(wait)
		cancel()
		if notice != nil {
			s.verdicts.forget(notice.Payload)
			s.policies.heed(notice.Payload)
			s.takeovers.heed(notice.Payload)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = listen()
		}
		if err != nil {
			return true, err
		}
	}
}
