package cache

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/moby/go-archive"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const attributePrefix = "SCHILY.xattr."

// apply unpacks a layer. Whiteouts go first, wherever they stood, since they hide only what lower layers have. Folders go
// with them, since one may replace a link that a whiteout would follow.
func (t *Templates) apply(ctx context.Context, layer imagestore.Blob, tree string) error {
	hides := func(header *tar.Header) bool {
		return strings.HasPrefix(path.Base(header.Name), archive.WhiteoutPrefix)
	}
	headers, err := t.Store.Open(layer.Digest)
	if err != nil {
		return err
	}
	defer headers.Close()
	into := &unpacker{tree: tree}
	err = copyEntries(ctx, into, headers, func(header *tar.Header) bool { return hides(header) || header.Typeflag == tar.TypeDir })
	if err == nil {
		err = t.Store.Read(layer.Digest, func(blob io.Reader) error {
			return copyEntries(ctx, into, bufio.NewReaderSize(blob, bufferBytes), func(header *tar.Header) bool { return !hides(header) })
		})
	}
	err = into.endBatch(err)
	if refused, ok := errors.AsType[refusedEntry](err); ok {
		return TemplateFault{problem.New(problem.RuntimeFailed, "the image's layer %s cannot be unpacked: %.500s", layer.Digest, refused)}
	}
	return err
}

// copyEntries passes on the wanted entries of a layer, as they are safe to unpack.
func copyEntries(ctx context.Context, into *unpacker, layer io.Reader, wanted func(*tar.Header) bool) error {
	devices := map[string]bool{}
	for entries := tar.NewReader(layer); ctx.Err() == nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		// The library would copy a file in AUFS's folder of links once for each link to it.
		if header = harmless(header, devices); !wanted(header) || strings.HasPrefix(header.Name, archive.WhiteoutLinkDir) {
			continue
		}
		if err := into.add(header, entries); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// harmless turns a device, and any hard link to one, into a whiteout, and drops the attributes that would mean something
// to the host.
func harmless(header *tar.Header, devices map[string]bool) *tar.Header {
	name := imagestore.EntryPath(header.Name)
	made := &tar.Header{
		Format: tar.FormatPAX, Typeflag: header.Typeflag, Name: name, Linkname: header.Linkname,
		Mode: header.Mode & 0o7777, Uid: header.Uid, Gid: header.Gid, ModTime: header.ModTime, PAXRecords: map[string]string{},
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		made.Typeflag, made.Size = tar.TypeReg, header.Size
	case tar.TypeLink:
		made.Linkname = imagestore.EntryPath(header.Linkname)
	}
	if made.Typeflag == tar.TypeChar || made.Typeflag == tar.TypeBlock || made.Typeflag == tar.TypeLink && devices[made.Linkname] {
		devices[name] = true
		return &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(path.Dir(name), archive.WhiteoutPrefix+path.Base(name))}
	}
	delete(devices, name)
	for key, value := range header.PAXRecords {
		attribute, found := strings.CutPrefix(key, attributePrefix)
		if found && (attribute == "security.capability" || strings.HasPrefix(attribute, "user.") || strings.HasPrefix(attribute, "system.posix_acl_")) {
			made.PAXRecords[key] = value
		}
	}
	return made
}
