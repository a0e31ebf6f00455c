package conformance

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// put sends a body to one of the plain routes, with the query given as names and values in turn.
func (b *box) put(ctx context.Context, route string, body io.Reader, query ...string) error {
	response, err := b.send(ctx, http.MethodPut, route, queryOf(query), nil, body)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (b *box) get(ctx context.Context, route string, query ...string) ([]byte, error) {
	response, err := b.send(ctx, http.MethodGet, route, queryOf(query), nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func queryOf(pairs []string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return query
}

func TestFiles(t *testing.T) {
	inOneSandbox(t, []behaviour{
		{"round trip", filesSurviveARoundTrip},
		{"ranges", downloadsHonourARange},
		{"replace", uploadsKeepModeOwnerAndLinks},
		{"aborted upload", anAbortedUploadLeavesTheOldFile},
		{"special files", onlyRegularFilesAreServed},
		{"permissions", fileRequestsHaveTheAccountsPermissions},
		{"archives", archivesSurviveARoundTrip},
		{"stat and list", entriesAreDescribedAndPaged},
		{"make, move and remove", entriesAreMadeMovedAndRemoved},
		{"watch a tree", aWatchFollowsNewDirectories},
		{"an elevated upload, its attributes and a watcher", anElevatedUploadIsDescribedAndWatched},
		{"watch a file", aWatchOutlastsAFilesReplacement},
	})
}

func filesSurviveARoundTrip(t *testing.T, b *box) {
	const name = "new/parents/ odd\n\xff&?#%"
	content := make([]byte, 3<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, b.put(t.Context(), guestlink.FilePath, bytes.NewReader(content), "path", name))

	sum := sha256.Sum256(content)
	assert.Equal(t, hex.EncodeToString(sum[:])+" - user 755 user 644", b.run(t, "echo $(cat new/parents/* | sha256sum) $(stat -c '%U %a' new new/parents/*)"))
	fetched, err := b.get(t.Context(), guestlink.FilePath, "path", "~/"+name)
	require.NoError(t, err)
	assert.Equal(t, sum, sha256.Sum256(fetched))

	require.NoError(t, b.write(t.Context(), name, ""))
	empty, err := b.read(t.Context(), name)
	require.NoError(t, err)
	assert.Empty(t, empty)
}

func downloadsHonourARange(t *testing.T, b *box) {
	require.NoError(t, b.write(t.Context(), "digits", "0123456789"))
	fetch := func(span string) (*http.Response, error) {
		return b.send(t.Context(), http.MethodGet, guestlink.FilePath, url.Values{"path": {"digits"}}, http.Header{"Range": {span}}, nil)
	}
	response, err := fetch("bytes=2-4")
	require.NoError(t, err)
	defer response.Body.Close()
	part, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "234", string(part))
	assert.Equal(t, http.StatusPartialContent, response.StatusCode)
	assert.Equal(t, "bytes 2-4/10", response.Header.Get("Content-Range"))
	assert.EqualValues(t, 3, response.ContentLength)

	_, err = fetch("bytes=10-")
	requireProblem(t, problem.InvalidRange, err)
}

func uploadsKeepModeOwnerAndLinks(t *testing.T, b *box) {
	b.run(t, "mkdir kept; cd kept; echo old >script; chmod 750 script; ln -s script link; ln -s absent dangling")
	require.NoError(t, b.put(t.Context(), guestlink.FilePath, strings.NewReader("new"), "path", "kept/link", "user", "root"))
	require.NoError(t, b.put(t.Context(), guestlink.FilePath, strings.NewReader("made"), "path", "kept/dangling", "mode", "666"))
	assert.Equal(t, "new made absent user 666 dangling user 777 link user 777 script user 750",
		b.run(t, "cd kept; echo $(cat script) $(cat absent) $(stat -c '%n %U %a' $(ls -A))"))

	requireProblem(t, problem.InvalidRequest, b.put(t.Context(), guestlink.FilePath, nil, "path", "kept/script", "mode", "999"))
	for _, name := range []string{"kept", "kept/unmade/", "kept/script/below", "/dev/null"} {
		requireProblem(t, problem.InvalidRequest, b.write(t.Context(), name, "x"))
	}
}

func anAbortedUploadLeavesTheOldFile(t *testing.T, b *box) {
	require.NoError(t, b.write(t.Context(), "aborted/file", "precious"))
	body, feed := io.Pipe()
	failed := make(chan error)
	go func() { failed <- b.put(t.Context(), guestlink.FilePath, body, "path", "aborted/file") }()
	_, err := feed.Write(make([]byte, 1<<20))
	require.NoError(t, err)
	b.waitUntil(t, "[ $(ls -A aborted | wc -l) = 2 ]")
	assert.Equal(t, "precious", b.run(t, "cat aborted/file"))

	feed.CloseWithError(errors.New("the client gave up"))
	require.Error(t, <-failed)
	b.waitUntil(t, `[ "$(ls -A aborted)" = file ]`)
	assert.Equal(t, "precious", b.run(t, "cat aborted/file"))
}

func onlyRegularFilesAreServed(t *testing.T, b *box) {
	b.run(t, "mkfifo fifo; ln -s loop loop")
	for name, want := range map[string]problem.Code{
		"missing": problem.FileNotFound, "/tmp": problem.InvalidRequest, "fifo": problem.InvalidRequest,
		"/dev/zero": problem.InvalidRequest, "loop": problem.InvalidRequest, "nul\x00": problem.InvalidRequest,
	} {
		_, err := b.read(t.Context(), name)
		requireProblem(t, want, err)
	}
	for _, name := range []string{"/proc/version", "/sys/devices/system/cpu/online"} {
		content, err := b.read(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, b.run(t, "cat "+name)+"\n", content)
	}
}

func fileRequestsHaveTheAccountsPermissions(t *testing.T, b *box) {
	b.run(t, `sudo sh -ec 'echo crew:x:4000:user >>/etc/group; mkdir owned; chown user owned; cd owned; echo secret | tee private shared fixed
		chmod 600 private; chgrp crew shared; chmod 660 shared'`)
	_, err := b.read(t.Context(), "owned/private")
	requireProblem(t, problem.PermissionDenied, err)
	requireProblem(t, problem.PermissionDenied, b.write(t.Context(), "owned/fixed", "x"))
	requireProblem(t, problem.PermissionDenied, b.write(t.Context(), "/etc/intruder", "x"))
	_, err = b.get(t.Context(), guestlink.ArchivePath, "path", "owned")
	requireProblem(t, problem.PermissionDenied, err)

	require.NoError(t, b.write(t.Context(), "owned/shared", "through a group"))
	assert.Equal(t, "root crew 660", b.run(t, "stat -c '%U %G %a' owned/shared"))
	_, err = b.get(t.Context(), guestlink.FilePath, "path", "/home/user/owned/shared", "user", "1234")
	requireProblem(t, problem.PermissionDenied, err)

	// Accounts take turns on the daemon's threads, and none may keep another's permissions.
	var requests sync.WaitGroup
	for i := range 40 {
		requests.Go(func() {
			user := []string{"root", "user"}[i%2]
			_, err := b.get(t.Context(), guestlink.FilePath, "path", "/home/user/owned/private", "user", user)
			assert.Equal(t, user == "root", err == nil, "%s: %v", user, err)
		})
	}
	requests.Wait()
}

func archivesSurviveARoundTrip(t *testing.T, b *box) {
	const survey = `cd %s; find . -mindepth 1 ! -type p -printf '%%p %%y %%m %%u %%Ts %%l\n' | sort; stat -c %%h hard; cat locked/file`
	b.run(t, `mkdir -p tree/locked tree/empty; cd tree; seq 3 >locked/file; ln locked/file hard; ln -s /usr/bin/python3 soft; mkfifo pipe
		chmod 751 hard; chmod 500 locked; touch -h -d 2001-02-03 locked hard soft; tar -czf ../tree.tgz --exclude pipe .`)
	original := b.run(t, fmt.Sprintf(survey, "tree"))

	packed, err := b.get(t.Context(), guestlink.ArchivePath, "path", "tree")
	require.NoError(t, err)
	require.NoError(t, b.write(t.Context(), "tree.tar", string(packed)))
	b.run(t, "mkdir by-tar; tar -xpf tree.tar -C by-tar")
	assert.Equal(t, original, b.run(t, fmt.Sprintf(survey, "by-tar")))

	zipped, err := b.get(t.Context(), guestlink.FilePath, "path", "tree.tgz")
	require.NoError(t, err)
	require.NoError(t, b.put(t.Context(), guestlink.ArchivePath, bytes.NewReader(zipped), "path", "by/daemon"))
	assert.Equal(t, original, b.run(t, fmt.Sprintf(survey, "by/daemon")))

	var escaping bytes.Buffer
	writer := tar.NewWriter(&escaping)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "/tmp"}))
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "out/escaped"}))
	require.NoError(t, writer.Close())
	requireProblem(t, problem.InvalidRequest, b.put(t.Context(), guestlink.ArchivePath, &escaping, "path", "confined"))
	b.run(t, "set -e; [ ! -e /tmp/escaped ]; mkdir midway; head -c 2000000 /dev/zero >midway/a; touch midway/b; chmod 0 midway/b")

	_, err = b.get(t.Context(), guestlink.ArchivePath, "path", "midway")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF, "a failure after the first bytes breaks the body")
}
