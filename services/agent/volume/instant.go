package volume

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/chunks"
)

const (
	// A file of largeBytes has chunks of its own. Smaller ones share theirs, about itemsPerChunk to each.
	largeBytes    = 256 << 10
	itemsPerChunk = 64
)

// instant is a volume as it was when a save began. A file is copied only if it is about to change meanwhile.
type instant struct {
	dir   string
	parts []part
	used  usage
	// copied says of each node with contents whether dir has it. The volume's mutex guards it, and failure.
	copied  map[uint64]bool
	failure error
}

type item struct {
	itemHeader
	name string
}

func (i item) isLarge() bool { return i.Size >= largeBytes }

// part is what makes one chunk: some items, or else a piece of a large file.
type part struct {
	items          []item
	node           uint64
	offset, length int64
}

// capture needs at least volume.reading.
func (v *volume) capture(dir string) (*instant, error) {
	now := &instant{dir: dir, copied: map[uint64]bool{}}
	seen := map[uint64]bool{}
	add := func(e entry, id uint64) (bool, error) {
		n, err := v.nodes.read(id)
		next := item{name: e.name, itemHeader: itemHeader{
			Folder: e.folder, Node: id, Mode: n.Mode, UID: n.UID, GID: n.GID, NameBytes: uint8(len(e.name)), Again: seen[id],
			Accessed: timestamp(n.stat.Atim), Modified: timestamp(n.stat.Mtim),
		}}
		if !seen[id] && n.size() > 0 {
			next.Size, now.copied[id] = n.size(), false
		}
		seen[id] = true
		now.add(next)
		return true, err
	}
	if _, err := add(entry{}, topID); err != nil {
		return nil, err
	}
	now.used = usage{}
	return now, v.nodes.walk(topID, add)
}

// add cuts by the nodes' ids, so that a change to one file changes one chunk.
func (now *instant) add(next item) {
	now.used = usage{now.used.Bytes + next.Size, now.used.Entries + 1}
	length := int64(binary.Size(next.itemHeader) + len(next.name))
	if !next.isLarge() {
		length += next.Size
	}
	last := len(now.parts) - 1
	if last < 0 || now.parts[last].items == nil || next.Node%itemsPerChunk == 0 || now.parts[last].length+length > chunks.MaxBytes {
		now.parts, last = append(now.parts, part{}), last+1
	}
	now.parts[last].items, now.parts[last].length = append(now.parts[last].items, next), now.parts[last].length+length
	for offset := int64(0); next.isLarge() && offset < next.Size; offset += chunks.MaxBytes {
		now.parts = append(now.parts, part{node: next.Node, offset: offset, length: min(chunks.MaxBytes, next.Size-offset)})
	}
}

// beforeChange is for a node whose contents are about to change or go. It needs the mutex.
func (v *volume) beforeChange(id uint64) {
	delete(v.digests, id)
	if now := v.saving; now != nil {
		if copied, wanted := now.copied[id]; wanted && !copied && now.failure == nil {
			// A failure is the save's, and not the writer's.
			now.copied[id], now.failure = true, clone(filepath.Join(v.dir, nodesDir, nodeName(id)), filepath.Join(now.dir, nodeName(id)))
		}
	}
}

// clone shares the blocks, on a filesystem with reflinks.
func clone(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|unix.O_NOATIME, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// chunk returns a part's bytes, unless the save has been overtaken.
func (v *volume) chunk(now *instant, epoch uint64, p part) (data []byte, err error) {
	data = make([]byte, 0, p.length)
	addContents := func(id uint64, offset, length int64) error {
		path := filepath.Join(v.dir, nodesDir, nodeName(id))
		if now.copied[id] {
			path = filepath.Join(now.dir, nodeName(id))
		}
		file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOATIME, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		start := len(data)
		data = data[:start+int(length)]
		_, err = file.ReadAt(data[start:], offset)
		return err
	}
	err = v.reading(func() (err error) {
		switch {
		case v.record.Epoch != epoch:
			return movedOn(v.id, epoch)
		case now.failure != nil:
			return now.failure
		case p.items == nil:
			return addContents(p.node, p.offset, p.length)
		}
		for _, each := range p.items {
			if data, err = binary.Append(data, binary.LittleEndian, each.itemHeader); err != nil {
				return err
			}
			if data = append(data, each.name...); each.Size > 0 && !each.isLarge() {
				if err := addContents(each.Node, 0, each.Size); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return data, err
}
