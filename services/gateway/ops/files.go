package ops

import (
	"context"
	"errors"
	"path"

	"connectrpc.com/connect"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const maxNameBytes = 255

// FileRef names a file, and the account whose permissions apply. Path need not be UTF-8.
type FileRef struct {
	SandboxID, Path, User string
	// Options may be nil.
	Options *guestv1.FileOptions
}

func (f FileRef) reading(who auth.Principal) delivery {
	return delivery{who: who, scope: auth.FilesRead, sandboxID: f.SandboxID, readOnly: true}
}

func (f FileRef) writing(who auth.Principal) delivery {
	return delivery{who: who, scope: auth.FilesWrite, sandboxID: f.SandboxID}
}

// StatFile describes a file.
func (s *Service) StatFile(ctx context.Context, who auth.Principal, file FileRef) (*guestv1.FileInfo, error) {
	response, err := call(ctx, s, file.reading(who), s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.StatResponse, error) {
		return link.files().Stat(ctx, &guestv1.StatRequest{Path: []byte(file.Path), User: file.User, Options: file.Options})
	})
	return checkFile(response.GetFile(), err)
}

// ListFiles lists a directory in name order.
func (s *Service) ListFiles(ctx context.Context, who auth.Principal, dir FileRef, page PageRequest) (Page[*guestv1.FileInfo], error) {
	after, err := page.name()
	if err != nil {
		return Page[*guestv1.FileInfo]{}, err
	}
	response, err := call(ctx, s, dir.reading(who), s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ListDirResponse, error) {
		return link.files().ListDir(ctx, &guestv1.ListDirRequest{
			Path: []byte(dir.Path), User: dir.User, Limit: uint32(page.Limit), After: []byte(after), Options: dir.Options,
		})
	})
	if err != nil {
		return Page[*guestv1.FileInfo]{}, err
	}
	result := Page[*guestv1.FileInfo]{Items: response.Entries}
	if len(result.Items) > page.Limit {
		return Page[*guestv1.FileInfo]{}, errMalformedAnswer
	}
	if response.More && len(result.Items) > 0 {
		last := path.Base(string(result.Items[len(result.Items)-1].Path))
		// A cursor that does not advance would keep a client paging for ever.
		if len(last) > maxNameBytes || last <= after {
			return Page[*guestv1.FileInfo]{}, errMalformedAnswer
		}
		result.Next = nameCursor(last)
	}
	return result, nil
}

// EnsureDirectory makes a directory and its missing parents, unless it exists. A nil mode means 0755.
func (s *Service) EnsureDirectory(ctx context.Context, who auth.Principal, dir FileRef, mode *uint32) (_ *guestv1.FileInfo, existed bool, _ error) {
	response, err := call(ctx, s, dir.writing(who), s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.MakeDirResponse, error) {
		return link.files().MakeDir(ctx, &guestv1.MakeDirRequest{Path: []byte(dir.Path), User: dir.User, Mode: mode, Options: dir.Options})
	})
	made, err := checkFile(response.GetFile(), err)
	return made, response.GetExisted(), err
}

// MoveFile moves a file or a directory.
func (s *Service) MoveFile(ctx context.Context, who auth.Principal, source FileRef, destination string, overwrite bool) (*guestv1.FileInfo, error) {
	response, err := call(ctx, s, source.writing(who), s.config.SlowAnswerTimeout, func(ctx context.Context, link *link) (*guestv1.MoveResponse, error) {
		return link.files().Move(ctx, &guestv1.MoveRequest{
			Source: []byte(source.Path), Destination: []byte(destination), User: source.User, Overwrite: overwrite, Options: source.Options,
		})
	})
	return checkFile(response.GetFile(), err)
}

// RemoveFile removes a file or a directory.
func (s *Service) RemoveFile(ctx context.Context, who auth.Principal, file FileRef, recursive bool) error {
	_, err := call(ctx, s, file.writing(who), s.config.SlowAnswerTimeout, func(ctx context.Context, link *link) (*guestv1.RemoveResponse, error) {
		return link.files().Remove(ctx, &guestv1.RemoveRequest{Path: []byte(file.Path), User: file.User, Recursive: recursive, Options: file.Options})
	})
	return err
}

func checkFile(file *guestv1.FileInfo, err error) (*guestv1.FileInfo, error) {
	if err == nil && file == nil {
		return nil, errMalformedAnswer
	}
	return file, err
}

// Watch is the changes to a directory.
type Watch struct {
	stream *guestStream[guestv1.WatchResponse]
	begun  bool
}

// OpenWatch begins to watch a directory. The result lasts as long as ctx, and must be closed.
func (s *Service) OpenWatch(ctx context.Context, who auth.Principal, dir FileRef, options WatchOptions) (*Watch, error) {
	stream, err := openStream(ctx, s, dir.reading(who), s.config.SlowAnswerTimeout,
		func(ctx context.Context, link *link) (*connect.ServerStreamForClient[guestv1.WatchResponse], error) {
			return link.files().Watch(ctx, options.request(dir))
		})
	if err != nil {
		return nil, err
	}
	return &Watch{stream: stream}, nil
}

// Next returns the next change. A watch has no natural end, so its end is always an error.
func (w *Watch) Next(ctx context.Context) (*guestv1.WatchResponse, error) {
	if !w.begun || w.stream.Receive() {
		w.begun = true
		return w.stream.Msg(), nil
	}
	err := w.stream.link.explain(ctx, w.stream.Err())
	if err == nil || errors.Is(err, errMalformedAnswer) || problem.Is(err, problem.StaleEpoch) {
		err = problem.New(problem.Interrupted, "the watch was cut short; list the directory and watch it again")
	}
	return nil, err
}

// Close ends the watch.
func (w *Watch) Close() { w.stream.close() }
