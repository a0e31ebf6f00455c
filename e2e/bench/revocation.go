package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

// revocation times how soon a second gateway heeds a token's revocation, from the moment that it is asked for. The
// baseline is the gateway that made the change, which needs no notification.
func (b *bench) revocation(rounds int) (_ []result, err error) {
	second, stop, err := b.stack.StartGateway(b.ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stop()) }()

	var results []result
	for _, kind := range []struct {
		name  string
		begin func(context.Context, *harness.Client) (await func() error, err error)
	}{{"a request is refused", beginRequests}, {"an open stream ends", beginStream}} {
		on := func(name, url string) contender {
			return contender{name, func() (time.Duration, error) {
				ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
				defer cancel()
				var made struct{ ID, Token string }
				if err := b.post("/v1/tokens", harness.Object{}, &made); err != nil {
					return 0, err
				}
				await, err := kind.begin(ctx, &harness.Client{URL: url, Key: made.Token})
				if err != nil {
					return 0, err
				}
				return timed(func() error {
					if err := b.stack.JSON(ctx, http.MethodDelete, "/v1/tokens/"+made.ID, nil, nil); err != nil {
						return err
					}
					return await()
				})
			}}
		}
		taken, err := compare(rounds, nil, on("revocation: "+kind.name+" on a second gateway", second), on("on the same gateway", b.stack.URL))
		if err != nil {
			return nil, err
		}
		slowest := series{"revocation: the slowest of those", []float64{taken.subject.percentile(100)}}
		results = append(results, taken, result{subject: slowest, unit: taken.unit, target: atMost(1000)})
	}
	return results, nil
}

// beginRequests has the gateway cache the credential, and returns a function that asks until it is refused.
func beginRequests(ctx context.Context, holder *harness.Client) (await func() error, err error) {
	return func() error {
		for {
			response, err := holder.Do(ctx, http.MethodGet, "/v1/me", nil)
			if err != nil || response.Status == http.StatusUnauthorized {
				return err
			}
		}
	}, holder.JSON(ctx, http.MethodGet, "/v1/me", nil, nil)
}

// beginStream opens a stream, and returns a function that reads to its end.
func beginStream(ctx context.Context, holder *harness.Client) (await func() error, err error) {
	response, err := holder.Open(ctx, http.MethodGet, "/v1/audit-events/follow?action=no.such", nil)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	if first, err := lines.ReadString('\n'); err != nil || response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the stream did not open: %s", first), err)
	}
	return func() error {
		_, err := io.Copy(io.Discard, lines)
		return err
	}, nil
}
