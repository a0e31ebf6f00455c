package conformance

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/sandbox"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	pb "github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

// broker stands in for the scheduler in front of a store in a folder. It keeps no tenant from another's objects.
type broker struct {
	pb.ObjectServiceClient
	store objectstore.Folder

	mutex  sync.Mutex
	tenant string
	// kept are the keys that rows would hold, and builds those that the fleet needs.
	kept, builds []string
	downloads    int
	down         bool
	// beforeSending runs before each batch of an upload.
	beforeSending func()
}

var errStoreDown = problem.New(problem.Unavailable, "the object store cannot be reached")

func (b *broker) set(change func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	change()
}

func (b *broker) BeginUpload(_ context.Context, request *pb.BeginUploadRequest) (*pb.BeginUploadResponse, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	key := chunks.Key{TenantID: b.tenant, OwnerID: request.GetOwnerId(), Epoch: request.GetEpoch(), Index: chunks.Digest(request.GetIndex())}
	return &pb.BeginUploadResponse{StoredKey: key.String()}, nil
}

func (b *broker) links(digests [][]byte, wanted func(name string) bool) (*pb.ChunkLinks, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.down {
		return nil, errStoreDown
	}
	signed := &pb.ChunkLinks{}
	for _, digest := range digests {
		if name := chunks.Name(b.tenant, chunks.Digest(digest)); wanted(name) {
			signed.Links = append(signed.Links, &pb.ChunkLink{Chunk: digest, Link: &pb.ObjectLink{Name: name}})
		}
	}
	return signed, nil
}

func (b *broker) SignUploads(ctx context.Context, request *pb.SignUploadsRequest) (*pb.ChunkLinks, error) {
	if b.beforeSending != nil {
		b.beforeSending()
	}
	return b.links(request.GetChunks(), func(name string) bool {
		has, _ := b.store.Has(ctx, name)
		return !has
	})
}

func (b *broker) SignDownloads(_ context.Context, request *pb.SignDownloadsRequest) (*pb.ChunkLinks, error) {
	return b.links(request.GetChunks(), func(string) bool { b.downloads++; return true })
}

func (*broker) ReportDamage(context.Context, *pb.ReportDamageRequest) (*pb.ReportDamageResponse, error) {
	return &pb.ReportDamageResponse{}, nil
}

func (b *broker) ListKept(context.Context, *pb.StoredKeys) (*pb.StoredKeys, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return &pb.StoredKeys{Keys: slices.Clone(b.kept)}, nil
}

func (b *broker) SignBlob(_ context.Context, request *pb.SignBlobRequest) (*pb.ObjectLink, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.down {
		return nil, errStoreDown
	}
	return &pb.ObjectLink{Name: imagestore.ObjectName(request.GetDigest())}, nil
}

func (b *broker) ListMemoryBuilds(context.Context, *pb.ListMemoryBuildsRequest) (*pb.ListMemoryBuildsResponse, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.down {
		return nil, errStoreDown
	}
	return &pb.ListMemoryBuildsResponse{MemoryBuilds: b.builds}, nil
}

// counted returns how many chunks were downloaded during work.
func (b *broker) counted(work func()) (downloads int) {
	b.set(func() { b.downloads = 0 })
	work()
	b.set(func() { downloads = b.downloads })
	return downloads
}

// agentState is all that makes an agent the suite's host.
type agentState struct {
	manager *sandbox.Manager
	config  sandbox.Config
	server  *httptest.Server
}

// fleet is two further agents, which share nothing but a store. Each in turn is the suite's host.
type fleet struct {
	*broker
	template string
	agents   map[string]agentState
	current  string
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{broker: &broker{store: objectstore.Folder(t.TempDir())}, agents: map[string]agentState{}}
	f.template = shellImage(t, imagestore.Store{}.Behind(f.store, t.TempDir()))
	t.Cleanup(func() { f.on("") })
	for _, name := range []string{"a", "b"} {
		config := host.config
		f.on(name)
		config.DataDir, config.ObjectStore = filepath.Join(f.agents[""].config.DataDir, "agent-"+name), ""
		config.CgroupParent, config.CacheMiB = "glovebox-test-"+ids.New(), 1
		config.Store = chunks.NewClient(f.broker, string(f.store))
		// It need not prove again what works on this machine.
		proofs, err := os.ReadFile(filepath.Join(f.agents[""].config.DataDir, "proved.json"))
		require.NoError(t, errors.Join(err, os.Mkdir(config.DataDir, 0o700)))
		require.NoError(t, os.WriteFile(filepath.Join(config.DataDir, "proved.json"), proofs, 0o600))
		host.config = config
		require.NoError(t, openHost())
		t.Cleanup(func() {
			f.on(name)
			require.NoError(t, errors.Join(closeHost(), os.RemoveAll(config.DataDir)))
		})
	}
	return f
}

// on makes the named agent the suite's host. The suite's own has no name.
func (f *fleet) on(name string) {
	f.agents[f.current] = agentState{host.Manager, host.config, host.server}
	next := f.agents[name]
	host.Manager, host.config, host.server, f.current = next.manager, next.config, next.server, name
}

// begin starts a subtest on the first agent, for a tenant of its own, and leaves both agents empty after it.
func (f *fleet) begin(t *testing.T) {
	f.set(func() { f.tenant, f.kept, f.down = ids.New(), nil, false })
	f.on("a")
	t.Cleanup(func() {
		for _, name := range []string{"a", "b"} {
			f.on(name)
			for id := range host.Sandboxes() {
				(&box{id: id}).delete(t)
			}
			snapshots, err := host.Snapshots()
			require.NoError(t, err)
			for _, id := range snapshots {
				deleteSnapshot(t, id)
			}
		}
	})
}

func (f *fleet) withTemplate(spec *agentv1.Spec) { spec.TemplateDigest = f.template }

// shellImage stores a template with the base template's shell, and a few mebibytes that do not compress.
func shellImage(t *testing.T, store imagestore.Store) string {
	t.Helper()
	base, err := os.Open(filepath.Join(host.config.RuntimeDir, "base", "rootfs.tar"))
	require.NoError(t, err)
	defer base.Close()
	file, err := os.Create(filepath.Join(t.TempDir(), "rootfs.tar"))
	require.NoError(t, err)
	archive := tar.NewWriter(file)
	add := func(name string, size int64, contents io.Reader) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755, Size: size}))
		_, err := io.CopyN(archive, contents, size)
		require.NoError(t, err)
	}
	wanted := map[string]string{
		"./usr/bin/dash":                                  "bin/sh",
		"./usr/lib/x86_64-linux-gnu/libc.so.6":            "lib/x86_64-linux-gnu/libc.so.6",
		"./usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2": "lib64/ld-linux-x86-64.so.2",
	}
	for files := tar.NewReader(base); len(wanted) > 0; {
		header, err := files.Next()
		require.NoError(t, err)
		if name, found := wanted[header.Name]; found {
			add(name, header.Size, files)
			delete(wanted, header.Name)
		}
	}
	add("ballast", 4<<20, rand.Reader)
	require.NoError(t, errors.Join(archive.Close(), file.Close()))
	digest, err := importRootfs(store, file.Name(), v1.Config{Env: []string{"PATH=/bin"}})
	require.NoError(t, err)
	return digest
}
