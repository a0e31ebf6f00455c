package rest

import (
	"context"
	"errors"
	"io"
	"net/http"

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
	watch, err := s.ops.OpenWatch(ctx, who(ctx), fileRef(request.Sandbox, params.Path, params.User), ops.WatchOptions{Recursive: params.Recursive})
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
