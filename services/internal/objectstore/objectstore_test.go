package objectstore_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/tests3"
)

func open(t *testing.T, config objectstore.Config) objectstore.Store {
	store, err := config.Open()
	require.NoError(t, err)
	return store
}

func all(contents io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer contents.Close()
	data, err := io.ReadAll(contents)
	return string(data), err
}

func sign(t *testing.T, store objectstore.Store, method, name string, lifetime time.Duration) objectstore.Link {
	link, err := store.Sign(t.Context(), method, name, lifetime)
	require.NoError(t, err)
	return link
}

// conform checks what every store must do.
func conform(t *testing.T, store objectstore.Store, guest objectstore.Guest) {
	ctx := t.Context()
	holds := func(t *testing.T, name, want string) {
		t.Helper()
		found, err := all(store.Get(ctx, name))
		require.NoError(t, err)
		require.True(t, found == want, "%s has other contents", name)
		has, err := store.Has(ctx, name)
		require.NoError(t, err)
		require.True(t, has)
	}
	lacks := func(t *testing.T, name string) {
		t.Helper()
		_, err := store.Get(ctx, name)
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, err = guest.Get(ctx, sign(t, store, http.MethodGet, name, time.Minute))
		require.ErrorIs(t, err, fs.ErrNotExist)
		has, err := store.Has(ctx, name)
		require.NoError(t, err)
		require.False(t, has)
	}
	t.Run("an object is written, replaced and deleted", func(t *testing.T) {
		lacks(t, "a/b/object")
		for _, contents := range []string{"first", "second", ""} {
			require.NoError(t, store.Put(ctx, "a/b/object", strings.NewReader(contents), int64(len(contents))))
			holds(t, "a/b/object", contents)
		}
		for range 2 {
			require.NoError(t, store.Delete(ctx, "a/b/object"))
			lacks(t, "a/b/object")
		}
	})
	t.Run("an object may be larger than one part", func(t *testing.T) {
		large := make([]byte, 17<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(large)
		require.NoError(t, store.Put(ctx, "large", bytes.NewReader(large), int64(len(large))))
		holds(t, "large", string(large))
	})
	t.Run("a write that breaks off changes nothing", func(t *testing.T) {
		require.NoError(t, store.Put(ctx, "kept", strings.NewReader("old"), 3))
		for _, name := range []string{"kept", "never"} {
			require.Error(t, store.Put(ctx, name, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("broken"))), 8))
		}
		holds(t, "kept", "old")
		lacks(t, "never")
	})
	t.Run("a guest follows links", func(t *testing.T) {
		require.NoError(t, guest.Put(ctx, sign(t, store, http.MethodPut, "linked/object", time.Minute), []byte("by a guest")))
		holds(t, "linked/object", "by a guest")
		found, err := all(guest.Get(ctx, sign(t, store, http.MethodGet, "linked/object", time.Minute)))
		require.NoError(t, err)
		assert.Equal(t, "by a guest", found)
	})
	t.Run("a name stays inside the store", func(t *testing.T) {
		for _, name := range []string{"", ".", "../out", "/out", "a//b", "a/../../out"} {
			_, getErr := store.Get(ctx, name)
			_, hasErr := store.Has(ctx, name)
			_, signErr := store.Sign(ctx, http.MethodGet, name, time.Minute)
			for _, err := range []error{getErr, hasErr, signErr, store.Delete(ctx, name), store.Put(ctx, name, strings.NewReader(""), 0)} {
				assert.ErrorIs(t, err, fs.ErrInvalid, name)
			}
		}
	})
}

func TestAFolder(t *testing.T) {
	dir := t.TempDir()
	store := open(t, objectstore.Config{Location: dir})
	conform(t, store, objectstore.Guest{Folder: objectstore.Folder(dir)})
	_, err := objectstore.Guest{}.Get(t.Context(), sign(t, store, http.MethodGet, "kept", time.Minute))
	assert.ErrorContains(t, err, "--object-store")
}

func TestWhatRootWritesBelongsToTheFoldersOwner(t *testing.T) {
	const owner = 4321
	dir, found := t.TempDir(), 0
	require.NoError(t, os.Chown(dir, owner, owner))
	require.NoError(t, objectstore.Folder(dir).Put(t.Context(), "a/b/object", strings.NewReader("x"), 1))
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		require.NoError(t, errors.Join(err, syscall.Stat(path, &stat)))
		assert.EqualValues(t, owner, stat.Uid, path)
		found++
		return nil
	}))
	assert.Equal(t, 5, found)
}

func TestS3(t *testing.T) {
	server, guest, ctx := tests3.Start(t), objectstore.Guest{}, t.Context()
	store := open(t, server.Config)
	conform(t, store, guest)
	unavailable := func(t *testing.T, err error) {
		t.Helper()
		require.True(t, problem.Is(err, problem.Unavailable), "%v", err)
		assert.NotContains(t, err.Error(), "X-Amz-Signature")
	}

	t.Run("a link is good for one method, one object and a while", func(t *testing.T) {
		reading, brief := sign(t, store, http.MethodGet, "kept", time.Minute), sign(t, store, http.MethodGet, "kept", time.Second)
		unavailable(t, guest.Put(ctx, reading, []byte("new")))
		unsigned, _, _ := strings.Cut(reading.URL, "?")
		for _, url := range []string{unsigned, strings.Replace(reading.URL, "/kept", "/large", 1), sign(t, store, http.MethodPut, "kept", time.Minute).URL} {
			_, err := guest.Get(ctx, objectstore.Link{URL: url})
			assert.ErrorContains(t, err, "403")
		}
		require.Eventually(t, func() bool {
			_, err := all(guest.Get(ctx, brief))
			return err != nil && strings.Contains(err.Error(), "403")
		}, time.Minute, 200*time.Millisecond)
	})
	t.Run("a wrong key is not taken for a missing object", func(t *testing.T) {
		config := server.Config
		config.SecretKey = "wrong"
		_, err := open(t, config).Has(ctx, "kept")
		unavailable(t, err)
	})
	t.Run("a service that is down is not taken for an empty one", func(t *testing.T) {
		server.Kill()
		_, err := store.Has(ctx, "kept")
		unavailable(t, err)
		_, err = guest.Get(ctx, sign(t, store, http.MethodGet, "kept", time.Minute))
		unavailable(t, err)
	})
}

func TestAGuestTriesAgainAndTellsABrokenTransfer(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Length", "8")
		_, _ = io.WriteString(w, "half")
	}))
	defer server.Close()
	found, err := all(objectstore.Guest{}.Get(t.Context(), objectstore.Link{URL: server.URL}))
	assert.Equal(t, "half", found)
	assert.True(t, problem.Is(err, problem.Unavailable), "%v", err)
}

func TestBadSettingsAreNamed(t *testing.T) {
	const endpoint = "https://s3.example.com"
	for want, config := range map[string]objectstore.Config{
		"must be a folder":   {Location: "gs://bucket"},
		"store is a folder":  {Location: "bucket", Endpoint: endpoint},
		`bucket "My Bucket"`: {Location: "s3://My Bucket", Endpoint: endpoint},
		"plain path":         {Location: "s3://bucket/../x", Endpoint: endpoint},
		"must be a URL":      {Location: "s3://bucket", Endpoint: "s3.example.com:9000"},
		"a secret key":       {Location: "s3://bucket/prefix/", Endpoint: endpoint, AccessKey: "key", SecretKey: "\r\n"},
	} {
		_, err := config.Open()
		assert.ErrorContains(t, err, want)
	}
}
