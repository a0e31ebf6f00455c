package glovebox

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// A volume has no route for archives, so these make a request for each file.

// UploadArchive unpacks a tar into a directory. The API makes only files and directories, so it leaves out the rest,
// such as links, and reports that at the end with ErrSkipped.
func (f VolumeFiles) UploadArchive(ctx context.Context, dir string, source io.Reader) error {
	var skipped []string
	err := f.Mkdir(ctx, dir)
	for archive := tar.NewReader(source); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err != nil {
			break
		}
		switch name := dir + path.Join("/", header.Name); header.Typeflag {
		case tar.TypeDir:
			err = f.mkdir(ctx, name, fs.FileMode(header.Mode).Perm())
		case tar.TypeReg:
			err = f.uploadEntry(ctx, name, archive, header)
		default:
			skipped = append(skipped, strconv.Quote(header.Name))
		}
	}
	switch {
	case err != io.EOF: //nolint:errorlint // Only the archive's own end will do, and not one that a request has met.
		return err
	case len(skipped) > 0:
		return fmt.Errorf("%w: %d are neither files nor directories, such as %s",
			ErrSkipped, len(skipped), strings.Join(skipped[:min(len(skipped), maxSkipsNamed)], ", "))
	default:
		return nil
	}
}

// uploadEntry can repeat its request, since any of a folder's many may meet the rate limit.
func (f VolumeFiles) uploadEntry(ctx context.Context, name string, archive *tar.Reader, header *tar.Header) error {
	contents := newSpool(archive)
	defer contents.discard()
	return f.Upload(ctx, name, io.NewSectionReader(contents, 0, header.Size), fs.FileMode(header.Mode).Perm())
}

// OpenArchive reads a directory's contents as a tar. Sandboxes may have written them, so unpack it with Extract.
func (f VolumeFiles) OpenArchive(ctx context.Context, dir string) (io.ReadCloser, error) {
	source, sink := io.Pipe()
	go func() {
		archive := tar.NewWriter(sink)
		err := f.packDir(ctx, archive, dir, "")
		if err == nil {
			err = archive.Close()
		}
		sink.CloseWithError(err)
	}()
	return source, nil
}

func (f VolumeFiles) packDir(ctx context.Context, archive *tar.Writer, dir, prefix string) error {
	for info, err := range f.List(ctx, dir) {
		if err != nil {
			return err
		}
		name := info.Name
		if info.PathBase64 != nil {
			name = path.Base(string(info.PathBase64))
		}
		mode, _ := strconv.ParseInt(info.Mode, 8, 32) // Extract gives the owner what it needs in any case.
		header := &tar.Header{Name: prefix + name, Mode: mode, ModTime: info.ModifiedAt, Format: tar.FormatGNU}
		if err := f.packEntry(ctx, archive, dir+"/"+name, info, header); err != nil {
			return err
		}
	}
	return nil
}

func (f VolumeFiles) packEntry(ctx context.Context, archive *tar.Writer, remote string, info FileInfo, header *tar.Header) error {
	switch info.Type {
	case FileInfoTypeFile:
		header.Typeflag, header.Size = tar.TypeReg, info.SizeBytes
	case FileInfoTypeDirectory:
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	case FileInfoTypeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, info.SymlinkTarget
	default:
		header.Typeflag = tar.TypeFifo
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if info.Type == FileInfoTypeDirectory {
		return f.packDir(ctx, archive, remote, header.Name)
	}
	if header.Size == 0 {
		return nil
	}
	file, err := f.Open(ctx, remote)
	if err != nil {
		return err
	}
	defer file.Close()
	copied, err := io.Copy(archive, file)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && copied < header.Size {
		return fmt.Errorf("%s: %w", remote, ErrFileChanged)
	}
	return err
}

// UploadDir copies a local directory's contents into dir, as UploadArchive unpacks them.
func (f VolumeFiles) UploadDir(ctx context.Context, local, dir string) error {
	archive := Archive(local, nil)
	defer archive.Close()
	return f.UploadArchive(ctx, dir, archive)
}

// DownloadDir copies dir's contents into a local directory, as Extract unpacks them.
func (f VolumeFiles) DownloadDir(ctx context.Context, dir, local string) error {
	archive, err := f.OpenArchive(ctx, dir)
	if err != nil {
		return err
	}
	defer archive.Close()
	return Extract(archive, local)
}
