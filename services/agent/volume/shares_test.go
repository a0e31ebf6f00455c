package volume

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	link "github.com/glovebox/glovebox/services/internal/volumelink"
)

// sibling connects one of the mounts of a single sandbox.
func (h *host) sibling(path string, greeting ...any) *guest {
	mount, err := h.Mount(h.row.GetVolumeId(), "sandbox", path, false)
	require.NoError(h.t, err)
	return h.serve(mount, greeting...)
}

func TestASandboxsMountsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, 100, 10)
		deaf, second, other := h.sibling("/a", link.Hello{}), h.sibling("/b", link.Hello{}), h.guest()
		synctest.Wait()
		_, err := deaf.conn.Write(encode(link.Prefix{}, link.RequestHeader{Length: link.RequestHeaderBytes, Operation: link.StatFS}))
		require.NoError(t, err)
		synctest.Wait()
		made := make(chan uint64)
		go func() { made <- second.create(topID, "file") }()
		synctest.Wait()
		other.expect(unix.ENOENT, link.Lookup, topID, "file")

		// The first reply is never read, and holds up nothing for long.
		second.expect(0, link.FSync, <-made)
		second.leave()
		require.NoError(t, deaf.conn.Close())
		require.ErrorIs(t, <-deaf.ended, io.ErrClosedPipe)
		other.leave()
		require.Empty(t, h.shares.values)
	})
}

func TestASandboxsMountsShareOneBoundOnOpenFiles(t *testing.T) {
	h := newHost(t, 100, 10)
	file := h.guest().create(topID, "file")
	holds := make([]link.Hold, link.MaxHolds)
	for i := range holds {
		holds[i] = link.Hold{Node: uint64(i), Count: 1}
	}
	first := h.sibling("/a", link.Hello{Holds: link.MaxHolds}, holds)
	first.expect(unix.ENFILE, link.Open, file, openIn{})
	second := h.sibling("/b", link.Hello{Holds: link.MaxHolds}, holds)
	second.expect(unix.ENFILE, link.Open, file, openIn{})
	h.guest().expect(0, link.Open, file, openIn{})

	first.expect(0, link.Release, 7)
	second.expect(0, link.Open, file, openIn{})
	second.expect(unix.ENFILE, link.Open, topID, openIn{})
	first.leave()
	second.expect(0, link.Open, topID, openIn{})
}

func TestAListingIsNotTakenForThatOfAnotherMount(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("in-first", "")
	first := h.sibling("/a", link.Hello{})
	h.row.VolumeId = newHost(t, 100, 10).row.GetVolumeId()
	h.status()
	h.write("in-second", "")
	second := h.sibling("/b", link.Hello{})
	second.expect(0, link.ReadDir, topID, transferIn{Size: 4096})
	require.Contains(t, string(first.expect(0, link.ReadDir, topID, transferIn{Size: 4096})), "in-first")
	require.Contains(t, string(second.expect(0, link.ReadDir, topID, transferIn{Offset: parentPlace, Size: 4096})), "in-second")
}

// occupy asks for more slots than a host has, and keeps those that it gets until they are freed.
func occupy(t *testing.T, s *slots, tenantID string) (free func()) {
	ctx, free := context.WithCancel(t.Context())
	for range transfersPerHost + 1 {
		go func() { _ = s.run(ctx, tenantID, func() error { <-ctx.Done(); return nil }) }()
	}
	synctest.Wait()
	return free
}

func TestSavesAndFetchesAreBoundedForATenantAndAHost(t *testing.T) {
	for name, begin := range map[string]func(*host) (*slots, func() error){
		"a save": func(h *host) (*slots, func() error) {
			return h.saves, func() error {
				_, err := h.SaveVolume(h.t.Context(), &agentv1.SaveVolumeRequest{VolumeId: h.row.GetVolumeId(), Epoch: 1, TenantId: tenant})
				return err
			}
		},
		"a fetch": func(h *host) (*slots, func() error) {
			h.save(false)
			other := h.neighbour()
			return other.fetches, func() error { _, err := other.open(); return err }
		},
	} {
		for _, c := range []struct {
			name  string
			busy  []string
			waits bool
		}{{"beside another tenant", []string{"a"}, false}, {"behind its own", []string{tenant}, true}, {"on a full host", []string{"a", "b"}, true}} {
			t.Run(name+" "+c.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					bound, transfer := begin(newHost(t, 100, 10))
					var free func()
					for _, each := range c.busy {
						free = occupy(t, bound, each)
					}
					done := make(chan error, 1)
					go func() { done <- transfer() }()
					synctest.Wait()
					require.Equal(t, c.waits, len(done) == 0)
					free()
					require.NoError(t, <-done)
				})
			})
		}
	}
}
