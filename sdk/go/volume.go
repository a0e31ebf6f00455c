package glovebox

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"regexp"
	"sync/atomic"
)

var idPattern = regexp.MustCompile(`^[a-z0-9]{1,40}$`)

// Volume is named storage that outlives sandboxes. It is safe for concurrent use.
type Volume struct {
	ID    string
	Files VolumeFiles

	api  *API
	info atomic.Pointer[VolumeInfo]
}

// CreateVolume makes an empty volume. A size of 0 gives the default one.
func (c *Client) CreateVolume(ctx context.Context, name string, sizeMiB int, options ...CallOption) (*Volume, error) {
	return c.API.volumeHandle(c.API.CreateVolume(ctx, CreateVolumeRequest{Name: name, SizeMiB: sizeMiB}, options...))
}

// GetVolume reads a volume by its id, or else by its name.
func (c *Client) GetVolume(ctx context.Context, idOrName string) (*Volume, error) {
	missing := &Error{Problem: Problem{
		Status: http.StatusNotFound, Code: string(ErrNotFound), Detail: "there is no volume " + idOrName + "; check its name, or create it first",
	}}
	if idOrName == "" {
		return nil, missing
	}
	if idPattern.MatchString(idOrName) {
		if info, err := c.API.GetVolume(ctx, idOrName); !errors.Is(err, ErrNotFound) {
			return c.API.volumeHandle(info, err)
		}
	}
	for info, err := range c.API.ListVolumes(ctx, ListVolumesParams{Name: idOrName}) {
		return c.API.volumeHandle(&info, err)
	}
	return nil, missing
}

// Volume returns a handle without asking the server. Its Info has only the id until Refresh.
func (c *Client) Volume(id string) *Volume { return c.API.volumeOf(VolumeInfo{ID: id}) }

// ListVolumes goes through the volumes, newest first.
func (c *Client) ListVolumes(ctx context.Context) iter.Seq2[*Volume, error] {
	return func(yield func(*Volume, error) bool) {
		for info, err := range c.API.ListVolumes(ctx, ListVolumesParams{}) {
			if !yield(c.API.volumeHandle(&info, err)) {
				return
			}
		}
	}
}

func (a *API) volumeHandle(info *VolumeInfo, err error) (*Volume, error) {
	if err != nil {
		return nil, err
	}
	return a.volumeOf(*info), nil
}

func (a *API) volumeOf(info VolumeInfo) *Volume {
	volume := &Volume{ID: info.ID, Files: VolumeFiles{api: a, volume: info.ID}, api: a}
	volume.info.Store(&info)
	return volume
}

// Info returns the volume as the server last described it to this handle.
func (v *Volume) Info() VolumeInfo { return *v.info.Load() }

func (v *Volume) note(info *VolumeInfo, err error) error {
	if err == nil {
		v.info.Store(info)
	}
	return err
}

// Refresh reads the volume anew.
func (v *Volume) Refresh(ctx context.Context) error { return v.note(v.api.GetVolume(ctx, v.ID)) }

// Resize changes what the volume may hold, for running sandboxes too.
func (v *Volume) Resize(ctx context.Context, sizeMiB int) error {
	return v.note(v.api.ResizeVolume(ctx, v.ID, ResizeVolumeRequest{SizeMiB: sizeMiB}))
}

// Revert takes a lost volume back to its last save, and gives up what was written after that.
func (v *Volume) Revert(ctx context.Context) error { return v.note(v.api.RevertVolume(ctx, v.ID)) }

// Delete removes the volume and all that it holds. No sandbox may have it.
func (v *Volume) Delete(ctx context.Context) error { return v.api.DeleteVolume(ctx, v.ID) }

// At returns a mount of the volume, for CreateSandboxRequest.Volumes.
func (v *Volume) At(path string) MountRequest { return MountRequest{Volume: v.ID, Path: path} }

// ReadOnlyAt is At for a sandbox that must not change it.
func (v *Volume) ReadOnlyAt(path string) MountRequest {
	return MountRequest{Volume: v.ID, Path: path, ReadOnly: true}
}
