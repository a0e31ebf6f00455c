package glovebox

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
)

func privateFolder(t *testing.T, contents string) *bytes.Buffer {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	is(t, writer.AddFS(fstest.MapFS{"keys": {Mode: os.ModeDir | 0o700}, "keys/a": {Data: []byte(contents)}, "keys/b": {}}), nil)
	is(t, writer.Close(), nil)
	return &archive
}

func TestAFolderGoesToAVolumeWithItsModesDespiteTheRateLimit(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	synctest.Test(t, func(t *testing.T) {
		done, limited, contents := reply(200, "{}"), refuse(429, "rate_limited"), strings.Repeat("0123456789", 10_000)
		client, server := scripted(t, done, done, limited, done, limited, done)
		is(t, client.Volume("v").Files.UploadArchive(t.Context(), "in", privateFolder(t, contents)), nil)
		equal(t, server.bodies[1:], []string{`{"mode":"0700","path":"in/keys"}` + "\n", contents, contents, "", ""})
	})
	left, err := os.ReadDir(temporary)
	is(t, err, nil)
	equal(t, len(left), 0)
}

func TestAFolderGoesToAVolumeWithoutATemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	client, server := scripted(t, reply(200, "{}"))
	is(t, client.Volume("v").Files.UploadArchive(t.Context(), "in", privateFolder(t, "text")), nil)
	equal(t, server.bodies[2:], []string{"text", ""})
}

func TestASpoolGoesOnWhereAnEarlierReaderStopped(t *testing.T) {
	contents := newSpool(strings.NewReader("0123456789"))
	defer contents.discard()
	for _, want := range []string{"0123", "01", "0123456789"} {
		got, err := io.ReadAll(io.NewSectionReader(contents, 0, int64(len(want))))
		is(t, err, nil)
		equal(t, string(got), want)
	}
}
