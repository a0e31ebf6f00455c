package rest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/glovebox/glovebox/services/gateway/ops"
)

const (
	idempotencyHeader = "Idempotency-Key"
	replayedHeader    = "Idempotent-Replayed"
)

// serveOnce serves a request that has an idempotency key.
func (s *server) serveOnce(w http.ResponseWriter, r *http.Request, operation *operation, body []byte, next http.Handler) {
	ctx, current := r.Context(), exchangeOf(r.Context())

	// A token's limit is part of its request, so that it is never shown what a wider caller was answered.
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%s\n%s\n%s\n%q\n%q\n", r.URL.Path, askedInQuery(r), body, current.who.Sandboxes, current.who.Volumes)
	if operation.holdsSecret {
		// A repeat derives the answer's secret again, which only the same credential can. The stored hash is also
		// no help in guessing a password in the request.
		hash.Write([]byte(current.pass.Secret().Text(current.who.TenantID)))
	}
	try, err := s.ops.BeginTry(ctx, current.who, r.Header.Get(idempotencyHeader), hash.Sum(nil))
	if err != nil {
		fail(w, r, err)
		return
	}

	if operation.audit.streams {
		// A stream is not stored. A repeat finds its work through the seed.
		current.seed = try.Seed
		if next.ServeHTTP(w, r); current.failure != nil {
			try.Fail(ctx, current.failure)
		}
		return
	}

	answer := try.Answer
	if answer != nil {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set(replayedHeader, "true")
	} else {
		// The answer is held back until it is stored, so that a repeat made on seeing it finds it.
		current.seed = try.Seed
		held := &heldAnswer{header: w.Header()}
		next.ServeHTTP(held, r)
		answer = &ops.Answer{Status: held.status, Body: held.Bytes()}
		if current.failure != nil {
			try.Fail(ctx, current.failure)
		} else if !operation.holdsSecret {
			try.Succeed(ctx, *answer)
		}
	}
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // The client is gone if this fails.
}

// askedInQuery returns the query in a canonical form, without what only says how the answer is delivered.
func askedInQuery(r *http.Request) string {
	query := r.URL.Query()
	query.Del("cursor")
	query.Del("wait")
	return query.Encode()
}

type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
