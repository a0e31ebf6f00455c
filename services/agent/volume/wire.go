package volume

import "golang.org/x/sys/unix"

// The messages of FUSE 7.31, as in the kernel's fuse.h.

const (
	fuseMajor, fuseMinor = 7, 31

	initBigWrites, initAutoInvalidate, initMaxPages = 1 << 5, 1 << 12, 1 << 22

	setMode, setUID, setGID, setSize                      = 1 << 0, 1 << 1, 1 << 2, 1 << 3
	setAccessed, setModified, accessedNow, modifiedNow    = 1 << 4, 1 << 5, 1 << 7, 1 << 8
	openDirect, writeFromCache, pageBytes, direntBaseSize = 1 << 0, 1 << 0, 4096, 24
)

type initIn struct{ Major, Minor, MaxReadahead, Flags uint32 }

type initOut struct {
	initIn
	_        [4]byte
	MaxWrite uint32
	_        [4]byte
	MaxPages uint16
	_        [34]byte
}

type attr struct {
	Node, Size, Blocks                       uint64
	Accessed, Modified, Changed              int64
	AccessedNsec, ModifiedNsec, ChangedNsec  uint32
	Mode, Links, UID, GID, Device, BlockSize uint32
	_                                        [4]byte
}

// The times for which a guest may cache a name or attributes are zero, since others change the volume too.
type (
	attrOut struct {
		_    [16]byte
		Attr attr
	}
	entryOut struct {
		Node uint64
		_    [28]byte
		// AttrValidNsec is the exception.
		AttrValidNsec uint32
		Attr          attr
	}
)

func attrOf(n node) attr {
	return attr{
		Node: n.id, Size: uint64(n.size()), Blocks: uint64(n.size()+511) / 512,
		Accessed: n.stat.Atim.Sec, Modified: n.stat.Mtim.Sec, Changed: n.stat.Ctim.Sec,
		AccessedNsec: uint32(n.stat.Atim.Nsec), ModifiedNsec: uint32(n.stat.Mtim.Nsec), ChangedNsec: uint32(n.stat.Ctim.Nsec),
		// Programs size their buffers by the block, and each call is a round trip.
		Mode: n.Mode, Links: n.Links, UID: n.UID, GID: n.GID, BlockSize: 64 << 10,
	}
}

func entryOf(n node) entryOut { return entryOut{Node: n.id, Attr: attrOf(n)} }

type setAttrIn struct {
	Valid                      uint32
	_                          [12]byte
	Size                       int64
	_                          [8]byte
	Accessed, Modified         int64
	_                          [8]byte
	AccessedNsec, ModifiedNsec uint32
	_                          [4]byte
	Mode                       uint32
	_                          [4]byte
	UID, GID                   uint32
	_                          [4]byte
}

// times returns them as utimensat takes them.
func (in setAttrIn) times() (accessed, modified unix.Timespec) {
	choose := func(set, now uint32, sec int64, nsec uint32) unix.Timespec {
		switch {
		case in.Valid&set == 0:
			return unix.Timespec{Nsec: unix.UTIME_OMIT}
		case in.Valid&now != 0:
			return unix.Timespec{Nsec: unix.UTIME_NOW}
		}
		return unix.Timespec{Sec: sec, Nsec: int64(nsec)} // gVisor says "now" with UTIME_NOW itself.
	}
	return choose(setAccessed, accessedNow, in.Accessed, in.AccessedNsec), choose(setModified, modifiedNow, in.Modified, in.ModifiedNsec)
}

type mkNodIn struct {
	Mode uint32
	_    [12]byte
}

type mkDirIn struct {
	Mode uint32
	_    [4]byte
}

type createIn struct {
	Flags, Mode uint32
	_           [8]byte
}

type openIn struct {
	Flags uint32
	_     [4]byte
}

// openOut has no handle, since requests name the node as well.
type openOut struct {
	_     [8]byte
	Flags uint32
	_     [4]byte
}

type createOut struct {
	Entry entryOut
	Open  openOut
}

// nodeIn names the file of a link.
type nodeIn struct{ Node uint64 }

type rename2In struct {
	Folder uint64
	Flags  uint32
	_      [4]byte
}

// transferIn begins a read, a write or a listing.
type transferIn struct {
	_             [8]byte
	Offset        int64
	Size, Options uint32
	_             [8]byte
	Flags         uint32
	_             [4]byte
}

type writeOut struct {
	Size uint32
	_    [4]byte
}

type fAllocateIn struct {
	_              [8]byte
	Offset, Length int64
	Mode           uint32
	_              [4]byte
}

type statFSOut struct {
	Blocks, FreeBlocks, AvailableBlocks, Files, FreeFiles uint64
	BlockSize, NameBytes, FragmentSize                    uint32
	_                                                     [28]byte
}

// dirent is followed by the name, and by padding to a multiple of 8.
type dirent struct {
	Node            uint64
	Next            int64
	NameBytes, Kind uint32
}
