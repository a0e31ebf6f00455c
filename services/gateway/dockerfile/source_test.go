package dockerfile

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/buildjob"
	"github.com/glovebox/glovebox/services/gateway/filetree"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// contextOf returns what a script leaves in an empty folder, less what its .dockerignore names.
func contextOf(t *testing.T, script string, files ...inlineFile) *filetree.Node {
	t.Helper()
	dir := t.TempDir()
	for _, file := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Content), 0o644))
	}
	command := exec.CommandContext(t.Context(), "sh", "-ec", script+"\ntar -c $TAR .")
	command.Dir = dir
	packed, err := command.Output()
	require.NoError(t, err)
	root := filetree.New()
	require.NoError(t, root.AddArchive(t.Context(), bytes.NewReader(packed)))
	root, err = withoutIgnored(t.Context(), root, "Dockerfile")
	require.NoError(t, err)
	return root
}

func found(t *testing.T, root *filetree.Node, files *source) *source {
	t.Helper()
	require.NoError(t, files.find(t.Context(), root, imagestore.DefaultLimits))
	return files
}

func namesIn(t *testing.T, files *source) string {
	t.Helper()
	var packed bytes.Buffer
	require.NoError(t, files.writer(t.Context(), nil)(&packed))
	var names []string
	for archive := tar.NewReader(&packed); ; {
		header, err := archive.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return strings.Join(names, " ")
		}
		names = append(names, strings.TrimSuffix(header.Name+">"+header.Linkname, ">"))
	}
}

func TestSourcesFollowDockersRules(t *testing.T) {
	root := contextOf(t, "mkdir -p d/sub; touch a.txt b.txt '[id].js' d/sub/x d/y.md; ln -s d/y.md link; ln -s ../a.txt d/up")
	for paths, want := range map[string]string{
		"d": "sub/ sub/x up>../a.txt y.md", "d/sub/ ./a.txt": "x a.txt", "*.txt no*": "a.txt b.txt", "link": "link",
		"d/s*": "x", "/a.txt ../b.txt": "a.txt b.txt", "[[]id].js": "[id].js", "[id].js": "[id].js",
	} {
		assert.Equal(t, want, namesIn(t, found(t, root, &source{paths: strings.Fields(paths)})), paths)
	}
	assert.Equal(t, "up>../a.txt b.txt", namesIn(t, found(t, root, &source{paths: []string{"d", "*.txt"}, excludes: []string{"*.md", "sub", "a.*"}})))
	assert.ErrorContains(t, (&source{paths: []string{"missing"}}).find(t.Context(), root, imagestore.DefaultLimits), `no "missing" in the context`)
	assert.ErrorContains(t, (&source{paths: []string{".", "."}}).find(t.Context(), root, imagestore.Limits{Bytes: 6000, Files: 99}), "pass the limit")
}

func TestDockerignoreHoweverItWasSaved(t *testing.T) {
	const plain = "secret\n# a comment\n*.log\n!keep.log\n*ignore\n"
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	for _, saved := range []string{plain, windows, "\uFEFF" + windows, asUTF16("\uFEFF"+windows, false)} {
		root := contextOf(t, "touch secret a.log keep.log main", inlineFile{".dockerignore", saved})
		assert.Equal(t, "keep.log main", namesIn(t, found(t, root, &source{paths: []string{"."}})), "%q", saved)
	}
	root := contextOf(t, "touch a b", inlineFile{".dockerignore", "a"}, inlineFile{"Dockerfile.dockerignore", "b\n*ignore"})
	assert.Equal(t, "a", namesIn(t, found(t, root, &source{paths: []string{"."}})))
}

func TestASumCoversWhatIsCopied(t *testing.T) {
	sumAfter := func(change string) string {
		return found(t, contextOf(t, "mkdir d; echo one > d/a; ln -s a d/link\n"+change), &source{paths: []string{"d"}}).Sum
	}
	want := sumAfter("")
	for _, change := range []string{"touch -d 2001-01-01 d d/a", "TAR=--owner=9", "TAR=--format=pax", "touch other", "touch d/x; echo d/x > .dockerignore"} {
		assert.Equal(t, want, sumAfter(change), change)
	}
	for _, change := range []string{"echo two > d/a", "chmod +x d/a", "mv d/a d/b", "ln -sf b d/link", "mkdir d/empty"} {
		assert.NotEqual(t, want, sumAfter(change), change)
	}
}

