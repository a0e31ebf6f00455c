package ops

import (
	"context"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// WatchOptions are as in the guest's WatchRequest.
type WatchOptions struct{ Recursive, Describe, DirectoryOnly, LocalOnly bool }

func (o WatchOptions) request(dir FileRef) *guestv1.WatchRequest {
	return &guestv1.WatchRequest{
		Path: []byte(dir.Path), User: dir.User, Options: dir.Options,
		Recursive: o.Recursive, Describe: o.Describe, DirectoryOnly: o.DirectoryOnly, LocalOnly: o.LocalOnly,
	}
}

// WatcherRef names a watch that the sandbox keeps, so that any gateway can read it.
type WatcherRef struct{ SandboxID, ID string }

// delivery is never repeated once it may have arrived, since a read takes the changes away.
func (w WatcherRef) delivery(who auth.Principal) delivery {
	return delivery{who: who, scope: auth.FilesRead, sandboxID: w.SandboxID}
}

// CreateWatcher begins to collect the changes to a directory.
func (s *Service) CreateWatcher(ctx context.Context, who auth.Principal, dir FileRef, options WatchOptions) (WatcherRef, error) {
	watcher := WatcherRef{SandboxID: dir.SandboxID, ID: ids.New()}
	_, err := call(ctx, s, watcher.delivery(who), s.config.SlowAnswerTimeout, func(ctx context.Context, link *link) (*guestv1.CreateWatcherResponse, error) {
		return link.files().CreateWatcher(ctx, &guestv1.CreateWatcherRequest{Id: watcher.ID, Watch: options.request(dir)})
	})
	return watcher, err
}

// ReadWatcher takes the changes since the last read.
func (s *Service) ReadWatcher(ctx context.Context, who auth.Principal, watcher WatcherRef) (*guestv1.ReadWatcherResponse, error) {
	return call(ctx, s, watcher.delivery(who), s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ReadWatcherResponse, error) {
		return link.files().ReadWatcher(ctx, &guestv1.ReadWatcherRequest{Id: watcher.ID})
	})
}

// DeleteWatcher ends a watcher.
func (s *Service) DeleteWatcher(ctx context.Context, who auth.Principal, watcher WatcherRef) error {
	_, err := call(ctx, s, watcher.delivery(who), s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.DeleteWatcherResponse, error) {
		return link.files().DeleteWatcher(ctx, &guestv1.DeleteWatcherRequest{Id: watcher.ID})
	})
	return err
}
