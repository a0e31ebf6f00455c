package changes

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plenty = 64 << 20

func shell(t *testing.T, dir, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestChangesAreTheNetEffect(t *testing.T) {
	root := t.TempDir()
	shell(t, root, "mkdir -p a/run old proc; touch a/kept a/edited a/mode a/swapped old/inner")
	tracker := Track(root, plenty)
	shell(t, root, `echo x > a/edited; chmod 700 a/mode; mv old new; touch a.b a/run/pid proc/1 brief; rm brief a/swapped
		mkdir a/swapped; ln -s / a/swapped/link`)

	list := tracker.Changes()
	var found []string
	for _, item := range list.Items {
		found = append(found, strings.TrimPrefix(string(item.GetPath()), root)+" "+item.GetKind().String())
	}
	assert.Equal(t, []string{
		"/a.b KIND_CREATED",
		"/a/edited KIND_MODIFIED",
		"/a/mode KIND_MODIFIED",
		"/a/run/pid KIND_CREATED",
		"/a/swapped KIND_MODIFIED",
		"/a/swapped/link KIND_CREATED",
		"/new KIND_CREATED",
		"/new/inner KIND_CREATED",
		"/old KIND_DELETED",
		"/old/inner KIND_DELETED",
	}, found)
	assert.False(t, list.Truncated)
}

func TestTooManyChangesOrFilesAreFlagged(t *testing.T) {
	root := t.TempDir()
	roomy, cramped := Track(root, plenty), Track(root, 1000)
	first := filepath.Join(root, "0")
	require.NoError(t, os.WriteFile(first, nil, 0o600))
	for i := range maxItems {
		require.NoError(t, os.Link(first, filepath.Join(root, strconv.Itoa(i+1))))
	}

	list := roomy.Changes()
	assert.Len(t, list.Items, maxItems)
	assert.True(t, list.Truncated)
	assert.Equal(t, List{Truncated: true}, cramped.Changes())
}
