package conformance

import (
	"context"
	"fmt"
	"path"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func entriesAreDescribedAndPaged(t *testing.T, b *box) {
	b.run(t, "mkdir -p listed/dir; cd listed; printf abc >file; chmod 4750 file; touch -d @1000000000 file; ln -s file link; mkfifo pipe; touch .hidden")
	stat, err := b.files.Stat(t.Context(), &guestv1.StatRequest{Path: []byte("listed/file")})
	require.NoError(t, err)
	file := stat.GetFile()
	assert.Equal(t, "/home/user/listed/file 3 4750 user user 1000000000", fmt.Sprintf("%s %d %o %s %s %d",
		file.GetPath(), file.GetSizeBytes(), file.GetMode(), file.GetOwner(), file.GetGroup(), file.GetModifiedAt().GetSeconds()))

	list := func(after string) (entries []string, more bool) {
		page, err := b.files.ListDir(t.Context(), &guestv1.ListDirRequest{Path: []byte("listed"), Limit: 3, After: []byte(after)})
		require.NoError(t, err)
		for _, entry := range page.GetEntries() {
			entries = append(entries, fmt.Sprintf("%s %s%s", path.Base(string(entry.GetPath())), entry.GetType(), entry.GetSymlinkTarget()))
		}
		return entries, page.GetMore()
	}
	entries, more := list("")
	assert.Equal(t, []string{".hidden TYPE_FILE", "dir TYPE_DIRECTORY", "file TYPE_FILE"}, entries)
	assert.True(t, more)
	entries, more = list("dir")
	assert.Equal(t, []string{"file TYPE_FILE", "link TYPE_SYMLINKfile", "pipe TYPE_OTHER"}, entries)
	assert.False(t, more)

	for name, want := range map[string]problem.Code{
		"listed/missing": problem.FileNotFound, "listed/pipe": problem.InvalidRequest, "/root": problem.PermissionDenied,
	} {
		_, err = b.files.ListDir(t.Context(), &guestv1.ListDirRequest{Path: []byte(name)})
		requireProblem(t, want, err)
	}
}

func entriesAreMadeMovedAndRemoved(t *testing.T, b *box) {
	makeDir := func(name string) error {
		_, err := b.files.MakeDir(t.Context(), &guestv1.MakeDirRequest{Path: []byte(name), Mode: new(uint32(0o777))})
		return err
	}
	move := func(from, to string, overwrite bool) error {
		_, err := b.files.Move(t.Context(), &guestv1.MoveRequest{Source: []byte(from), Destination: []byte(to), Overwrite: overwrite})
		return err
	}
	remove := func(name string, recursive bool) error {
		_, err := b.files.Remove(t.Context(), &guestv1.RemoveRequest{Path: []byte(name), Recursive: recursive})
		return err
	}

	require.NoError(t, makeDir("work/a"))
	require.NoError(t, makeDir("work/a"))
	assert.Equal(t, "755 777", b.run(t, "cd work; echo 1 >one; echo 2 >two; ln -s ../work self; echo $(stat -c %a . a)"))
	requireProblem(t, problem.AlreadyExists, makeDir("work/one"))

	requireProblem(t, problem.AlreadyExists, move("work/one", "work/two", false))
	requireProblem(t, problem.FileNotFound, move("work/none", "work/unmade/x", false))
	requireProblem(t, problem.InvalidRequest, move("work/a", "work/a/b/c", false))
	requireProblem(t, problem.PermissionDenied, move("work/one", "/etc/one", false))
	require.NoError(t, move("work/one", "work/two", true))
	require.NoError(t, move("work/two", "work/b/c/three", false))
	require.NoError(t, remove("work/self", true))
	assert.Equal(t, "a b 1", b.run(t, "cd work; echo * $(cat b/c/three)"))

	for _, name := range []string{"/", "/tmp/..", ""} {
		requireProblem(t, problem.InvalidRequest, remove(name, true))
	}
	requireProblem(t, problem.PermissionDenied, remove("/etc/passwd", false))
	requireProblem(t, problem.InvalidRequest, remove("work", false))
	require.NoError(t, remove("work", true))
	requireProblem(t, problem.FileNotFound, remove("work", true))
}

// watch is a stream of changes below the home directory.
type watch struct {
	*connect.ServerStreamForClient[guestv1.WatchResponse]
}

func (b *box) watch(t *testing.T, name string, recursive bool) watch {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	stream, err := b.files.Watch(ctx, &guestv1.WatchRequest{Path: []byte(name), Recursive: recursive})
	require.NoError(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	w := watch{stream}
	require.Empty(t, w.until(t, "READY "+name))
	return w
}

// until returns the events that came before the wanted one.
func (w watch) until(t *testing.T, wanted string) (earlier []string) {
	t.Helper()
	for {
		require.True(t, w.Receive(), "no %q after %q: %v", wanted, earlier, w.Err())
		event := strings.TrimPrefix(w.Msg().GetKind().String(), "KIND_") + " " + strings.TrimPrefix(string(w.Msg().GetPath()), "/home/user/")
		if event == wanted {
			return earlier
		}
		earlier = append(earlier, event)
	}
}

func aWatchFollowsNewDirectories(t *testing.T, b *box) {
	b.run(t, "mkdir -p seen/old")
	w := b.watch(t, "seen", true)
	for _, step := range [][2]string{
		{"touch seen/old/file", "CREATED seen/old/file"},
		{"mkdir -p seen/a/b; touch seen/a/b/file", "CREATED seen/a/b/file"},
		{"echo more >>seen/a/b/file", "MODIFIED seen/a/b/file"},
		{"mv seen/a seen/z", "MOVED seen/a"},
		{"true", "CREATED seen/z/b/file"},
		{"chmod 600 seen/z/b/file", "ATTRIBUTES seen/z/b/file"},
		{"rm seen/z/b/file", "DELETED seen/z/b/file"},
		{"rm -r seen", "DELETED seen"},
	} {
		b.run(t, step[0])
		w.until(t, step[1])
	}
	assert.False(t, w.Receive())
	require.NoError(t, w.Err())
}

func aWatchOutlastsAFilesReplacement(t *testing.T, b *box) {
	require.NoError(t, b.write(t.Context(), "single/file", "1"))
	file, dir := b.watch(t, "single/file", false), b.watch(t, "single", false)
	require.NoError(t, b.write(t.Context(), "single/other", "2"))
	require.NoError(t, b.write(t.Context(), "single/file", "3"))
	b.run(t, "echo 4 >>single/file")

	assert.Equal(t, []string{"CREATED single/file"}, file.until(t, "MODIFIED single/file"))
	assert.Equal(t, []string{"CREATED single/other", "CREATED single/file"}, dir.until(t, "MODIFIED single/file"))
}
