package volumelink

import (
	"encoding/binary"
	"errors"
	"io"
	"net/url"
	"strconv"
)

// A guest mounts a volume with FUSE, and passes its kernel's requests to the agent, which keeps no state that it could
// not be told again. So a mount outlives any connection. Like the guest protocol, this only grows.
//
// The agent opens a tunnel to AttachPath, in place of any earlier one. The guest sends a Hello and its Holds. Then it
// sends a Prefix and one FUSE request at a time, and reads the FUSE reply. All numbers are little-endian.

// AttachPath is the guest's route for the tunnel. It waits until the guest has such a mount.
const AttachPath = "/volume"

// AttachQuery names a mount.
func AttachQuery(volumeID, path string, readOnly bool) string {
	return url.Values{"volume": {volumeID}, "path": {path}, "read_only": {strconv.FormatBool(readOnly)}}.Encode()
}

const (
	// MaxDataBytes bounds one read or write, and MaxMessageBytes any FUSE message.
	MaxDataBytes    = 256 << 10
	MaxMessageBytes = MaxDataBytes + 4096
	// MaxHolds bounds the different files that are open through all of a sandbox's mounts.
	MaxHolds = 1 << 16

	// PrefixBytes, RequestHeaderBytes and ReplyHeaderBytes are the sizes of a Prefix and of FUSE's headers.
	PrefixBytes, RequestHeaderBytes, ReplyHeaderBytes = 16, 40, 16
)

// Hello begins a connection.
type Hello struct {
	Holds uint32
	// Linux is false under gVisor.
	Linux bool
	_     [3]byte
}

// Hold says how often a file is open.
type Hold struct{ Node, Count uint64 }

// Prefix makes a request safe to repeat.
type Prefix struct {
	// Token is random, and the same when the request is repeated.
	Token uint64
	// Repeated means that the request may have been carried out already.
	Repeated bool
	_        [7]byte
}

// RequestHeader begins a FUSE request.
type RequestHeader struct {
	Length       uint32
	Operation    Operation
	Unique, Node uint64
	UID, GID     uint32
	_            [8]byte
}

// ReplyHeader begins a FUSE reply.
type ReplyHeader struct {
	Length uint32
	// Error is a negated errno.
	Error  int32
	Unique uint64
}

// Operation is FUSE's number for a kind of request.
type Operation uint32

// The operations that either side knows.
const (
	Lookup, Forget, GetAttr, SetAttr, ReadLink, Symlink Operation = 1, 2, 3, 4, 5, 6
	MkNod, MkDir, Unlink, RmDir, Rename, Link           Operation = 8, 9, 10, 11, 12, 13
	Open, Read, Write, StatFS, Release, FSync           Operation = 14, 15, 16, 17, 18, 20
	SetXattr, GetXattr, ListXattr, RemoveXattr          Operation = 21, 22, 23, 24
	Init, OpenDir, ReadDir, ReleaseDir, FSyncDir        Operation = 26, 27, 28, 29, 30
	Create, Interrupt, BatchForget, FAllocate, Rename2  Operation = 35, 36, 42, 43, 45
)

// ErrMalformed means that the other side does not keep to the protocol.
var ErrMalformed = errors.New("a malformed message about a volume")

// ReadMessage reads a FUSE message with so long a header into the start of buffer.
func ReadMessage(from io.Reader, buffer []byte, headerBytes int) ([]byte, error) {
	if _, err := io.ReadFull(from, buffer[:headerBytes]); err != nil {
		return nil, err
	}
	length := int(binary.LittleEndian.Uint32(buffer))
	if length < headerBytes || length > len(buffer) {
		return nil, ErrMalformed
	}
	_, err := io.ReadFull(from, buffer[headerBytes:length])
	return buffer[:length], err
}
