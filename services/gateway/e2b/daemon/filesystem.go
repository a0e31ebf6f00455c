package daemon

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	pageSize = 1000
	// A listing is one message, so it is held whole.
	maxListedEntries = 100_000
	maxListedBytes   = 16 << 20
	maxListedDepth   = 2048
)

type pathRequest struct{ Path string }

type entryResponse struct {
	Entry *entry `json:"entry"`
}

func (q request) about(name string) audit.Details { return audit.Details{"path": name, "user": q.user} }

func (q request) stat(ctx context.Context, in *pathRequest) (out entryResponse, err error) {
	err = q.do(ctx, auth.FilesRead, "file.stat", q.about(in.Path), func(ctx context.Context) error {
		file, err := q.gate.Ops.StatFile(ctx, q.Who, q.file(in.Path))
		out.Entry = entryOf(file)
		return err
	})
	return out, err
}

func (q request) makeDir(ctx context.Context, in *pathRequest) (out entryResponse, err error) {
	var existed bool
	err = q.do(ctx, auth.FilesWrite, "file.mkdir", q.about(in.Path), func(ctx context.Context) (err error) {
		var dir *guestv1.FileInfo
		dir, existed, err = q.gate.Ops.EnsureDirectory(ctx, q.Who, q.file(in.Path), nil)
		out.Entry = entryOf(dir)
		return err
	})
	switch {
	case problem.Is(err, problem.AlreadyExists):
		err = invalid("%.500q exists, and is not a directory", in.Path)
	case err == nil && existed:
		err = connect.NewError(connect.CodeAlreadyExists, fmt.Errorf("the directory %.500q exists already", in.Path))
	}
	return out, err
}

type moveRequest struct{ Source, Destination string }

func (q request) move(ctx context.Context, in *moveRequest) (out entryResponse, err error) {
	details := audit.Details{"source": in.Source, "destination": in.Destination, "user": q.user}
	err = q.do(ctx, auth.FilesWrite, "file.move", details, func(ctx context.Context) error {
		file, err := q.gate.Ops.MoveFile(ctx, q.Who, q.file(in.Source), fromHome(in.Destination), true)
		out.Entry = entryOf(file)
		return err
	})
	return out, err
}

func (q request) remove(ctx context.Context, in *pathRequest) (empty, error) {
	details := q.about(in.Path)
	details["recursive"] = true
	return empty{}, q.do(ctx, auth.FilesWrite, "file.remove", details, func(ctx context.Context) error {
		if err := q.gate.Ops.RemoveFile(ctx, q.Who, q.file(in.Path), true); !problem.Is(err, problem.FileNotFound) {
			return err
		}
		return nil
	})
}

type listRequest struct {
	Path  string
	Depth uint32
}

type listing struct {
	Entries []*entry `json:"entries,omitempty"`
	bytes   int
}

func (q request) listDir(ctx context.Context, in *listRequest) (out listing, err error) {
	err = q.do(ctx, auth.FilesRead, "file.list", q.about(in.Path), func(ctx context.Context) error {
		return out.add(fromHome(in.Path), min(max(in.Depth, 1), maxListedDepth), func(dir, cursor string) (ops.Page[*guestv1.FileInfo], error) {
			return q.gate.Ops.ListFiles(ctx, q.Who, q.file(dir), ops.PageRequest{Limit: pageSize, Cursor: cursor})
		})
	})
	return out, err
}

// add lists depth first, and follows no link below dir.
func (l *listing) add(dir string, depth uint32, read func(dir, cursor string) (ops.Page[*guestv1.FileInfo], error)) error {
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := read(dir, cursor)
		if err != nil {
			return err
		}
		// All of a page counts at once, since it is held while the directories in it are read.
		for _, file := range page.Items {
			l.bytes += max(proto.Size(file), maxListedBytes/maxListedEntries)
		}
		if l.bytes > maxListedBytes {
			return problem.New(problem.TooLarge, "a listing has at most %d entries and %d bytes; give a smaller depth, or run find", maxListedEntries, maxListedBytes)
		}
		for _, file := range page.Items {
			l.Entries = append(l.Entries, entryOf(file))
			if depth == 1 || file.Type != guestv1.FileInfo_TYPE_DIRECTORY {
				continue
			}
			// A directory may go while the listing is under way.
			if err := l.add(string(file.Path), depth-1, read); err != nil && !problem.Is(err, problem.FileNotFound) {
				return err
			}
		}
		cursor = page.Next
	}
	return nil
}
