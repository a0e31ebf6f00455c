package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	concurrentHashes = 4
	waitingHashes    = 64

	saltBytes   = 16
	digestBytes = 32
	costFormat  = "$argon2id$v=19$m=%d,t=%d,p=%d"
)

type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

// currentCost is for new hashes. A stored one names its own.
var currentCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}

var phcBase64 = base64.RawStdEncoding

// Passwords hashes passwords, a few at a time, so that a flood of sign-ins takes a bounded share of memory and CPU.
type Passwords struct{ admitted, running chan struct{} }

// NewPasswords returns a hasher.
func NewPasswords() *Passwords {
	return &Passwords{make(chan struct{}, concurrentHashes+waitingHashes), make(chan struct{}, concurrentHashes)}
}

// Hash returns what is stored of a password.
func (p *Passwords) Hash(ctx context.Context, password string) (string, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // It never fails.
	c := currentCost
	digest, err := p.digest(ctx, password, salt, c)
	return fmt.Sprintf(costFormat+"$%s$%s", c.memoryKiB, c.passes, c.lanes, phcBase64.EncodeToString(salt), phcBase64.EncodeToString(digest)), err
}

// Matches reports whether a password is the one behind a hash. An empty hash matches nothing, at the same cost.
func (p *Passwords) Matches(ctx context.Context, password, hash string) (matches bool, err error) {
	c, salt, want := currentCost, make([]byte, saltBytes), []byte(nil)
	if hash != "" {
		if c, salt, want, err = parseHash(hash); err != nil {
			return false, fmt.Errorf("read a password's hash: %w", err)
		}
	}
	digest, err := p.digest(ctx, password, salt, c)
	return err == nil && subtle.ConstantTimeCompare(digest, want) == 1, err
}

func parseHash(hash string) (c cost, salt, digest []byte, err error) {
	var rest string
	if _, err := fmt.Sscanf(hash, costFormat+"$%s", &c.memoryKiB, &c.passes, &c.lanes, &rest); err != nil {
		return cost{}, nil, nil, err
	}
	saltText, digestText, _ := strings.Cut(rest, "$")
	salt, saltErr := phcBase64.DecodeString(saltText)
	digest, err = phcBase64.DecodeString(digestText)
	return c, salt, digest, errors.Join(saltErr, err)
}

func (p *Passwords) digest(ctx context.Context, password string, salt []byte, c cost) ([]byte, error) {
	select {
	case p.admitted <- struct{}{}:
		defer func() { <-p.admitted }()
	default:
		return nil, problem.New(problem.Unavailable, "too many passwords are being checked; try again shortly")
	}
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Keyboards differ in how they compose the same letter.
	return argon2.IDKey([]byte(norm.NFKC.String(password)), salt, c.passes, c.memoryKiB, c.lanes, digestBytes), nil
}