// bzippedTar holds one empty file. Go has no writer for the format.
const bzippedTar = "QlpoOTFBWSZTWU82BGQAAG57gMiAABBAAG2AABBmIR4AAAggAFRCBo0ANMgiihiAAH3FZFCLkRLd51LFKIJAQZSMwJtKTfNTyROBURew8rSYxEQD4u5IpwoSCebAjIA="

func TestAddUnpacksOnlyTars(t *testing.T) {
	var plain bytes.Buffer
	require.NoError(t, inlineFile{"inside", "text"}.writer(0o644)(&plain))
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	root := contextOf(t, `gzip < plain > gzipped; xz < plain > xzed; echo `+bzippedTar+` | base64 -d > bzipped
		echo text | tee text | gzip > text.gz; touch empty; head -c -6 gzipped > cut
		tar -cPf escapes --transform 's,^,../,' text; truncate -s 2M big; tar -czf bomb big`,
		inlineFile{"plain", plain.String()}, inlineFile{"zstded", string(encoder.EncodeAll(plain.Bytes(), nil))})
	job := &buildjob.Job{Store: imagestore.Store{Dir: t.TempDir()}, Limits: imagestore.Limits{Bytes: 1 << 20, Files: 10}}
	w := workshop{job: job, blobs: &openBlobs{store: job.Store}}
	defer w.blobs.close()
	unpack := func(name string) (*filetree.Node, error) {
		return w.unpack(t.Context(), found(t, root, &source{paths: []string{name}}).found[0])
	}
	for _, name := range []string{"plain", "gzipped", "xzed", "bzipped", "zstded"} {
		files, err := unpack(name)
		require.NoError(t, err, name)
		assert.Equal(t, "inside", namesIn(t, found(t, files, &source{paths: []string{"."}})), name)
	}
	for _, name := range []string{"text", "text.gz", "empty", "."} {
		files, err := unpack(name)
		require.NoError(t, err, name)
		assert.Nil(t, files, name)
	}
	for name, want := range map[string]string{"cut": "cut short", "escapes": "points outside", "bomb": "past the limit of 1 MiB"} {
		_, err := unpack(name)
		assert.ErrorContains(t, err, name+": ")
		assert.ErrorContains(t, err, want)
	}
}

// A .dockerignore is refused with a problem, or only takes away. A last line that brings a file back always does.
func FuzzDockerignore(f *testing.F) {
	fuzzseed.Add(f, "*.md\n!keep.md\n# note\n**/cache\n", "\uFEFF/src/*/\r\n!src/[a-c]?\r\n..\n\\*", "**")
	names := []string{"a.md", "keep.md", "src/b1/cache/x", "src/d/y"}
	f.Fuzz(func(t *testing.T, text string) {
		root := filetree.New()
		add := func(file inlineFile) {
			var packed bytes.Buffer
			require.NoError(t, file.writer(0o644)(&packed))
			require.NoError(t, root.AddArchive(t.Context(), bytes.NewReader(packed.Bytes())))
		}
		for _, name := range names {
			add(inlineFile{Name: name})
		}
		add(inlineFile{".dockerignore", text + "\n!src/d/y\n"})
		kept, err := withoutIgnored(t.Context(), root, "Dockerfile")
		if err != nil {
			require.True(t, problem.Is(err, problem.InvalidRequest) || problem.Is(err, problem.TooLarge), err)
			return
		}
		require.NoError(t, kept.Walk(func(entry filetree.Entry) error {
			assert.True(t, entry.Node.IsDir() || entry.Name == ".dockerignore" || slices.Contains(names, entry.Name))
			return nil
		}))
		if isUTF16 := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff"); !isUTF16 {
			_, err = kept.Find("src/d/y")
			assert.NoError(t, err)
		}
	})
}
