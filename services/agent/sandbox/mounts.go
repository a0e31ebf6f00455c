package sandbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/volume"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/tunnel"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// The pause before a mount's next connection doubles between these, while the guest keeps ending them.
const minReattachPause, maxReattachPause = 5 * time.Millisecond, time.Second

// mountFailureBytes is how much of a guest's reason an error quotes.
const mountFailureBytes = 300

// mount is a volume that a sandbox has been given.
type mount struct {
	VolumeID string `json:"volume_id"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only,omitempty"`
}

func mountsOf(spec *agentv1.Spec) (mounts []mount) {
	for _, each := range spec.GetMounts() {
		mounts = append(mounts, mount{VolumeID: each.GetVolumeId(), Path: each.GetPath(), ReadOnly: each.GetReadOnly()})
	}
	return mounts
}

func (r record) guestMounts() (mounts []*guestv1.VolumeMount) {
	for _, each := range r.Mounts {
		mounts = append(mounts, &guestv1.VolumeMount{VolumeId: each.VolumeID, Path: each.Path, ReadOnly: each.ReadOnly})
	}
	return mounts
}

// Volumes returns the host's volumes.
func (m *Manager) Volumes() *volume.Store { return m.volumes }

// serveMounts serves s.machine's volumes until it is detached. One that the host lacks is an error, and is served as a
// broken one, so that a guest which runs on does not wait for it.
func (s *sandbox) serveMounts() (err error) {
	var paths []string
	for _, each := range s.current().Mounts {
		paths = append(paths, each.Path)
	}
	if err := volumelink.CheckMountPaths(paths); err != nil {
		return err
	}
	vm := s.machine
	vm.stopMounts() // A machine that replaces another gets new connections.
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	vm.stopMounts = func() {
		cancel()
		serving.Wait()
	}
	for _, each := range s.current().Mounts {
		served, mountErr := s.manager.volumes.Mount(each.VolumeID, s.id, each.Path, each.ReadOnly)
		err = cmp.Or(err, mountErr)
		url := guestURL + volumelink.AttachPath + "?" + volumelink.AttachQuery(each.VolumeID, each.Path, each.ReadOnly)
		serving.Go(func() {
			defer served.Close()
			vm.guest.keepServing(ctx, url, served)
		})
	}
	return err
}

func (g *guestClient) keepServing(ctx context.Context, url string, served *volume.Mount) {
	for pause := minReattachPause; ctx.Err() == nil; pause = min(2*pause, maxReattachPause) {
		began := time.Now()
		dialling, cancel := context.WithTimeout(ctx, guestTimeout)
		conn, err := tunnel.DialURL(dialling, g.RoundTrip, url)
		cancel()
		if err == nil {
			stop := context.AfterFunc(ctx, conn.Reset)
			_ = served.Serve(conn) // A guest could fill the log with broken connections.
			stop()
			conn.Reset()
		}
		if time.Since(began) > maxReattachPause {
			pause = minReattachPause
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// keepUploadsOut is for a copy of the memory. An upload that was copied half done would go on in each copy, fail there, and
// clear away on a volume what the original is still writing.
func (s *sandbox) keepUploadsOut(ctx context.Context) (release func(), err error) {
	writable := slices.ContainsFunc(s.current().Mounts, func(each mount) bool { return !each.ReadOnly })
	if !writable || !slices.Contains(s.machine.driver.Info().Capabilities, driver.MemorySnapshot) {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	if s.fileUploads.Acquire(ctx, maxPasses) != nil {
		return nil, problem.New(problem.SandboxBusy, "an upload is under way, and the sandbox has a volume that its copies would share; try again when it has ended")
	}
	return func() { s.fileUploads.Release(maxPasses) }, nil
}

// checkMounted returns why a guest lacks one of its volumes.
func (r record) checkMounted(response *guestv1.ConfigureResponse) error {
	if int(response.GetMounted()) >= len(r.Mounts) {
		return nil
	}
	return problem.New(problem.InvalidRequest, "the sandbox cannot mount a volume at %s: %s",
		r.Mounts[response.GetMounted()].Path, tail(response.GetMountFailure(), mountFailureBytes))
}

// forgetMounts is for a sandbox that will not run here again.
func (s *sandbox) forgetMounts() {
	for _, each := range s.current().Mounts {
		s.manager.volumes.Forget(each.VolumeID, s.id)
	}
}
