package volume

import (
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/problem"
	link "github.com/glovebox/glovebox/services/internal/volumelink"
)

func TestACopyWithoutItsAttributesIsLeftAlone(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("folder/file", "precious")
	paths, err := filepath.Glob(filepath.Join(h.config.Dir, h.row.GetVolumeId(), nodesDir, "*"))
	require.NoError(t, err)
	taken := map[string][]byte{}
	h.restart(func() {
		for _, path := range paths {
			value := make([]byte, 64)
			length, err := unix.Getxattr(path, attributesName, value)
			require.NoError(t, err)
			taken[path] = value[:length]
			require.NoError(t, unix.Removexattr(path, attributesName))
		}
	})
	_, err = h.open()
	requireProblem(t, problem.RuntimeFailed, err)
	h.restart(func() {
		for path, value := range taken {
			require.NoError(t, unix.Setxattr(path, attributesName, value, 0))
		}
	})
	h.requireFile("folder/file", "precious")
}

func TestLittleIsRememberedOfAPausedSandbox(t *testing.T) {
	h := newHost(t, 100, 10)
	h.write("file", "still open")
	first := h.guest()
	file := first.entry(link.Lookup, topID, "file")
	first.leave()
	holds := make([]link.Hold, link.MaxHolds)
	for i := range holds {
		holds[i] = link.Hold{Node: file + uint64(i), Count: 1}
	}
	g := h.connect(false, link.Hello{Holds: link.MaxHolds}, holds)
	g.expect(0, link.Unlink, topID, "file")
	g.leave()

	v := h.find(h.row.GetVolumeId())
	require.NoError(t, v.reading(func() error {
		require.Len(t, v.holds, 1)
		for _, held := range v.holds {
			require.Equal(t, maxRestingHolds, len(held))
		}
		return nil
	}))
	requireProblem(t, problem.DiskFull, h.put("other", "", noise(100)))
	require.Equal(t, "still open", h.guest().read(file))
}

// slowReader runs meanwhile once a download has begun.
type slowReader struct {
	*httptest.ResponseRecorder
	meanwhile func()
}

func (r slowReader) WriteHeader(status int) {
	r.meanwhile()
	r.ResponseRecorder.WriteHeader(status)
}

func TestADownloadKeepsItsFileCountedButLetsTheVolumeGo(t *testing.T) {
	h := newHost(t, 10, 10)
	h.write("file", "0123456789")
	reader := slowReader{httptest.NewRecorder(), func() {
		g := h.guest()
		g.expect(0, link.Unlink, topID, "file")
		g.leave()
		requireProblem(t, problem.DiskFull, h.put("other", "", "x"))
		h.save(true)
	}}
	h.transfer(download)(reader, h.request(http.MethodGet, "file", "", nil))
	require.Equal(t, "0123456789", reader.Body.String())
	h.row.Epoch++
	require.Equal(t, usage{}, h.used())
}

func TestAFullHostIsNotTakenForAFullVolume(t *testing.T) {
	h := newHost(t, 100, 10)
	h.config.ReserveBytes = math.MaxInt64
	requireProblem(t, problem.NoCapacity, h.put("file", "", "x"))
}
