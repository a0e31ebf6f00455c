package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// streamed is an answer that its handler writes by itself.
type streamed func(http.ResponseWriter) error

func (write streamed) VisitStreamOutputResponse(w http.ResponseWriter) error    { return write(w) }
func (write streamed) VisitWatchFilesResponse(w http.ResponseWriter) error      { return write(w) }
func (write streamed) VisitAttachTerminalResponse(w http.ResponseWriter) error  { return write(w) }
func (write streamed) VisitDownloadFileResponse(w http.ResponseWriter) error    { return write(w) }
func (write streamed) VisitDownloadArchiveResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) StreamOutput(ctx context.Context, request api.StreamOutputRequestObject) (api.StreamOutputResponseObject, error) {
	params := request.Params
	output, err := s.ops.OpenOutput(ctx, who(ctx), ops.OutputRequest{
		Process: ops.ProcessRef{SandboxID: request.Sandbox, ID: request.Process},
		Cursor:  params.Cursor, Follow: params.Follow, Text: params.Encoding != api.EncodingBase64,
	})
	return streamed(func(w http.ResponseWriter) error {
		defer output.Close()
		cursor := output.Cursor()
		lines := s.beginLines(w, api.OutputEvent{Type: api.OutputEventTypeKeepalive, Cursor: cursor})
		defer lines.end()
		for {
			event, err := output.Next(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return lines.send(api.OutputEvent{Type: api.OutputEventTypeError, Cursor: cursor, Error: problemOf(ctx, err)}, nil)
			}
			cursor = event.Cursor
			shown := outputEventOf(event)
			shown.Data = encode(event.Data, params.Encoding)
			if err := lines.send(shown, api.OutputEvent{Type: api.OutputEventTypeKeepalive, Cursor: cursor}); err != nil {
				return err
			}
		}
	}), err
}

func outputEventOf(event ops.OutputEvent) api.OutputEvent {
	return api.OutputEvent{
		Type: api.OutputEventType(event.Kind), Cursor: event.Cursor, LostBytes: event.LostBytes, Exit: exitOf(event.Exit),
	}
}

var watchEventTypes = map[guestv1.WatchResponse_Kind]api.WatchEventType{
	guestv1.WatchResponse_KIND_READY:      api.WatchEventTypeReady,
	guestv1.WatchResponse_KIND_CREATED:    api.WatchEventTypeCreated,
	guestv1.WatchResponse_KIND_MODIFIED:   api.WatchEventTypeModified,
	guestv1.WatchResponse_KIND_DELETED:    api.WatchEventTypeDeleted,
	guestv1.WatchResponse_KIND_MOVED:      api.WatchEventTypeMoved,
	guestv1.WatchResponse_KIND_ATTRIBUTES: api.WatchEventTypeAttributes,
	guestv1.WatchResponse_KIND_OVERFLOW:   api.WatchEventTypeOverflow,
}

func (s *server) WatchFiles(ctx context.Context, request api.WatchFilesRequestObject) (api.WatchFilesResponseObject, error) {
	params := request.Params
	watch, err := s.ops.WatchFiles(ctx, who(ctx), fileRef(request.Sandbox, params.Path, params.User), params.Recursive)
	return streamed(func(w http.ResponseWriter) error {
		defer watch.Close()
		keepAlive := api.WatchEvent{Type: api.WatchEventTypeKeepalive}
		lines := s.beginLines(w, keepAlive)
		defer lines.end()
		for {
			change, err := watch.Next(ctx)
			if err != nil {
				return lines.send(api.WatchEvent{Type: api.WatchEventTypeError, Error: problemOf(ctx, err)}, nil)
			}
			if kind, known := watchEventTypes[change.Kind]; known {
				event := api.WatchEvent{Type: kind, Path: string(change.Path), PathBase64: exactPath(change.Path)}
				if err := lines.send(event, keepAlive); err != nil {
					return err
				}
			}
		}
	}), err
}

// lines is an answer of one JSON event a line, which is never silent for long.
type lines struct {
	w        http.ResponseWriter
	interval time.Duration

	mutex sync.Mutex
	timer *time.Timer
	// keepAlive is the event that breaks a silence. It is nil once the stream has ended.
	keepAlive any
}

func (s *server) beginLines(w http.ResponseWriter, keepAlive any) *lines {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // Asks a reverse proxy to pass each line on at once.
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush() // The next write fails too if this does.

	l := &lines{w: w, interval: s.config.KeepAlive, keepAlive: keepAlive}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.timer = time.AfterFunc(l.interval, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if l.keepAlive != nil {
			_ = l.write(l.keepAlive) // A failed write ends the request's context, and so the stream.
		}
	})
	return l
}

// send writes event, and sets the keep-alive that may follow it.
func (l *lines) send(event, keepAlive any) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.keepAlive = keepAlive
	return l.write(event)
}

func (l *lines) write(event any) error {
	defer l.timer.Reset(l.interval)
	if err := json.NewEncoder(l.w).Encode(event); err != nil {
		return err
	}
	return http.NewResponseController(l.w).Flush()
}

func (l *lines) end() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.keepAlive = nil
	l.timer.Stop()
}
