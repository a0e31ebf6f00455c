package conformance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func anElevatedUploadIsDescribedAndWatched(t *testing.T, b *box) {
	const dir, name = "/opt", "/opt/elevated"
	options := &guestv1.FileOptions{Elevated: true, AttributePrefix: "user.a."}
	_, err := b.files.CreateWatcher(t.Context(), &guestv1.CreateWatcherRequest{
		Id: "kept", Watch: &guestv1.WatchRequest{Path: []byte(dir), Options: options, Describe: true, LocalOnly: true},
	})
	require.NoError(t, err)
	upload := func(query ...string) error {
		return b.put(t.Context(), guestlink.FilePath, strings.NewReader("x"), append(query, "path", name)...)
	}
	next := func() *guestv1.WatchResponse {
		for ; ; b.run(t, "true") {
			read, err := b.files.ReadWatcher(t.Context(), &guestv1.ReadWatcherRequest{Id: "kept"})
			require.NoError(t, err)
			if len(read.GetChanges()) > 0 {
				return read.GetChanges()[0]
			}
		}
	}

	require.NoError(t, upload("elevated", "true", "attribute", "user.a.key=a=b"))
	change := next()
	assert.Equal(t, []any{name, true, false}, []any{string(change.GetPath()), change.GetWritten(), change.GetReplaced()})
	assert.Equal(t, []any{"user", map[string]string{"user.a.key": "a=b"}}, []any{change.GetFile().GetOwner(), change.GetFile().GetAttributes()})
	require.NoError(t, upload("elevated", "true"))
	assert.True(t, next().GetReplaced())

	for range 8 { // No thread stays elevated.
		requireProblem(t, problem.PermissionDenied, upload())
	}
	requireProblem(t, problem.InvalidRequest, upload("elevated", "true", "attribute", "security.capability=x"))
	_, err = b.files.DeleteWatcher(t.Context(), &guestv1.DeleteWatcherRequest{Id: "kept"})
	require.NoError(t, err)
}
