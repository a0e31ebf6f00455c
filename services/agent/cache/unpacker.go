package cache

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/moby/go-archive"
	"github.com/moby/go-archive/chrootarchive"
)

const bufferBytes = 256 << 10

// batchEntries bounds the agent's memory. The library keeps the resolved path of every entry of an archive, and behind a
// link that can take 4 KiB however short the entry's name is.
var batchEntries = 8192

// refusedEntry is why the library cannot unpack an archive.
type refusedEntry string

func (r refusedEntry) Error() string { return string(r) }

// unpacker gives entries to the library in batches. That works inside a chroot, so no link can lead out of the tree.
type unpacker struct {
	tree string
	// folders are those above the last entry. A new batch repeats them, or it would leave their times changed.
	folders []*tar.Header
	// batch is nil between two.
	batch *batch
}

type batch struct {
	*tar.Writer
	buffered *bufio.Writer
	pipe     *io.PipeWriter
	entries  int
	unpacked chan error
}

func (u *unpacker) add(header *tar.Header, contents io.Reader) error {
	for len(u.folders) > 0 && !strings.HasPrefix(header.Name, u.folders[len(u.folders)-1].Name+"/") {
		u.folders = u.folders[:len(u.folders)-1]
	}
	if u.batch == nil {
		if err := u.beginBatch(); err != nil {
			return err
		}
	}
	if header.Typeflag == tar.TypeDir {
		u.folders = append(u.folders, header)
	}
	if err := u.batch.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(u.batch, contents, header.Size); err != nil {
		return err
	}
	if u.batch.entries++; u.batch.entries == batchEntries {
		return u.endBatch(nil)
	}
	return nil
}

func (u *unpacker) beginBatch() error {
	reader, writer := io.Pipe()
	buffered, unpacked := bufio.NewWriterSize(writer, bufferBytes), make(chan error, 1)
	u.batch = &batch{Writer: tar.NewWriter(buffered), buffered: buffered, pipe: writer, unpacked: unpacked}
	go func() {
		_, err := chrootarchive.ApplyUncompressedLayer(u.tree, reader, &archive.TarOptions{BestEffortXattrs: true})
		_ = reader.Close() // It never fails.
		unpacked <- err
	}()
	for _, folder := range u.folders {
		if err := u.batch.WriteHeader(folder); err != nil {
			return err
		}
	}
	return nil
}

// endBatch waits for the library. It takes the failure of add or of the layer, if any, and returns the true cause.
func (u *unpacker) endBatch(failure error) error {
	ended := u.batch
	if u.batch = nil; ended == nil {
		return failure
	}
	if failure == nil {
		failure = errors.Join(ended.Close(), ended.buffered.Flush())
	}
	ended.pipe.CloseWithError(failure)
	switch err := <-ended.unpacked; {
	case failure != nil && !errors.Is(failure, io.ErrClosedPipe):
		return failure
	case err == nil:
		return nil
	case strings.Contains(err.Error(), syscall.ENOSPC.Error()): // The library wraps some errors as text.
		return errors.Join(err, syscall.ENOSPC)
	default:
		return refusedEntry(strings.ReplaceAll(err.Error(), u.tree, ""))
	}
}
