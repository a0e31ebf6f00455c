package volume

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// signer stands in for the scheduler in front of a store in a folder.
type signer struct {
	pb.ObjectServiceClient
	folder objectstore.Folder
	// beforeUpload runs once a save has its instant, and can fail it.
	beforeUpload func() error
}

const tenant = "tenant"

func (s *signer) BeginUpload(_ context.Context, request *pb.BeginUploadRequest) (*pb.BeginUploadResponse, error) {
	key := chunks.Key{TenantID: tenant, OwnerID: request.GetOwnerId(), Epoch: request.GetEpoch(), Index: chunks.Digest(request.GetIndex())}
	if hook := s.beforeUpload; hook != nil {
		s.beforeUpload = nil
		if err := hook(); err != nil {
			return nil, err
		}
	}
	return &pb.BeginUploadResponse{StoredKey: key.String()}, nil
}

func (s *signer) links(ctx context.Context, digests [][]byte, onlyLacking bool) (*pb.ChunkLinks, error) {
	signed := &pb.ChunkLinks{}
	for _, digest := range digests {
		name := chunks.Name(tenant, chunks.Digest(digest))
		if has, _ := s.folder.Has(ctx, name); !has || !onlyLacking {
			signed.Links = append(signed.Links, &pb.ChunkLink{Chunk: digest, Link: &pb.ObjectLink{Name: name}})
		}
	}
	return signed, nil
}

func (s *signer) SignUploads(ctx context.Context, request *pb.SignUploadsRequest) (*pb.ChunkLinks, error) {
	return s.links(ctx, request.GetChunks(), true)
}

func (s *signer) SignDownloads(ctx context.Context, request *pb.SignDownloadsRequest) (*pb.ChunkLinks, error) {
	return s.links(ctx, request.GetChunks(), false)
}

func (*signer) ReportDamage(context.Context, *pb.ReportDamageRequest) (*pb.ReportDamageResponse, error) {
	return &pb.ReportDamageResponse{}, nil
}

// host is a store, and one volume as its scheduler sees it.
type host struct {
	*Store
	t      *testing.T
	signer *signer
	row    *agentv1.OpenVolumeRequest
}

func newHost(t *testing.T, maxBytes, maxEntries uint64) *host {
	h := &host{t: t, signer: &signer{folder: objectstore.Folder(t.TempDir())}}
	h.row = &agentv1.OpenVolumeRequest{VolumeId: ids.New(), Epoch: 1, MaxBytes: maxBytes, MaxEntries: maxEntries}
	h = h.neighbour()
	h.status()
	return h
}

// neighbour returns an empty host with the same object store and row.
func (h *host) neighbour() *host {
	other := &host{t: h.t, signer: h.signer, row: h.row}
	other.start(Config{Dir: h.t.TempDir(), Objects: chunks.NewClient(h.signer, string(h.signer.folder)), MakeRoom: func(int64) error { return nil }})
	return other
}

func (h *host) start(config Config) {
	var err error
	h.Store, err = Open(config)
	require.NoError(h.t, err)
	h.t.Cleanup(h.Close)
}

func (h *host) restart(meanwhile func()) {
	h.Close()
	meanwhile()
	h.start(h.config)
}

func (h *host) open() (*agentv1.VolumeStatus, error) { return h.OpenVolume(h.t.Context(), h.row) }

func (h *host) status() *agentv1.VolumeStatus {
	h.t.Helper()
	status, err := h.open()
	require.NoError(h.t, err)
	return status
}

func (h *host) used() usage {
	status := h.status()
	return usage{int64(status.GetUsedBytes()), int64(status.GetEntries())}
}

func (h *host) trySave(release bool) (*agentv1.SaveVolumeResponse, error) {
	return h.SaveVolume(h.t.Context(), &agentv1.SaveVolumeRequest{VolumeId: h.row.GetVolumeId(), Epoch: h.row.GetEpoch(), Release: release})
}

func (h *host) save(release bool) *agentv1.SaveVolumeResponse {
	h.t.Helper()
	saved, err := h.trySave(release)
	require.NoError(h.t, err)
	h.row.StoredKey = saved.GetStoredKey()
	return saved
}

// moved returns a new host that has fetched the row's key.
func (h *host) moved() *host {
	other := h.neighbour()
	h.row.Epoch++
	other.status()
	return other
}

func (h *host) at(path string) *agentv1.VolumePath {
	return &agentv1.VolumePath{VolumeId: h.row.GetVolumeId(), Epoch: h.row.GetEpoch(), Path: []byte(path)}
}

func (h *host) request(method, path, options string, body io.Reader) *http.Request {
	query := url.Values{"volume": {h.row.GetVolumeId()}, "epoch": {strconv.FormatUint(h.row.GetEpoch(), 10)}, "path": {path}}
	return httptest.NewRequest(method, volumelink.FilePath+"?"+query.Encode()+"&"+options, body)
}

func (h *host) send(request *http.Request) (string, error) {
	mux, recorder := http.NewServeMux(), httptest.NewRecorder()
	h.Route(mux)
	mux.ServeHTTP(recorder, request)
	return recorder.Body.String(), problem.FromResponse(recorder.Result())
}

