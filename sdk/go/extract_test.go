package glovebox

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func tarOf(t *testing.T, headers ...tar.Header) []byte {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, header := range headers {
		if header.Typeflag == 0 {
			header.Typeflag, header.Size, header.Mode = tar.TypeReg, 3, header.Mode|0o644
		}
		is(t, archive.WriteHeader(&header), nil)
		_, err := io.WriteString(archive, "new"[:header.Size])
		is(t, err, nil)
	}
	is(t, archive.Close(), nil)
	return buffer.Bytes()
}

func symlink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func namesBelow(t *testing.T, dir string) (names []string) {
	is(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}), nil)
	return names[1:]
}

func TestExtractKeepsEverythingInside(t *testing.T) {
	base := t.TempDir()
	dir, outside := filepath.Join(base, "into"), filepath.Join(base, "outside")
	is(t, os.WriteFile(outside, []byte("old"), 0o644), nil)
	is(t, os.Mkdir(dir, 0o755), nil)
	is(t, os.Symlink(outside, filepath.Join(dir, "planted")), nil)
	is(t, os.Symlink(base, filepath.Join(dir, "way")), nil)

	err := Extract(bytes.NewReader(tarOf(t,
		tar.Header{Name: "../outside"}, tar.Header{Name: outside}, tar.Header{Name: "way/outside"}, tar.Header{Name: "planted"},
		symlink("absolute", outside), symlink("up", "../outside"),
		symlink("d/parent", ".."), symlink("d/parent/up", ".."), symlink("chained", "d/parent/../outside"),
		tar.Header{Typeflag: tar.TypeLink, Name: "second", Linkname: "d/parent"},
		tar.Header{Typeflag: tar.TypeLink, Name: "stolen", Linkname: "../outside"},
		tar.Header{Typeflag: tar.TypeFifo, Name: "pipe"},
		tar.Header{Name: "d/tool", Mode: 0o6755}, tar.Header{Typeflag: tar.TypeLink, Name: "again", Linkname: "d/tool"},
	)), dir)
	is(t, err, ErrSkipped)
	says(t, err, "and 5 more")
	equal(t, namesBelow(t, base), []string{"into", "into/again", "into/d", "into/d/parent", "into/d/tool", "into/planted", "into/way", "outside"})
	kept, err := os.ReadFile(outside)
	is(t, err, nil)
	equal(t, string(kept), "old")
	tool, err := os.Stat(filepath.Join(dir, "again"))
	is(t, err, nil)
	equal(t, tool.Mode()&(fs.ModeSetuid|fs.ModeSetgid|0o100), 0o100)
}

func TestACutArchiveLeavesAFileAsItWas(t *testing.T) {
	dir := t.TempDir()
	is(t, os.WriteFile(filepath.Join(dir, "a"), []byte("old"), 0o644), nil)
	is(t, Extract(bytes.NewReader(tarOf(t, tar.Header{Name: "a"})[:514]), dir), io.ErrUnexpectedEOF)
	kept, err := os.ReadFile(filepath.Join(dir, "a"))
	is(t, err, nil)
	equal(t, string(kept), "old")
	equal(t, namesBelow(t, dir), []string{"a"})
}

func TestExtractLeavesOutAnEndlessName(t *testing.T) {
	dir := t.TempDir()
	err := Extract(bytes.NewReader(tarOf(t, tar.Header{Name: strings.Repeat("d/", 400_000) + "deep"}, tar.Header{Name: "a"})), dir)
	is(t, err, ErrSkipped)
	says(t, err, "too long a name")
	equal(t, namesBelow(t, dir), []string{"a"})
}

func TestExtractLeavesOutALinkThatALocalOneTakesOutside(t *testing.T) {
	dir := t.TempDir()
	is(t, os.Symlink(t.TempDir(), filepath.Join(dir, "data")), nil)
	is(t, Extract(bytes.NewReader(tarOf(t, symlink("report", "data/precious"), symlink("kept", "absent/file"))), dir), ErrSkipped)
	equal(t, namesBelow(t, dir), []string{"data", "kept"})
}

func TestExtractRemovesALinkThatALaterOneTakesOutside(t *testing.T) {
	short := []tar.Header{symlink("report", "x/data/precious"), symlink("x", ".")}
	long := []tar.Header{symlink("x", "."), symlink("report", strings.Repeat("x/", 20)+"data/precious")}
	for want, archives := range map[error][][]byte{
		ErrSkipped:          {tarOf(t, short...), tarOf(t, long...)},
		io.ErrUnexpectedEOF: {tarOf(t, short...)[:1030]},
	} {
		for _, archive := range archives {
			dir := t.TempDir()
			is(t, os.Symlink(t.TempDir(), filepath.Join(dir, "data")), nil)
			is(t, Extract(bytes.NewReader(archive), dir), want)
			equal(t, namesBelow(t, dir), []string{"data", "x"})
		}
	}
}
