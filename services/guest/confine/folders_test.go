package confine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestWritableFoldersFollowOnlyTheLinksThatTheSandboxCannotChange(t *testing.T) {
	root := t.TempDir()
	for link, target := range map[string]string{
		"/data": "var/lib/../data", "/var/run": "/run", "/dangling": "/srv/missing", "/all": "/", "/loop": "loop", "/kernel": "/proc/sys",
		"/home/user/cache": "/etc", "/home/user/up": "/", "/home/user/loop": "loop", "/via": "/home/user/cache", "/run/aimed": "/usr",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+link), 0o755))
		require.NoError(t, os.Symlink(target, root+link))
	}
	for names, want := range map[string]string{
		"/data /tmp/":                 "/tmp /var/data",
		"/dangling/deeper":            "/srv/missing/deeper",
		"/a/b /a /a-b /a":             "/a /a-b",
		"/var/run/app /dev/shm":       "",
		"/home/user/cache":            "/etc",
		"/home/user/cache /home/user": "/home/user",
		"/via/ssl /home/user":         "/home/user",
		"/home/user/up /home":         "/home",
		"/home/user/loop /home":       "/home",
		"/run/aimed":                  "",
	} {
		folders, err := resolveFolders(root, strings.Fields(names))
		require.NoError(t, err, names)
		assert.Equal(t, want, strings.Join(folders, " "), names)
	}
	for _, name := range []string{"/", "/all", "/loop", "/kernel", "/dev", "relative"} {
		_, err := resolveFolders(root, []string{name})
		assert.ErrorContains(t, err, name)
	}
}

func TestAPolicyIsNeverLoosened(t *testing.T) {
	var policy Policy
	for i, step := range []struct {
		request  *guestv1.FilesystemPolicy
		tighter  bool
		writable string
	}{
		{nil, false, ""},
		{&guestv1.FilesystemPolicy{ReadOnlyRoot: true, Writable: []string{"/none/a", "/none/b/c"}}, true, "/none/a /none/b/c"},
		{nil, false, "/none/a /none/b/c"},
		{&guestv1.FilesystemPolicy{ReadOnlyRoot: true, Writable: []string{"/none"}}, false, "/none/a /none/b/c"},
		{&guestv1.FilesystemPolicy{ReadOnlyRoot: true, Writable: []string{"/none/a/x", "/none/b", "/none/d"}}, true, "/none/a/x /none/b/c"},
		{&guestv1.FilesystemPolicy{NoRoot: true}, true, "/none/a/x /none/b/c"},
		{&guestv1.FilesystemPolicy{ReadOnlyRoot: true}, true, ""},
	} {
		next, tighter, err := policy.Tighten(step.request)
		require.NoError(t, err)
		assert.Equal(t, step.tighter, tighter, i)
		assert.Equal(t, step.writable, strings.Join(next.writable, " "), i)
		policy = next
	}
	assert.True(t, policy.NoRoot && policy.ReadOnlyRoot)
}

func TestAMountPointIsUnescaped(t *testing.T) {
	assert.Equal(t, "/a b\\040\n", unescape(`/a\040b\134040\012`))
}
