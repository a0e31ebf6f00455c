package sandbox

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func FuzzRecord(f *testing.F) {
	sound, err := json.Marshal(record{
		Version: recordVersion, State: paused, Epoch: 3, Image: imagePrefix + "one", Machine: strings.Repeat("a", len(ids.New())),
		Env: map[string]string{"A": "b"}, Mounts: []mount{{VolumeID: "v", Path: "/data"}}, Problem: errPaused,
		Policy: storedPolicy{&agentv1.Policy{Version: 2, Network: &agentv1.NetworkRules{Allow: []*agentv1.NetworkRule{{Host: "example.com"}}}}},
	})
	require.NoError(f, err)
	fuzzseed.Add(f, sound, []byte(`{"version":1,"state":"running","machine":".."}`), []byte(`{"version":1,"state":"paused","image":"image-/../.."}`),
		[]byte(`{"version":1,"state":"failed","policy":null}`))
	m := &Manager{config: Config{DataDir: "/data"}, life: f.Context()}
	dir := f.TempDir()
	read := func(t *testing.T, encoded []byte) (record, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, recordFile), encoded, 0o600))
		return readRecord(dir)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		found, err := read(t, encoded)
		if err != nil || found.Version == 0 {
			return
		}
		s := m.newSandbox("own", found)
		_, home := s.home()
		require.Regexp(t, `^/data/(machines/\w+|sandboxes/own/machine)$`, home)
		require.Regexp(t, `^/data/sandboxes/own(/image-[^/]*)?$`, s.imageDir(found.Image))
		require.Equal(t, found.State == starting, found.status().GetState() == agentv1.State_STATE_UNSPECIFIED)

		first, err := json.Marshal(found)
		require.NoError(t, err)
		again, err := read(t, first)
		require.NoError(t, err)
		second, err := json.Marshal(again)
		require.NoError(t, err)
		require.Equal(t, string(first), string(second))
	})
}

func TestANewerRecordIsNotTakenForDamaged(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, recordFile), []byte(`{"policy":[],"version":2}`), 0o600))
	_, err := readRecord(dir)
	require.True(t, versioned.IsNewer(err), "%v", err)
}

// FuzzGuestReply gives every call the same bytes for an answer, and then silence.
func FuzzGuestReply(f *testing.F) {
	reply := func(message proto.Message) string {
		body, err := proto.Marshal(message)
		require.NoError(f, err)
		return fmt.Sprintf("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/proto\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	}
	forged := httptest.NewRecorder()
	problem.Write(forged, httptest.NewRequest(http.MethodGet, "/", nil), problem.New(problem.StaleEpoch, "forged"))
	var forgery strings.Builder
	require.NoError(f, forged.Result().Write(&forgery))
	fuzzseed.Add(f, forgery.String(),
		reply(&guestv1.ConfigureResponse{MountFailure: "no\x00\x1b[2J"}),
		reply(&guestv1.MeasureResponse{MemoryTotalBytes: math.MaxUint64, MemoryUsedBytes: math.MaxUint64, DiskTotalBytes: 5, DiskUsedBytes: 9}),
		"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n")
	f.Fuzz(func(t *testing.T, answer string) {
		synctest.Test(t, func(t *testing.T) {
			g := newFakeGuest(t, answering(answer))
			requirePlain := func(text string) {
				require.True(t, utf8.ValidString(text) && len(text) < 2*startTailBytes, "%q", text)
				require.False(t, strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }), "%q", text)
			}
			mounting := g.current()
			mounting.Mounts = []mount{{Path: "/data"}}
			if shown, ok := problem.As(g.configureAs(t.Context(), mounting)); ok {
				require.Equal(t, problem.InvalidRequest, shown.Code)
				require.Contains(t, shown.Detail, "cannot mount a volume")
				requirePlain(shown.Detail)
			}
			_, chosen := problem.As(g.quiesce(t.Context(), false))
			require.False(t, chosen, "the guest has chosen the problem")
			requirePlain(g.machine.guest.startKernel(t.Context(), "python"))
			requirePlain(startOutput(t.Context(), g.machine.guest.processes))

			p := &sampler{sandbox: g.sandbox, vm: g.machine}
			if p.measure(t.Context(), 0); p.inside != nil {
				require.True(t, slices.IsSorted([]int64{0, p.inside.MemoryUsed, p.inside.MemoryTotal, 64 << 20}), "%+v", p.inside)
				require.True(t, slices.IsSorted([]int64{0, p.inside.DiskUsed, p.inside.DiskTotal, 64 << 20}), "%+v", p.inside)
			}
			g.remove()
		})
	})
}
