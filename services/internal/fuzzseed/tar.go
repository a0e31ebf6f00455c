package fuzzseed

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
)

// Listings are seeds for Tar. They try the usual ways out of a folder, towards /outside/secret.
var Listings = []string{
	"d a/\nf a/b contents\nh c a/b\ns d a\nf d/e more\nf c again",
	"f ../outside/secret x",
	"f /outside/secret x",
	"s a ../outside\nf a/secret x",
	"s a /outside\nd a/\nd a/new/",
	"s a /outside/secret\nf a x",
	"s a .\ns b a/..\nf b/outside/secret x",
	"h a ../outside/secret\nf a x",
	"s a /outside\nh b a/secret\nh c a\nf c/secret x",
	"f .wh.a\nf a/.wh..wh..opq\np pipe\nd ./",
}

var entryTypes = map[string]byte{"f": tar.TypeReg, "d": tar.TypeDir, "s": tar.TypeSymlink, "h": tar.TypeLink, "p": tar.TypeFifo}

// Tar packs a listing, since a tar's checksums would stop most mutations of the tar itself. A line has a type, a name,
// and the contents or a link's target. One that no tar can hold is left out.
func Tar(listing string) (archive []byte, entries []tar.Header) {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for line := range strings.SplitSeq(listing, "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		name, contents, _ := strings.Cut(rest, " ")
		header := tar.Header{Typeflag: entryTypes[kind], Name: name, Mode: 0o755, Size: int64(len(contents))}
		if header.Typeflag != tar.TypeReg {
			header.Linkname, header.Size, contents = contents, 0, ""
		}
		if header.Typeflag != 0 && writer.WriteHeader(&header) == nil {
			_, _ = io.WriteString(writer, contents) // It has the header's size, and goes to memory.
			entries = append(entries, header)
		}
	}
	_ = writer.Close()
	return packed.Bytes(), entries
}
