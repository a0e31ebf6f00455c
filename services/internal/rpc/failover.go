package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/internal/clock"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// SchedulerURL stands for any of the schedulers that NewClients was given.
const SchedulerURL = "https://" + string(Scheduler) + nameSuffix

var errHung = errors.New("it has stopped answering")

// RoundTrip gives a call to one scheduler after another until one answers, so every call to a scheduler must be safe to
// repeat. A call may take any time, as long as its scheduler answers probes or no other does.
func (s *schedulers) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if err = errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
	}
	replicas, failures := s.inTurn(request.Context())
	for i, replica := range replicas {
		response, err := s.try(request, body, replica, replicas[i+1:])
		if err == nil || request.Context().Err() != nil {
			return response, err
		}
		replica.failing.Store(true)
		failures = errors.Join(failures, fmt.Errorf("the scheduler at %s: %w", replica.address, err))
	}
	return nil, failures
}

func (s *schedulers) try(request *http.Request, body []byte, chosen *replica, others []*replica) (*http.Response, error) {
	ctx, abandon := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	numberTry(request)
	request.URL.Host, request.Host, request.ContentLength = chosen.address, "", int64(len(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	if request.Body = http.NoBody; len(body) > 0 {
		request.Body, _ = request.GetBody()
	}
	// An overloaded scheduler is better than none.
	replaceable := func() bool {
		return len(others) > 0 && !s.answers(ctx, chosen) && slices.ContainsFunc(others, func(other *replica) bool { return s.answers(ctx, other) })
	}
	watch := time.AfterFunc(probeInterval, func() {
		for err := ctx.Err(); err == nil; err = clock.Sleep(ctx, probeInterval) {
			if replaceable() {
				abandon(errHung)
			}
		}
	})
	end := func() {
		watch.Stop()
		abandon(nil)
	}

	response, err := s.transport.RoundTrip(request)
	// A scheduler that is stopping cuts its calls short, with an error.
	if err == nil && problem.CodeOf(response) == problem.Unavailable && replaceable() {
		err = errors.Join(errors.New("it is stopping"), response.Body.Close())
	}
	if err != nil {
		end()
		return nil, err
	}
	response.Body = endingBody{response.Body, end}
	return response, nil
}

type endingBody struct {
	io.ReadCloser
	end func()
}

func (b endingBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}
