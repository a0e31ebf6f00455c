package ops

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// These operations act as root, and are for a build's own sandboxes. No adapter offers them to callers.

// MarkLayer notes the state of a sandbox's files.
func (s *Service) MarkLayer(ctx context.Context, who auth.Principal, sandboxID string) error {
	return s.postForLayer(ctx, who, sandboxID, guestlink.LayerMarkPath, nil)
}

// TakeLayer kills a sandbox's commands, gives consume what changed since the mark, and moves the mark.
func (s *Service) TakeLayer(ctx context.Context, who auth.Principal, sandboxID string, consume func(io.Reader) error) error {
	return s.postForLayer(ctx, who, sandboxID, guestlink.LayerChangesPath, consume)
}

// TakeRoot kills a sandbox's commands, and gives consume all its files as a layer.
func (s *Service) TakeRoot(ctx context.Context, who auth.Principal, sandboxID string, consume func(io.Reader) error) error {
	return s.postForLayer(ctx, who, sandboxID, guestlink.LayerRootPath, consume)
}

// MountForStep shows source at target until the next layer is taken.
func (s *Service) MountForStep(ctx context.Context, who auth.Principal, sandboxID, source, target string, readOnly bool) error {
	query := url.Values{"source": {source}, "path": {target}}
	if readOnly {
		query.Set("read_only", "true")
	}
	return s.postForLayer(ctx, who, sandboxID, guestlink.LayerMountPath+"?"+query.Encode(), nil)
}

// Placement says where the files of a tar go, as guestlink.LayerFilesPath describes.
type Placement struct {
	Path  string
	As    guestlink.Destination
	Owner string
	// FolderMode is nil for the usual one.
	FolderMode *uint64
}

// PlaceFiles unpacks a tar in a sandbox as a COPY does.
func (s *Service) PlaceFiles(ctx context.Context, who auth.Principal, sandboxID string, at Placement, archive io.Reader) error {
	query := url.Values{"path": {at.Path}, "as": {string(at.As)}, "owner": {at.Owner}}
	if at.FolderMode != nil {
		query.Set("mode", strconv.FormatUint(*at.FolderMode, 8))
	}
	_, err := s.upload(ctx, building(who, sandboxID), guestlink.LayerFilesPath+"?"+query.Encode(), Upload{Body: archive, Length: -1})
	return err
}

func building(who auth.Principal, sandboxID string) delivery {
	return delivery{who: who, scope: auth.TemplatesWrite, sandboxID: sandboxID, leavePaused: true}
}

func (s *Service) postForLayer(ctx context.Context, who auth.Principal, sandboxID, target string, consume func(io.Reader) error) error {
	var body io.ReadCloser
	err := s.deliver(ctx, building(who, sandboxID), func(link *link) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, link.url+target, nil)
		if err != nil {
			return err
		}
		response, err := link.Do(request)
		if err != nil {
			return err
		}
		if err := problem.FromResponse(response); err != nil {
			response.Body.Close()
			return err
		}
		body = response.Body
		return nil
	})
	if err != nil {
		return err
	}
	defer body.Close()
	if consume == nil {
		return nil
	}
	return consume(layerBody{bodyWithin{body, ctx}})
}

// layerBody blames the sandbox for a layer that breaks off.
type layerBody struct{ bodyWithin }

func (b layerBody) Read(buffer []byte) (int, error) {
	n, err := b.bodyWithin.Read(buffer)
	if err != nil && err != io.EOF && b.ctx.Err() == nil { //nolint:errorlint // A reader's end is never wrapped.
		err = guestFault("the sandbox stopped sending its files before their end; build again")
	}
	return n, err
}
