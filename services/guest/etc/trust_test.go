package etc

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func certificate(name string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(strings.Repeat(name, 40))}))
}

// image lays out files. A content that begins with "->" makes a link.
func image(t *testing.T, files map[string]string) Root {
	root := Root(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(root.at(name)), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(root.at(target), root.at(name)))
		} else {
			require.NoError(t, os.WriteFile(root.at(name), []byte(content), 0o644))
		}
	}
	return root
}

func (r Root) read(t *testing.T, name string) string {
	content, err := os.ReadFile(r.at(name))
	require.NoError(t, err)
	return string(content)
}

func TestEveryFamilyTrustsTheAuthorityBesideItsOwnRoots(t *testing.T) {
	own, first, second := certificate("own"), certificate("first"), certificate("second")
	const fedora = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"
	for family, tc := range map[string]struct {
		files  map[string]string
		anchor string
		roots  string
	}{
		"Debian":             {map[string]string{bundles[0]: own}, anchors[0], own},
		"an unfinished line": {map[string]string{bundles[0]: strings.TrimSpace(own)}, anchors[0], strings.TrimSpace(own)},
		"Alpine":             {map[string]string{bundles[0]: own, "/etc/ssl/cert.pem": "->" + bundles[0]}, anchors[0], own},
		"Fedora": {map[string]string{
			fedora: own, "/etc/pki/tls/certs/ca-bundle.crt": "->" + fedora, "/etc/pki/ca-trust/source/anchors/README": "",
		}, anchors[1], own},
		"no bundle":       {nil, anchors[0], madeMark},
		"a dangling link": {map[string]string{bundles[0]: "->/missing"}, anchors[0], madeMark},
		"only Python's":   {map[string]string{"/usr/local/lib/python3.13/site-packages/certifi/cacert.pem": own}, anchors[0], madeMark + own},
	} {
		t.Run(family, func(t *testing.T) {
			root := image(t, tc.files)
			trust := &Trust{Root: root}
			expect := func(authority string) {
				t.Helper()
				require.NoError(t, trust.Install(authority))
				assert.True(t, trust.Holds(authority))
				assert.Equal(t, tc.roots+addedMark+authority, root.read(t, trust.Env()["SSL_CERT_FILE"]))
				assert.Equal(t, authority, root.read(t, trust.Env()["NODE_EXTRA_CA_CERTS"]))
				assert.Equal(t, authority, root.read(t, tc.anchor))
			}
			require.NoError(t, trust.Install(""))
			assert.False(t, trust.Holds(first))
			expect(first)
			trust = &Trust{Root: root} // As after a start from the disk alone.
			expect(first)
			expect(second)
			assert.True(t, Owned(tc.anchor))

			require.NoError(t, trust.Install(""))
			assert.Equal(t, tc.roots, root.read(t, trust.Env()["SSL_CERT_FILE"]))
			assert.NoFileExists(t, root.at(tc.anchor))
		})
	}
}

func TestTheAuthorityLeavesABundleThatWasMadeAgain(t *testing.T) {
	a, b, authority := certificate("a"), certificate("b"), certificate("authority")
	assert.Equal(t, a+b, string(without([]byte(a+authority+b), []byte(authority))))
	assert.Equal(t, a+b, string(without([]byte(a+b+authority), []byte(authority))))
	assert.Empty(t, WithoutCA([]byte(madeMark+authority)))
}
