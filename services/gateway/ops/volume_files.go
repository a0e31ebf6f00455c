package ops

import (
	"context"

	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

const maxEntryBytes = 64 << 10

// VolumeFile names a file in a volume. Path need not be UTF-8.
type VolumeFile struct{ VolumeID, Path string }

// volumeLink carries one try of a request to the host of a volume.
type volumeLink struct {
	*link
	at *agentv1.VolumePath
}

func (l volumeLink) entries() agentv1.VolumeFileServiceClient {
	return agentv1.NewVolumeFileServiceClient(l.link, l.url, l.options())
}

func (l volumeLink) fileURL(query url.Values) string {
	query.Set("volume", l.at.GetVolumeId())
	query.Set("epoch", strconv.FormatUint(l.at.GetEpoch(), 10))
	query.Set("path", string(l.at.GetPath()))
	return l.url + volumelink.FilePath + "?" + query.Encode()
}

// onVolume calls send with a link to the volume's host, and again for as long as that is safe and may help. No route is
// cached: the scheduler must know of every write before it is made, or it would not save it.
func onVolume[Result any](
	ctx context.Context, s *Service, who auth.Principal, scope auth.Scope, file VolumeFile, send func(volumeLink) (Result, error),
) (result Result, err error) {
	if err := who.Require(scope); err != nil {
		return result, err
	}
	if _, err := s.volumeRow(ctx, who, file.VolumeID); err != nil {
		return result, err
	}
	request := &schedulerv1.ReachVolumeRequest{Caller: callerOf(who), VolumeId: file.VolumeID, Write: scope == auth.VolumesWrite}
	var route *schedulerv1.VolumeRoute
	var pause backoff
	var giveUp time.Time
	for {
		err := ask(ctx, s, func(ctx context.Context, request *schedulerv1.ReachVolumeRequest) (_ *schedulerv1.Done, err error) {
			route, err = s.volumeService().ReachVolume(ctx, request)
			return nil, err
		}, request)
		if err != nil {
			return result, err
		}
		via := volumeLink{
			&link{
				client: s.clients.For(rpc.Peer{Role: rpc.Agent, HostID: route.GetHostId()}), url: "https://" + route.GetAddress(),
				readLimit: maxAnswerBytes, silence: s.config.SlowAnswerTimeout,
			},
			&agentv1.VolumePath{VolumeId: file.VolumeID, Epoch: route.GetEpoch(), Path: []byte(file.Path)},
		}
		result, err = send(via)
		_, answered := problem.As(err)
		switch {
		case err != nil && ctx.Err() != nil:
			return result, ctx.Err()
		case err == nil, answered && !problem.Is(err, problem.StaleEpoch):
			return result, err
		case !answered && request.Write && via.connected.Load():
			return result, problem.New(problem.Interrupted,
				"the connection to the volume's host broke, so the request may or may not have taken effect; check before repeating it")
		case giveUp.IsZero():
			giveUp = time.Now().Add(s.config.RestartPatience)
		case time.Now().After(giveUp):
			slog.WarnContext(ctx, "a volume cannot be reached", "volume", file.VolumeID, "host", route.GetHostId(), "error", err)
			return result, problem.New(problem.Unavailable, "volume %s cannot be reached just now; try again shortly", file.VolumeID)
		}
		if err := pause.wait(ctx); err != nil {
			return result, err
		}
	}
}

// StatVolumeFile describes a file.
func (s *Service) StatVolumeFile(ctx context.Context, who auth.Principal, file VolumeFile) (*agentv1.VolumeEntry, error) {
	return onVolume(ctx, s, who, auth.VolumesRead, file, func(via volumeLink) (*agentv1.VolumeEntry, error) {
		return via.entries().StatEntry(ctx, &agentv1.StatEntryRequest{At: via.at})
	})
}

// ListVolumeFiles lists so many levels of a directory in name order, each directory before what it holds.
func (s *Service) ListVolumeFiles(ctx context.Context, who auth.Principal, dir VolumeFile, depth int, page PageRequest) (Page[*agentv1.VolumeEntry], error) {
	after, err := page.name()
	if err != nil {
		return Page[*agentv1.VolumeEntry]{}, err
	}
	listed, err := onVolume(ctx, s, who, auth.VolumesRead, dir, func(via volumeLink) (*agentv1.ListEntriesResponse, error) {
		return via.entries().ListEntries(ctx, &agentv1.ListEntriesRequest{At: via.at, Depth: uint32(depth), Limit: uint32(page.Limit), After: []byte(after)})
	})
	result := Page[*agentv1.VolumeEntry]{Items: listed.GetEntries()}
	if listed.GetMore() && len(result.Items) > 0 {
		// The host goes on after a path below the listed folder.
		last := string(result.Items[len(result.Items)-1].GetPath())
		if depth > 1 {
			last = strings.TrimPrefix(strings.TrimPrefix(last, path.Join("/", dir.Path)), "/")
		} else {
			last = path.Base(last)
		}
		result.Next = nameCursor(last)
	}
	return result, err
}

// MakeVolumeDirectory makes a directory. With parents it also makes those, and succeeds if the directory exists.
func (s *Service) MakeVolumeDirectory(
	ctx context.Context, who auth.Principal, dir VolumeFile, ownership *agentv1.Ownership, parents bool,
) (*agentv1.VolumeEntry, error) {
	return onVolume(ctx, s, who, auth.VolumesWrite, dir, func(via volumeLink) (*agentv1.VolumeEntry, error) {
		return via.entries().MakeFolder(ctx, &agentv1.MakeFolderRequest{At: via.at, Ownership: ownership, Parents: parents})
	})
}

// ChangeVolumeFile sets a file's mode, owner or group.
func (s *Service) ChangeVolumeFile(ctx context.Context, who auth.Principal, file VolumeFile, ownership *agentv1.Ownership) (*agentv1.VolumeEntry, error) {
	return onVolume(ctx, s, who, auth.VolumesWrite, file, func(via volumeLink) (*agentv1.VolumeEntry, error) {
		return via.entries().ChangeEntry(ctx, &agentv1.ChangeEntryRequest{At: via.at, Ownership: ownership})
	})
}

// MoveVolumeFile moves a file or a directory within its volume.
func (s *Service) MoveVolumeFile(ctx context.Context, who auth.Principal, source VolumeFile, destination string, overwrite bool) (*agentv1.VolumeEntry, error) {
	return onVolume(ctx, s, who, auth.VolumesWrite, source, func(via volumeLink) (*agentv1.VolumeEntry, error) {
		return via.entries().MoveEntry(ctx, &agentv1.MoveEntryRequest{At: via.at, Destination: []byte(destination), Overwrite: overwrite})
	})
}

// RemoveVolumeFile removes a file or a directory.
func (s *Service) RemoveVolumeFile(ctx context.Context, who auth.Principal, file VolumeFile, recursive bool) error {
	_, err := onVolume(ctx, s, who, auth.VolumesWrite, file, func(via volumeLink) (*agentv1.RemoveEntryResponse, error) {
		return via.entries().RemoveEntry(ctx, &agentv1.RemoveEntryRequest{At: via.at, Recursive: recursive})
	})
	return err
}

// DownloadVolumeFile reads a file, or the part that an HTTP Range names.
func (s *Service) DownloadVolumeFile(ctx context.Context, who auth.Principal, file VolumeFile, byteRange string) (Download, error) {
	return onVolume(ctx, s, who, auth.VolumesRead, file, func(via volumeLink) (Download, error) {
		return via.download(ctx, via.fileURL(url.Values{}), byteRange)
	})
}

// UploadVolumeFile writes a file atomically, and makes missing parents. ownership may be nil.
func (s *Service) UploadVolumeFile(
	ctx context.Context, who auth.Principal, file VolumeFile, ownership *agentv1.Ownership, overwrite bool, upload Upload,
) (*agentv1.VolumeEntry, error) {
	query := ownershipQuery(ownership)
	if !overwrite {
		query.Set("exclusive", "true")
	}
	return onVolume(ctx, s, who, auth.VolumesWrite, file, func(via volumeLink) (*agentv1.VolumeEntry, error) {
		request, body, err := upload.request(ctx, via.fileURL(query))
		if err != nil {
			return nil, err
		}
		entry, err := readEntry(via.transfer(request))
		switch used, readErr := body.takeBack(); {
		case err != nil && readErr != nil:
			return nil, errBodyCutShort
		case used && problem.Is(err, problem.StaleEpoch):
			return nil, problem.New(problem.Interrupted, "the volume was moved or resized during the upload; send it again")
		}
		return entry, err
	})
}

func ownershipQuery(ownership *agentv1.Ownership) url.Values {
	query := url.Values{}
	set := func(name string, value *uint32, base int) {
		if value != nil {
			query.Set(name, strconv.FormatUint(uint64(*value), base))
		}
	}
	if ownership != nil {
		set("uid", ownership.Uid, 10)
		set("gid", ownership.Gid, 10)
		set("mode", ownership.Mode, 8)
	}
	return query
}

func readEntry(response *http.Response, err error) (*agentv1.VolumeEntry, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := problem.FromResponse(response); err != nil {
		return nil, err
	}
	encoded, err := io.ReadAll(io.LimitReader(response.Body, maxEntryBytes))
	entry := &agentv1.VolumeEntry{}
	return entry, errors.Join(err, proto.Unmarshal(encoded, entry))
}