func (h *host) put(path, options, contents string) error {
	_, err := h.send(h.request(http.MethodPut, path, options, strings.NewReader(contents)))
	return err
}

func (h *host) get(path string) (string, error) {
	return h.send(h.request(http.MethodGet, path, "", nil))
}

func (h *host) write(path, contents string) {
	h.t.Helper()
	require.NoError(h.t, h.put(path, "", contents))
}

func (h *host) requireFile(path, want string) {
	h.t.Helper()
	found, err := h.get(path)
	require.NoError(h.t, err)
	require.True(h.t, found == want, "%s holds %.40q", path, found)
}

// tree describes everything but the times of the last change, which a fetch renews.
func (h *host) tree() (lines []string) {
	listed, err := h.ListEntries(h.t.Context(), &agentv1.ListEntriesRequest{At: h.at("/"), Depth: 1000})
	require.NoError(h.t, err)
	for _, each := range listed.GetEntries() {
		each.ChangedAt = nil
		lines = append(lines, each.String())
	}
	return lines
}

func requireProblem(t *testing.T, want problem.Code, err error) {
	t.Helper()
	require.True(t, problem.Is(err, want), "want the problem %s, got %v", want, err)
}

// guest speaks to a mount as a guest's kernel would, or as it should not.
type guest struct {
	t     *testing.T
	conn  net.Conn
	ended chan error
	// last is the latest request, for a repeat.
	last []byte
}

// connect begins with whatever it is given.
func (h *host) connect(readOnly bool, greeting ...any) *guest {
	mount, err := h.Mount(h.row.GetVolumeId(), ids.New(), "/data", readOnly)
	require.NoError(h.t, err)
	return h.serve(mount, greeting...)
}

func (h *host) serve(mount *Mount, greeting ...any) *guest {
	near, far := net.Pipe()
	g := &guest{t: h.t, conn: near, ended: make(chan error, 1)}
	go func() {
		err := mount.Serve(far)
		mount.Close()
		g.ended <- err
		_ = far.Close()
	}()
	h.t.Cleanup(func() { _ = near.Close() })
	_, _ = near.Write(encode(greeting...))
	return g
}

func (h *host) guest() *guest { return h.connect(false, volumelink.Hello{Linux: true}) }

// encode ends each string with a zero.
func encode(parts ...any) []byte {
	var encoded bytes.Buffer
	for _, part := range parts {
		if text, ok := part.(string); ok {
			part = []byte(text + "\x00")
		}
		if err := binary.Write(&encoded, binary.LittleEndian, part); err != nil {
			panic(err)
		}
	}
	return encoded.Bytes()
}

func (g *guest) call(operation volumelink.Operation, node uint64, parts ...any) ([]byte, unix.Errno) {
	body := encode(parts...)
	header := volumelink.RequestHeader{Length: uint32(volumelink.RequestHeaderBytes + len(body)), Operation: operation, Node: node, UID: 5, GID: 6}
	g.last = encode(volumelink.Prefix{Token: rand.Uint64()}, header, body)
	return g.exchange(g.last)
}

func (g *guest) repeat() ([]byte, unix.Errno) {
	g.last[8] = 1
	return g.exchange(g.last)
}

func (g *guest) exchange(frame []byte) ([]byte, unix.Errno) {
	_, err := g.conn.Write(frame)
	require.NoError(g.t, err)
	reply, err := volumelink.ReadMessage(g.conn, make([]byte, 8<<10), volumelink.ReplyHeaderBytes)
	require.NoError(g.t, err)
	return reply[volumelink.ReplyHeaderBytes:], unix.Errno(-int32(binary.LittleEndian.Uint32(reply[4:])))
}

func (g *guest) expect(want unix.Errno, operation volumelink.Operation, node uint64, parts ...any) []byte {
	g.t.Helper()
	reply, errno := g.call(operation, node, parts...)
	require.Equal(g.t, want, errno, "operation %d: %v", operation, errno)
	return reply
}

// entry returns the node that a request answers with.
func (g *guest) entry(operation volumelink.Operation, node uint64, parts ...any) uint64 {
	g.t.Helper()
	return binary.LittleEndian.Uint64(g.expect(0, operation, node, parts...))
}

func (g *guest) create(folder uint64, name string) uint64 {
	g.t.Helper()
	return g.entry(volumelink.Create, folder, createIn{Flags: unix.O_RDWR | unix.O_EXCL, Mode: 0o644}, name)
}

func (g *guest) mkdir(folder uint64, name string) uint64 {
	g.t.Helper()
	return g.entry(volumelink.MkDir, folder, mkDirIn{Mode: 0o755}, name)
}

func (g *guest) write(want unix.Errno, node uint64, offset int64, data string) {
	g.t.Helper()
	g.expect(want, volumelink.Write, node, transferIn{Offset: offset, Size: uint32(len(data))}, []byte(data))
}

func (g *guest) read(node uint64) string {
	g.t.Helper()
	return string(g.expect(0, volumelink.Read, node, transferIn{Size: 4096}))
}

func (g *guest) leave() {
	require.NoError(g.t, g.conn.Close())
	require.ErrorIs(g.t, <-g.ended, io.EOF)
}
