package rpc

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/glovebox/glovebox/services/internal/ids"
)

const tryHeader = "Glovebox-Try"

// Try is one sending of a call to a scheduler. Its caller has abandoned those with lower numbers.
type Try struct {
	CallID string
	// Number counts from 1. It is zero if the caller does not count.
	Number int32
}

type (
	outgoingKey struct{}
	tryKey      struct{}
)

type outgoing struct {
	id    string
	tries atomic.Int32
}

// OneCall makes all that is sent to SchedulerURL under the context tries of one call.
func OneCall(ctx context.Context) context.Context {
	return context.WithValue(ctx, outgoingKey{}, &outgoing{id: ids.New()})
}

func numberTry(request *http.Request) {
	if call, ok := request.Context().Value(outgoingKey{}).(*outgoing); ok {
		request.Header.Set(tryHeader, fmt.Sprint(call.id, " ", call.tries.Add(1)))
	}
}

func withTry(ctx context.Context, header http.Header) context.Context {
	var try Try
	if text := header.Get(tryHeader); text == "" {
		return ctx
	} else if _, err := fmt.Sscan(text, &try.CallID, &try.Number); err != nil || !ids.Valid(try.CallID) {
		return ctx
	}
	return context.WithValue(ctx, tryKey{}, try)
}

// TryOf returns the try that ctx belongs to, in a handler behind Only.
func TryOf(ctx context.Context) Try {
	try, _ := ctx.Value(tryKey{}).(Try)
	return try
}
