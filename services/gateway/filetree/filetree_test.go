package filetree

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// tarOf takes entries written as "folder/", "file=content", "link->target" or "name=>hard link's target".
func tarOf(t require.TestingT, entries ...string) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		header, content := &tar.Header{Mode: 0o755, ModTime: time.Unix(0, 0)}, ""
		if name, target, found := strings.Cut(entry, "->"); found {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, found := strings.Cut(entry, "=>"); found {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else {
			header.Name, content, _ = strings.Cut(entry, "=")
		}
		header.Size = int64(len(content))
		require.NoError(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

func treeOf(t *testing.T, layers ...[]string) *Node {
	root := New()
	for _, layer := range layers {
		require.NoError(t, root.AddLayer(t.Context(), bytes.NewReader(tarOf(t, layer...))))
	}
	return root
}

func describe(t require.TestingT, header *tar.Header, content io.Reader) string {
	data, err := io.ReadAll(content)
	require.NoError(t, err)
	switch header.Typeflag {
	case tar.TypeDir:
		return strings.TrimSuffix(header.Name, "/") + "/"
	case tar.TypeSymlink:
		return header.Name + "->" + header.Linkname
	case tar.TypeLink:
		return header.Name + "=>" + header.Linkname
	default:
		return fmt.Sprintf("%s=%s", header.Name, data)
	}
}

func entriesOf(t require.TestingT, packed io.Reader) (entries []string) {
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return entries
		}
		entries = append(entries, describe(t, header, archive))
	}
}

func list(t require.TestingT, root *Node) []string {
	var packed bytes.Buffer
	out := NewWriter(&packed, func(*tar.Header) {})
	require.NoError(t, cmp.Or(root.Walk(out.Write), out.Close()))
	return entriesOf(t, &packed)
}

func TestLayersApplyInOrder(t *testing.T) {
	long := strings.Repeat("n", 200)
	root := treeOf(t,
		[]string{"./", "a/old=1", "a/sub/old=2", "gone/x=3", "usr/lib/", "lib->usr/lib", "folder/x=4", "one=5", "two=>one", long + "=6"},
		[]string{"a/sub/new=7", "a/.wh..wh..opq", ".wh.gone", "lib/through=8", "folder=9", "one=10", "/three=>two"})
	assert.Equal(t, []string{
		"a/", "a/sub/", "a/sub/new=7", "folder=9", "lib->usr/lib", long + "=6", "one=10", "three=5", "two=>three",
		"usr/", "usr/lib/", "usr/lib/through=8",
	}, list(t, root))
}

func TestSparseFilesAreReadWhole(t *testing.T) {
	for _, format := range []string{"gnu", "pax"} {
		dir := t.TempDir()
		script := "truncate -s 1M a; echo end >> a; echo next > b; tar --sparse --format=" + format + " -cf all.tar a b"
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = dir
		require.NoError(t, command.Run())
		packed, err := os.ReadFile(filepath.Join(dir, "all.tar"))
		require.NoError(t, err)
		root := New()
		require.NoError(t, root.AddArchive(t.Context(), bytes.NewReader(packed)))
		assert.Equal(t, "a="+strings.Repeat("\x00", 1<<20)+"end\n b=next\n", strings.Join(list(t, root), " "), format)
	}
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	root := treeOf(t, []string{"etc/passwd=own", "d/up->../../../etc/passwd", "d/absolute->/etc/passwd", "host->/etc/hostname", "loop->loop"})
	own, err := root.Find("etc/passwd")
	require.NoError(t, err)
	for _, name := range []string{"d/up", "/d/absolute", "../etc/passwd"} {
		found, err := root.Find(name)
		require.NoError(t, err, name)
		assert.Same(t, own, found, name)
	}
	for _, name := range []string{"host", "loop", "etc/passwd/below"} {
		_, err := root.Find(name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestGlob(t *testing.T) {
	root := treeOf(t, []string{"a/x.go=", "b/y.go=", "b/z.txt=", ".hidden/w.go=", "c->a", "broken->nowhere"})
	found, err := root.Glob(t.Context(), "./*/?.go")
	require.NoError(t, err)
	var names []string
	for _, entry := range found {
		names = append(names, entry.Name)
	}
	assert.Equal(t, []string{"/.hidden/w.go", "/a/x.go", "/b/y.go", "/c/x.go"}, names)
	_, err = root.Glob(t.Context(), "a/[")
	assert.ErrorContains(t, err, "not a valid pattern")
}

func TestWithout(t *testing.T) {
	root := treeOf(t, []string{"a.md=", "keep.md=", "docs/b.md=", "build/out=", "build/keep/x=", "src/deep/cache/y=", "empty/"})
	kept, err := root.Without(t.Context(), []string{"*.md", "!keep.md", "build", "!build/keep", "**/cache"})
	require.NoError(t, err)
	assert.Equal(t, []string{"build/", "build/keep/", "build/keep/x=", "docs/", "docs/b.md=", "empty/", "keep.md=", "src/", "src/deep/"}, list(t, kept))
}

func TestADifferenceHoldsOnlyWhatChanged(t *testing.T) {
	before := treeOf(t, []string{"same/", "same/x=1", "d/", "d/edited=old", "d/gone/x=", "d/linked=2", "run/pid="})
	after := treeOf(t, []string{"same/", "same/x=1", "d/", "d/edited=new", "d/linked=2", "d/more=>d/linked"})
	var layer bytes.Buffer
	require.NoError(t, WriteDifference(t.Context(), &layer, before, after, func(name string) bool { return name != "/run" }))
	assert.Equal(t, []string{"d/", "d/.wh.gone=", "d/edited=new", "d/linked=2", "d/more=>d/linked"}, entriesOf(t, &layer))
}

func TestADifferenceTurnsOneTreeIntoTheOther(t *testing.T) {
	name := rapid.StringMatching(`[abc](/[abc]){0,2}`)
	kind := rapid.SampledFrom([]string{"/", "=1", "=2", "->/a"})
	draw := func(rt *rapid.T) *Node {
		root := New()
		for range rapid.IntRange(0, 12).Draw(rt, "entries") {
			// An entry below a file is refused, and leaves the tree as it was.
			_ = root.AddLayer(t.Context(), bytes.NewReader(tarOf(rt, name.Draw(rt, "name")+kind.Draw(rt, "kind"))))
		}
		return root
	}
	rapid.Check(t, func(rt *rapid.T) {
		before, after := draw(rt), draw(rt)
		var layer bytes.Buffer
		require.NoError(rt, WriteDifference(t.Context(), &layer, before, after, func(string) bool { return true }))
		require.NoError(rt, before.AddLayer(t.Context(), bytes.NewReader(layer.Bytes())))
		require.Equal(rt, list(rt, after), list(rt, before))
	})
}

// Whatever a tree takes in can be read again, at the offsets that it noted.
func FuzzAddLayer(f *testing.F) {
	fuzzseed.Add(f, tarOf(f, "a/", "a/b=content", "c->a", "c/d=>a/b", ".wh.x", "a/.wh..wh..opq", strings.Repeat("long", 40)+"=x"))
	f.Fuzz(func(t *testing.T, layer []byte) {
		if root := New(); root.AddLayer(t.Context(), bytes.NewReader(layer)) == nil {
			require.NoError(t, root.Walk(func(entry Entry) error {
				_, content, err := entry.Node.Open()
				if err == nil {
					_, err = io.Copy(io.Discard, io.LimitReader(content, 1<<20))
				}
				return err
			}))
		}
	})
}

// Whatever the entries name, all stay below the root, and a tree that is written and read again is the same. They are
// text here, since few changes to a tar keep its checksums.
func FuzzEntries(f *testing.F) {
	fuzzseed.Add(f, "a/ a/b=1 c->a c/d=>a/b ../e=2 up->../../a up/f=3 loop->loop", "/a/./b=1 a/.wh.b= l->/a l/../g=>/a/b a=4")
	f.Fuzz(func(t *testing.T, text string) {
		root := New()
		for entry := range strings.FieldsSeq(text) {
			if name, _, isFile := strings.Cut(entry, "="); strings.ContainsRune(entry, 0) || isFile && strings.HasSuffix(name, "/") {
				continue // No tar holds it.
			}
			_ = root.AddArchive(t.Context(), bytes.NewReader(tarOf(t, entry))) // A refusal leaves the rest.
		}
		var packed bytes.Buffer
		out := NewWriter(&packed, func(*tar.Header) {})
		require.NoError(t, root.Walk(func(entry Entry) error {
			require.Equal(t, "/"+entry.Name, path.Join("/", entry.Name))
			return out.Write(entry)
		}))
		require.NoError(t, out.Close())
		again := New()
		require.NoError(t, again.AddArchive(t.Context(), bytes.NewReader(packed.Bytes())))
		assert.Equal(t, list(t, root), list(t, again))
	})
}
