package ops

import (
	"encoding/base64"
	"encoding/binary"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	cursorVersion = 1
	// A cursor is its version, generation and offset, then the length of held[stdout], then both held streams.
	cursorHeaderBytes = 18

	stdout, stderr = 0, 1
)

// outputCursor is a place in a process's output.
type outputCursor struct {
	guest *guestv1.Cursor
	// held has, for each stream, the start of a character whose end has not come yet. The guest's offset counts both
	// streams together and so cannot step back over these bytes; they travel in the cursor instead.
	held [2][]byte
}

func (c outputCursor) String() string {
	data := binary.BigEndian.AppendUint64([]byte{cursorVersion}, c.guest.GetGeneration())
	data = binary.BigEndian.AppendUint64(data, c.guest.GetOffset())
	data = append(data, byte(len(c.held[stdout])))
	data = append(append(data, c.held[stdout]...), c.held[stderr]...)
	return base64.RawURLEncoding.EncodeToString(data)
}

func parseOutputCursor(text string) (outputCursor, error) {
	if text == "" {
		return outputCursor{}, nil
	}
	invalid := problem.New(problem.InvalidRequest, "cursor is not from an output stream; pass the cursor of the last event, or none")
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) < cursorHeaderBytes || data[0] != cursorVersion {
		return outputCursor{}, invalid
	}
	held, split := data[cursorHeaderBytes:], int(data[cursorHeaderBytes-1])
	if split > len(held) || split >= utf8.UTFMax || len(held)-split >= utf8.UTFMax {
		return outputCursor{}, invalid
	}
	return outputCursor{
		guest: &guestv1.Cursor{Generation: binary.BigEndian.Uint64(data[1:]), Offset: binary.BigEndian.Uint64(data[9:])},
		held:  [2][]byte{held[:split], held[split:]},
	}, nil
}
