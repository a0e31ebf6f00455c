package rpc

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/bulk"
	"github.com/glovebox/glovebox/services/internal/deadpeer"
	"github.com/glovebox/glovebox/services/internal/linger"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

const (
	idleTimeout   = 10 * time.Minute
	shutdownGrace = 3 * time.Second
	// requestTimeout bounds the arrival of a request's headers, and at a scheduler that of its body too.
	requestTimeout = 30 * time.Second
	// MaxMessageBytes bounds every RPC message, those that begin in a guest included.
	MaxMessageBytes = 40 << 20
)

// Options returns what every Connect client and handler between services needs.
func Options() connect.Option {
	return connect.WithOptions(
		problem.Interceptor(),
		connect.WithReadMaxBytes(MaxMessageBytes),
		connect.WithCompressMinBytes(MaxMessageBytes+1), // The links are fast, so compression would only cost time.
	)
}

// Serve serves handler to holders of the installation's certificates until ctx ends.
func Serve(ctx context.Context, listener net.Listener, identity *Identity, handler http.Handler) error {
	handler = linger.Handler(answerProbes(ctx, handler))
	if identity.Role == Scheduler {
		handler = endStalls(handler)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: requestTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() {
		failed <- server.Serve(bulk.ListenTLS(deadpeer.Listener{Listener: listener}, identity.serverConfig()))
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// endStalls is for a scheduler, which takes no streams, and which anyone may call in order to join.
func endStalls(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			// The server lifts it at the body's end, so the work may take longer.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout))
		}
		if _, certificate := CertificateOf(r); certificate == nil {
			w.Header().Set("Connection", "close") // One short answer is sent whether it is read or not.
		}
		next.ServeHTTP(w, r)
	})
}

// answerProbes tells a caller whether the service, which ends with life, is still at work.
func answerProbes(life context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != probePath:
			next.ServeHTTP(w, r)
		case life.Err() != nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

type peerKey struct{}

// Only lets services of one role reach next, and gives it their identity and trace context.
func Only(role Role, next http.Handler) http.Handler {
	next = telemetry.Traced(func(r *http.Request) string { return r.URL.Path })(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peer, _ := CertificateOf(r)
		if peer.Role != role {
			problem.Write(w, r, problem.New(problem.Forbidden, "only a %s may call %s", role, r.URL.Path))
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(withTry(r.Context(), r.Header), peerKey{}, peer)))
	})
}

// Caller returns the service whose request ctx belongs to, in a handler behind Only.
func Caller(ctx context.Context) Peer {
	peer, _ := ctx.Value(peerKey{}).(Peer)
	return peer
}
