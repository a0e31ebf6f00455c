package volume

import (
	"golang.org/x/sys/unix"
)

// A saved volume is a stream, cut into chunks that an index lists. The stream has an item for the top and then for each
// entry, a folder's own before those in it. An item is a header, the entry's name, and the node's contents.

const indexVersion = 1

// index is stored as JSON.
type index struct {
	Version int   `json:"version"`
	Used    usage `json:"used"`
	// Chunks are digests, in the stream's order.
	Chunks []string `json:"chunks"`
}

// itemHeader is stored as it is laid out here, little-endian.
type itemHeader struct {
	Folder, Node   uint64
	Mode, UID, GID uint32
	NameBytes      uint8
	// Again marks a further name of a node, which comes without its contents.
	Again              bool
	Size               int64
	Accessed, Modified timestamp
}

type timestamp struct{ Sec, Nsec int64 }

// follows reports whether an item can come after those of the nodes whose types are in kinds.
func (h itemHeader) follows(kinds map[uint64]uint32) bool {
	kind := h.Mode & unix.S_IFMT
	earlier, known := kinds[h.Node]
	switch {
	case h.Node == 0 || h.Size < 0 || h.Again != known, h.Size > 0 && (h.Again || kind == unix.S_IFDIR):
		return false
	case len(kinds) == 0:
		return h.Node == topID && kind == unix.S_IFDIR
	case h.Again && (kind != earlier || kind == unix.S_IFDIR):
		return false
	}
	return kinds[h.Folder] == unix.S_IFDIR
}
