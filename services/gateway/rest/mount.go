package rest

import (
	"context"
	"net/http"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/internal/linger"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

// Explain returns what a client may see of err, and logs what it may not.
func Explain(ctx context.Context, err error) api.Problem { return problemOf(ctx, err) }

// Mount gives a handler outside the router what the API's routes get: a trace under the given name, bounded waits for
// the client, the client's address, and its error shown as a problem.
func Mount(config Config, name string, serve func(w http.ResponseWriter, r *http.Request, sourceAddress string) error) http.Handler {
	s := &server{config: config}
	traced := telemetry.Traced(func(*http.Request) string { return name })
	return linger.Handler(traced(s.beginExchange(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r, config.SourceAddress(r)); err != nil {
			fail(w, r, err)
		}
	}))))
}
