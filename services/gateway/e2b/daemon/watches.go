package daemon

import (
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	created  = "EVENT_TYPE_CREATE"
	written  = "EVENT_TYPE_WRITE"
	removed  = "EVENT_TYPE_REMOVE"
	renamed  = "EVENT_TYPE_RENAME"
	chmodded = "EVENT_TYPE_CHMOD"

	// itself names the watched directory.
	itself = "."
)

type watchRequest struct {
	Path                                        string
	Recursive, IncludeEntry, AllowNetworkMounts bool
}

func (w *watchRequest) options() ops.WatchOptions {
	return ops.WatchOptions{Recursive: w.Recursive, Describe: w.IncludeEntry, DirectoryOnly: true, LocalOnly: !w.AllowNetworkMounts}
}

func (q request) watching(in *watchRequest) *audit.Action {
	return action("file.watch", audit.Details{"path": in.Path, "user": q.user, "recursive": in.Recursive})
}

type fileEvent struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Entry *entry `json:"entry,omitempty"`
}

// eventsOf shows an upload, which is one rename here, as the steps in which E2B's daemon writes a file.
func eventsOf(dir string, change *guestv1.WatchResponse) (events []fileEvent, _ error) {
	var kinds []string
	switch change.Kind {
	case guestv1.WatchResponse_KIND_CREATED:
		if kinds = []string{created}; change.Replaced {
			kinds = []string{written}
		} else if change.Written {
			kinds = []string{created, chmodded, written}
		}
	case guestv1.WatchResponse_KIND_MODIFIED:
		kinds = []string{written}
	case guestv1.WatchResponse_KIND_DELETED:
		kinds = []string{removed}
	case guestv1.WatchResponse_KIND_MOVED:
		kinds = []string{renamed}
	case guestv1.WatchResponse_KIND_ATTRIBUTES:
		kinds = []string{chmodded}
	case guestv1.WatchResponse_KIND_OVERFLOW:
		return nil, connect.NewError(connect.CodeDataLoss, errors.New("changes came faster than they were read, and some were dropped; list the directory"))
	default:
	}
	name := itself
	if string(change.Path) != dir {
		name = strings.TrimPrefix(string(change.Path), strings.TrimSuffix(dir, "/")+"/")
	}
	described := entryOf(change.File)
	for _, kind := range kinds {
		events = append(events, fileEvent{name, kind, described})
	}
	return events, nil
}

type watchEvent struct {
	Start      *empty     `json:"start,omitempty"`
	Filesystem *fileEvent `json:"filesystem,omitempty"`
	KeepAlive  *empty     `json:"keepalive,omitempty"`
}

func (watchEvent) keepAlive() watchEvent { return watchEvent{KeepAlive: &empty{}} }

func (q request) watchDir(ctx context.Context, in *watchRequest, send func(watchEvent) error) error {
	return q.stream(ctx, auth.FilesRead, q.watching(in), func(ctx context.Context) (func() error, error) {
		watch, err := q.gate.Ops.OpenWatch(ctx, q.Who, q.file(in.Path), in.options())
		return func() error { return relayChanges(ctx, watch, send) }, err
	})
}

// relayChanges ends without an error when the directory is gone.
func relayChanges(ctx context.Context, watch *ops.Watch, send func(watchEvent) error) error {
	defer watch.Close()
	ready, err := watch.Next(ctx)
	if err == nil {
		err = send(watchEvent{Start: &empty{}})
	}
	for err == nil {
		var change *guestv1.WatchResponse
		if change, err = watch.Next(ctx); err != nil {
			break
		}
		var events []fileEvent
		events, err = eventsOf(string(ready.Path), change)
		for _, next := range events {
			err = send(watchEvent{Filesystem: &next})
			if err != nil || next.Name == itself && (next.Type == removed || next.Type == renamed) {
				return err
			}
		}
	}
	return err
}

type watcherName struct {
	ID string `json:"watcherId"`
}

func (q request) createWatcher(ctx context.Context, in *watchRequest) (out watcherName, err error) {
	recorded := q.watching(in)
	err = q.gate.Do(ctx, q.Caller, auth.FilesRead, recorded, func(ctx context.Context) error {
		watcher, err := q.gate.Ops.CreateWatcher(ctx, q.Who, q.file(in.Path), in.options())
		out.ID, recorded.Details["watcher"] = watcher.ID, watcher.ID
		return err
	})
	return out, err
}

func (q request) withWatcher(ctx context.Context, name string, in *watcherName, work func(context.Context, ops.WatcherRef) error) error {
	if !ids.Valid(in.ID) {
		return problem.New(problem.FileNotFound, "the sandbox has no watcher %.100q", in.ID)
	}
	return q.do(ctx, auth.FilesRead, name, audit.Details{"watcher": in.ID}, func(ctx context.Context) error {
		return work(ctx, ops.WatcherRef{SandboxID: q.SandboxID, ID: in.ID})
	})
}

type fileEvents struct {
	Events []fileEvent `json:"events,omitempty"`
}

func (q request) readWatcher(ctx context.Context, in *watcherName) (out fileEvents, err error) {
	var unread *guestv1.ReadWatcherResponse
	err = q.withWatcher(ctx, "watcher.read", in, func(ctx context.Context, watcher ops.WatcherRef) (err error) {
		unread, err = q.gate.Ops.ReadWatcher(ctx, q.Who, watcher)
		return err
	})
	for i := 0; err == nil && i < len(unread.Changes); i++ {
		var events []fileEvent
		events, err = eventsOf(string(unread.Path), unread.Changes[i])
		out.Events = append(out.Events, events...)
	}
	return out, err
}

func (q request) removeWatcher(ctx context.Context, in *watcherName) (empty, error) {
	return empty{}, q.withWatcher(ctx, "watcher.delete", in, func(ctx context.Context, watcher ops.WatcherRef) error {
		return q.gate.Ops.DeleteWatcher(ctx, q.Who, watcher)
	})
}
