package volume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// reconnectGrace is how long a new agent keeps removed files for guests to say that they have them open.
const reconnectGrace = 5 * time.Minute

// check counts what the volume holds, and finishes what a crash left half done. Each change is one step on an entry,
// which is the truth, and further steps on nodes.
func (v *volume) check() error {
	// No crash leaves the top incomplete. A copy made without attributes does, and all of it would be taken for leftovers.
	if _, err := v.nodes.read(topID); err != nil {
		return fmt.Errorf("its top folder cannot be read; if the data folder was copied, copy it with its extended attributes: %w", err)
	}
	type naming struct {
		links  uint32
		parent uint64
	}
	named := map[uint64]naming{topID: {1, topID}}
	err := v.nodes.walk(topID, func(e entry, id uint64) (bool, error) {
		n, err := v.nodes.read(id)
		if incomplete(err) || n.isFolder() && named[id].links > 0 {
			return false, v.nodes.removeEntry(e)
		}
		named[id] = naming{named[id].links + 1, e.folder}
		return true, err
	})
	if err != nil {
		return err
	}
	names, err := v.nodes.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range names {
		id, _ := strconv.ParseUint(name, 16, 64) // What is no node cannot be read as one.
		n, err := v.nodes.read(id)
		truth := named[id]
		if truth.links == 0 && (incomplete(err) || n.isFolder()) {
			if err := os.RemoveAll(filepath.Join(v.dir, nodesDir, name)); err != nil {
				return err
			}
			continue
		}
		if err == nil && (n.Links != truth.links || n.isFolder() && n.Parent != truth.parent) {
			_, err = v.nodes.change(id, func(a *attributes) { a.Links, a.Parent = truth.links, truth.parent })
		}
		if err != nil {
			return err
		}
		if id != topID {
			v.used = usage{v.used.Bytes + n.size(), v.used.Entries + int64(max(1, truth.links))}
		}
		if truth.links == 0 {
			v.noteRemoved(n, reconnectGrace)
		}
	}
	return nil
}

func incomplete(err error) bool {
	return errors.Is(err, unix.ESTALE) || errors.Is(err, unix.ENODATA) || errors.Is(err, fs.ErrNotExist)
}
