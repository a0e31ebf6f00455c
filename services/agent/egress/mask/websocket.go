package mask

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// Parts of a WebSocket frame's first two bytes, from RFC 6455.
const (
	finalBit     = 0x80
	reservedBits = 0x70
	opcodeBits   = 0x0f
	controlBit   = 0x08
	maskedBit    = 0x80
	length16     = 126
	length64     = 127
)

// Frames returns the frames that a WebSocket server sends, with the secrets hidden. It may cut a message into other fragments.
func (m *Masker) Frames(source io.Reader) io.Reader {
	return &frames{stream: stream{Masker: m}, source: bufio.NewReader(source)}
}

type frames struct {
	stream
	source *bufio.Reader
	// first is the first byte of the frame that is being read, of which left bytes are to come.
	first byte
	left  uint64
	// opcode is the message's until its first fragment has been passed on.
	opcode byte
	ready  []byte
}

func (f *frames) Read(buffer []byte) (int, error) {
	for len(f.ready) == 0 {
		if err := f.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}

func (f *frames) advance() error {
	if f.left == 0 {
		if err := f.readHeader(); err != nil {
			return err
		}
	}
	payload := make([]byte, min(f.left, chunkBytes))
	if _, err := io.ReadFull(f.source, payload); err != nil {
		return err
	}
	f.left -= uint64(len(payload))
	if f.first&controlBit != 0 {
		f.ready = frame(f.first, []byte(f.String(string(payload))))
		return nil
	}
	if payload = f.feed(payload); f.left == 0 && f.first&finalBit != 0 {
		f.ready, f.opcode = frame(finalBit|f.opcode, slices.Concat(payload, f.end())), 0
	} else if len(payload) > 0 {
		f.ready, f.opcode = frame(f.opcode, payload), 0
	}
	return nil
}

func (f *frames) readHeader() error {
	var start [2]byte
	if _, err := io.ReadFull(f.source, start[:]); err != nil {
		return err
	}
	f.first, f.left = start[0], uint64(start[1])
	control := f.first&controlBit != 0
	if f.first&reservedBits != 0 || start[1]&maskedBit != 0 || control && f.left >= length16 {
		return ErrEncoding
	}
	if opcode := f.first & opcodeBits; opcode != 0 && !control {
		f.opcode = opcode
	}
	var long [8]byte
	var rest []byte
	switch f.left {
	case length16:
		rest = long[6:]
	case length64:
		rest = long[:]
	default:
		return nil
	}
	_, err := io.ReadFull(f.source, rest)
	f.left = binary.BigEndian.Uint64(long[:])
	return err
}

func frame(first byte, payload []byte) []byte {
	switch n := len(payload); {
	case n < length16:
		return append([]byte{first, byte(n)}, payload...)
	case n <= math.MaxUint16:
		return append(binary.BigEndian.AppendUint16([]byte{first, length16}, uint16(n)), payload...)
	default:
		return append(binary.BigEndian.AppendUint64([]byte{first, length64}, uint64(n)), payload...)
	}
}
