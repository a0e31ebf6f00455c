package glovebox

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 2 * time.Second
	// maxRetryAfter is the longest wait that a server can ask for. A longer one is left to the caller.
	maxRetryAfter = time.Minute
)

// send makes a request, and repeats it for as long as that is safe and may help. take gets a successful answer, and
// must close its body. It is called again if it fails with ErrConnection.
func (a *API) send(ctx context.Context, c call, take func(*http.Response) error) error {
	request, err := a.prepare(ctx, c)
	if err != nil {
		return err
	}
	mayHaveArrived := false
	for tries := 0; ; tries++ {
		err := a.try(request, c, take)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case mayHaveArrived && c.method == http.MethodDelete && errors.Is(err, ErrNotFound):
			return errDeletedBefore{err}
		case tries >= a.retries || !c.mayRepeat(err) || request.Body != nil && request.GetBody == nil:
			return err
		}
		mayHaveArrived = mayHaveArrived || !didNothing(err)
		if err := backOff(ctx, tries, err); err != nil {
			return err
		}
	}
}

// errDeletedBefore is the not_found of a repeated DELETE, whose earlier try must have worked.
type errDeletedBefore struct{ error }

func (e errDeletedBefore) Unwrap() error { return e.error }

func (a *API) try(request *http.Request, c call, take func(*http.Response) error) error {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // Each of ours always succeeds.
	}
	response, err := a.httpFor(c.lasting || c.upload != nil).Do(request)
	if err != nil {
		return explainFailure(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices && (response.StatusCode != http.StatusSeeOther || !c.redirects) {
		return refusalOf(response)
	}
	return take(response)
}

func explainFailure(err error) error {
	if failure, ok := errors.AsType[sourceError](err); ok {
		return failure.error
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return broken(err)
}

func (c call) mayRepeat(err error) bool {
	switch {
	case didNothing(err):
		return true
	case errors.Is(err, ErrInterrupted):
		// A rollback interrupts a command and also wipes the sandbox's memory of its key, so a repeat would be refused.
		return c.method == http.MethodGet || c.method == http.MethodPut || c.repeatable
	default:
		return passing(err) && (c.method != http.MethodPost || c.keyed || c.repeatable)
	}
}

// didNothing reports whether a request certainly had no effect, and may well have one later.
func didNothing(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial" || errors.Is(err, ErrRateLimited) || errors.Is(err, ErrNoCapacity)
}

// passing reports whether a failure may go away by itself.
func passing(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return errors.Is(err, ErrConnection)
	}
	switch refusal.Status {
	case http.StatusBadGateway, http.StatusGatewayTimeout, http.StatusTooManyRequests:
		return refusal.Code == "" || errors.Is(err, ErrRateLimited)
	default:
		return refusal.Status == http.StatusServiceUnavailable || errors.Is(err, ErrInterrupted)
	}
}

// backOff waits before the next try: longer each time, and no less than the server asked for.
func backOff(ctx context.Context, tries int, cause error) error {
	wait := min(firstPause<<min(tries, 8), maxPause)
	wait -= rand.N(wait / 2)
	if refusal, ok := errors.AsType[*Error](cause); ok && refusal.RetryAfter > 0 {
		deadline, bounded := ctx.Deadline()
		if wait += refusal.RetryAfter; refusal.RetryAfter > maxRetryAfter || bounded && time.Until(deadline) < wait {
			return cause
		}
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
