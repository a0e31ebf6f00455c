package membership

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	callTimeout = 15 * time.Second
	// startTimeout is all that silent schedulers can delay a host whose certificate is good.
	startTimeout  = 2 * time.Second
	shortestRetry = 200 * time.Millisecond
	longestRetry  = 10 * time.Second
)

// Contact is how a host reaches its installation.
type Contact struct {
	Schedulers []string
	// Token is needed, and looked at, only while the host has no certificate that is still good. It returns "" for none.
	Token func() (string, error)
}

// refusal is an error that trying again will not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Enter returns once the host has a certificate that is good. It waits for a scheduler only if there was none.
func (h *Host) Enter(ctx context.Context, contact Contact) error {
	if err := rpc.CheckSchedulers(contact.Schedulers); err != nil {
		return err
	}
	for failures := 0; ; failures++ {
		timeout := callTimeout
		if h.Certified() {
			timeout = startTimeout
		}
		err := h.refresh(ctx, contact, timeout)
		if _, final := errors.AsType[refusal](err); final {
			return err
		} else if h.Certified() {
			return nil
		}
		if failures == 0 {
			slog.WarnContext(ctx, "cannot join; trying again", "error", err)
		}
		if clock.Sleep(ctx, retryDelay(failures)) != nil {
			return ctx.Err()
		}
	}
}

// Stay renews the host's certificate until ctx ends.
func (h *Host) Stay(ctx context.Context, contact Contact) {
	for failures := 0; ; {
		delay := retryDelay(failures)
		if h.renewed && failures == 0 {
			delay = max(delay, rpc.RenewalDelay(h.Expiry()))
		}
		if clock.Sleep(ctx, delay) != nil {
			return
		}
		if err := h.refresh(ctx, contact, callTimeout); err == nil {
			failures = 0
		} else if failures++; failures%100 == 1 && ctx.Err() == nil {
			slog.WarnContext(ctx, "cannot renew the host's certificate; trying again", "expires", h.Expiry(), "error", err)
		}
	}
}

// Certified reports whether the host has a certificate that has not expired.
func (h *Host) Certified() bool { return time.Now().Before(h.Expiry()) }

func (h *Host) refresh(ctx context.Context, contact Contact, timeout time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var answer *schedulerv1.Membership
	if h.Certified() {
		client, done := membershipClient(h.Identity(), contact)
		defer done()
		answer, err = client.Renew(ctx, &schedulerv1.RenewRequest{Passwords: h.passwords()})
	} else if answer, err = h.join(ctx, contact); err == nil {
		slog.InfoContext(ctx, "joined", "host", h.ID)
	}
	if problem.Is(err, problem.Forbidden) || problem.Is(err, problem.InvalidRequest) || errors.Is(err, rpc.ErrWrongAuthority) {
		return refusal{err}
	} else if err != nil {
		return err
	}
	return h.accept(answer)
}

func (h *Host) join(ctx context.Context, contact Contact) (*schedulerv1.Membership, error) {
	token, err := h.token(contact)
	if err != nil {
		return nil, refusal{err}
	}
	request := &schedulerv1.JoinRequest{Secret: token.Secret[:], Passwords: h.passwords()}
	if request.PublicKey, err = h.key.PublicKey.Bytes(); err != nil {
		return nil, err
	}
	if request.Signature, err = ecdsa.SignASN1(rand.Reader, h.key, joinDigest(request)); err != nil {
		return nil, err
	}
	client, done := membershipClient(rpc.Stranger(token.Pin), contact)
	defer done()
	return client.Join(ctx, request)
}

func (h *Host) token(contact Contact) (Token, error) {
	text, err := contact.Token()
	switch {
	case err != nil:
		return Token{}, err
	case text == "" && h.authority == nil:
		return Token{}, errors.New("this host has not joined an installation; give it a --join-token")
	case text == "":
		return Token{}, fmt.Errorf("the certificate of host %s expired at %s; with a new --join-token it comes back as itself, with its sandboxes",
			h.ID, h.Expiry().UTC().Format(time.RFC3339))
	}
	token, err := ParseToken(text)
	if err == nil && h.authority != nil && token.Pin != rpc.PinOf(h.authority.Raw) {
		err = fmt.Errorf("the join token is from another installation than the one that %s belongs to", h.path)
	}
	return token, err
}

func (h *Host) passwords() *schedulerv1.HostPasswords {
	return &schedulerv1.HostPasswords{Postgres: h.record.PostgresPassword, Redis: h.record.RedisPassword}
}

func membershipClient(identity *rpc.Identity, contact Contact) (client schedulerv1.MembershipServiceClient, done func()) {
	clients := rpc.NewClients(identity, contact.Schedulers...)
	return schedulerv1.NewMembershipServiceClient(clients.For(rpc.Peer{Role: rpc.Scheduler}), rpc.SchedulerURL, rpc.Options()), clients.Close
}

func retryDelay(failures int) time.Duration {
	return min(shortestRetry<<min(failures, 10), longestRetry)
}
