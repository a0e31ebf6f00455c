package ops

import (
	"context"
	"crypto/sha256"
	"net/netip"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// PasswordWindow is how long tries of an address's password count.
	PasswordWindow = 15 * time.Minute

	maxAttemptsPerSource = 10
	// maxAttemptsByStrangers bounds guessing from many sources. It spares those that the user has signed in from.
	maxAttemptsByStrangers = 100

	// These stand in for a source.
	fromStrangers = ""
	fromSession   = "session"
)

// networkOf returns the source that an IP address counts as. One IPv6 client can choose among a whole /64.
func networkOf(address string) string {
	parsed, err := netip.ParseAddr(address)
	switch {
	case err != nil:
		return "unknown"
	case parsed.Is6():
		return netip.PrefixFrom(parsed, 64).Masked().String()
	default:
		return parsed.String()
	}
}

// checkPassword does the same work, and answers alike, whether user has the address or is zero.
func (s *Service) checkPassword(ctx context.Context, user db.User, email, password, source string) error {
	if err := s.countAttempt(ctx, email, source, maxAttemptsPerSource); err != nil {
		return err
	}
	known, err := s.queries.IsKnownSource(ctx, db.IsKnownSourceParams{UserID: user.ID, Source: source})
	if err == nil && !known && source != fromSession {
		err = s.countAttempt(ctx, email, fromStrangers, maxAttemptsByStrangers)
	}
	if err != nil {
		return err
	}
	matches, err := s.passwords.Matches(ctx, password, user.PasswordHash)
	if err != nil {
		return err
	}
	if !matches {
		return errWrongPassword
	}
	if err := s.queries.RememberSource(ctx, db.RememberSourceParams{UserID: user.ID, Source: source}); err != nil {
		return err
	}
	return s.queries.ForgetPasswordAttemptsFrom(ctx, db.ForgetPasswordAttemptsFromParams{EmailHash: attemptsKey(email), Source: source})
}

func (s *Service) countAttempt(ctx context.Context, email, source string, limit int32) error {
	attempts, err := s.queries.CountPasswordAttempt(ctx, db.CountPasswordAttemptParams{
		EmailHash: attemptsKey(email), Source: source, WindowSeconds: PasswordWindow.Seconds(),
	})
	if err == nil && attempts > limit {
		return problem.New(problem.TooManyAttempts,
			"this address has had too many wrong passwords; wait %.0f minutes, or ask a platform admin for a new one", PasswordWindow.Minutes())
	}
	return err
}

func attemptsKey(email string) []byte {
	hash := sha256.Sum256([]byte(email))
	return hash[:]
}
