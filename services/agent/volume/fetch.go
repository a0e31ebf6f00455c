package volume

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/chunks"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// fetchWindow is how many chunks are downloaded and held at once.
const fetchWindow = 32

var errDamaged = problem.New(problem.SnapshotDamaged, "what the object store has of the volume is damaged")

// fetch fills an empty folder of nodes durably. Another host wrote what it reads, and may have been hostile.
func (s *Store) fetch(ctx context.Context, key chunks.Key, into nodes) error {
	if s.config.Objects == nil {
		return errNoObjects
	}
	encoded, err := s.config.Objects.Index(ctx, key.OwnerID, key)
	if err != nil {
		return err
	}
	var listing index
	if err := versioned.Decode(encoded, indexVersion, &listing); versioned.IsNewer(err) {
		return problem.New(problem.SnapshotIncompatible, "the volume is stored in a format that this host cannot read; upgrade the host")
	} else if err != nil {
		return errDamaged
	}
	from := &stream{download: func(digests []chunks.Digest, take func(chunks.Digest, []byte) error) error {
		if err := s.checkReserve(into); err != nil {
			return err
		}
		return s.config.Objects.Download(ctx, key.OwnerID, digests, take)
	}}
	for _, text := range listing.Chunks {
		digest, ok := chunks.ParseDigest(text)
		if !ok {
			return errDamaged
		}
		from.left = append(from.left, digest)
	}
	if err := s.config.MakeRoom(listing.Used.Bytes); err != nil {
		return err
	}
	if err := unpack(bufio.NewReader(from), into, listing.Used); err != nil {
		return err
	}
	return syncAll(into.Name())
}

// stream reads chunks in order.
type stream struct {
	download func([]chunks.Digest, func(chunks.Digest, []byte) error) error
	left     []chunks.Digest
	held     bytes.Buffer
}

func (s *stream) Read(buffer []byte) (int, error) {
	for s.held.Len() == 0 && len(s.left) > 0 {
		window := s.left[:min(fetchWindow, len(s.left))]
		var mutex sync.Mutex
		arrived := map[chunks.Digest][]byte{}
		for _, digest := range window {
			arrived[digest] = nil
		}
		err := s.download(slices.Collect(maps.Keys(arrived)), func(digest chunks.Digest, data []byte) error {
			mutex.Lock()
			defer mutex.Unlock()
			arrived[digest] = data
			return nil
		})
		if err != nil {
			return 0, err
		}
		for _, digest := range window {
			s.held.Write(arrived[digest])
		}
		s.left = s.left[len(window):]
	}
	return s.held.Read(buffer)
}

// unpack makes the items of a stream, which must add up to so much. It leaves the counting of links to a check.
func unpack(from *bufio.Reader, into nodes, left usage) error {
	var folders []itemHeader
	kinds, buffer := map[uint64]uint32{}, make([]byte, 64<<10)
	for left.Entries++; left.Entries > 0; left.Entries-- {
		var header itemHeader
		if err := binary.Read(from, binary.LittleEndian, &header); err != nil {
			return damage(err)
		}
		name := make([]byte, header.NameBytes)
		if _, err := io.ReadFull(from, name); err != nil {
			return damage(err)
		}
		kind, isTop := header.Mode&unix.S_IFMT, len(folders) == 0
		if header.Size > left.Bytes || !header.follows(kinds) {
			return errDamaged
		}
		left.Bytes, kinds[header.Node] = left.Bytes-header.Size, kind
		var err error
		if !header.Again {
			err = unpackNode(from, into, header, buffer)
		}
		if err == nil && !isTop {
			err = into.addEntry(entry{header.Folder, string(name)}, header.Node, kind)
		}
		if err != nil {
			return damage(err)
		}
		if kind == unix.S_IFDIR {
			folders = append(folders, header)
		}
	}
	if _, err := from.ReadByte(); !errors.Is(err, io.EOF) || left.Bytes != 0 || len(folders) == 0 {
		return cmp.Or(damage(err), error(errDamaged))
	}
	for _, folder := range folders {
		if err := into.setTimes(folder.Node, unix.Timespec(folder.Accessed), unix.Timespec(folder.Modified)); err != nil {
			return damage(err)
		}
	}
	return nil
}

func unpackNode(from io.Reader, into nodes, header itemHeader, buffer []byte) error {
	n, err := into.make(header.Node, attributes{Mode: header.Mode & (unix.S_IFMT | permissions), UID: header.UID, GID: header.GID, Links: 1, Parent: header.Folder})
	if err != nil {
		return err
	}
	defer n.close()
	for offset := int64(0); offset < header.Size; offset += int64(len(buffer)) {
		data := buffer[:min(int64(len(buffer)), header.Size-offset)]
		if _, err := io.ReadFull(from, data); err != nil {
			return err
		}
		if bytes.Count(data, []byte{0}) < len(data) {
			if err := n.writeAt(data, offset); err != nil {
				return err
			}
		}
	}
	if header.Size > 0 {
		if err := unix.Ftruncate(n.fd, header.Size); err != nil {
			return err
		}
	}
	return into.setTimes(header.Node, unix.Timespec(header.Accessed), unix.Timespec(header.Modified))
}

// damage tells what a stream is to blame for from a failure of the host or the store.
func damage(err error) error {
	if _, shown := problem.As(err); shown {
		return err
	}
	for _, sign := range []error{io.EOF, io.ErrUnexpectedEOF, unix.EEXIST, unix.ENOENT, unix.ENOTDIR, unix.EINVAL, unix.EPERM, unix.EBADF} {
		if errors.Is(err, sign) {
			return errDamaged
		}
	}
	return err
}
