package output

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// Each byte of the script is a write to one of two buffers, or a read of one from a cursor.
func FuzzBuffer(f *testing.F) {
	fuzzseed.Add(f, []byte("\x04\x05\x02\xfc\xfd\x03\x7e\xf0\xf0\xf8\xfe\x07"), []byte("\x0c\x08\x0c\x08\xff\xf1\xf5\x02\x83"))
	f.Fuzz(func(t *testing.T, script []byte) {
		const each, total = 3 * maxChunkBytes, 4 * maxChunkBytes
		pool := NewPool(each, total)
		buffers := [2]*Buffer{pool.NewBuffer(), pool.NewBuffer()}
		var model [2][]byte // The lowest bit of a byte is its stream.
		for step, op := range script[:min(len(script), 32)] {
			buffer, all, amount := buffers[op&1], &model[op&1], int(op>>3)
			if op&2 == 0 {
				stream := Stream(op >> 2 & 1)
				data := bytes.Repeat([]byte{byte(step<<1) | byte(stream)}, amount*amount*40)
				buffer.Write(stream, data)
				*all = append(*all, data...)
				require.True(t, buffer.used <= each && pool.used <= total && pool.used == buffers[0].used+buffers[1].used)
				continue
			}
			start := uint64(len(*all) * amount / 31)
			for offset := start; offset != uint64(len(*all)); {
				piece, wait := buffer.Read(offset)
				require.True(t, wait == nil && piece.Next > offset && piece.Next == offset+piece.Lost+uint64(len(piece.Data)))
				if piece.Lost > 0 {
					require.Equal(t, start, offset, "only the oldest output is lost")
				} else {
					require.True(t, bytes.Equal((*all)[offset:piece.Next], piece.Data) && Stream(piece.Data[0]&1) == piece.Stream)
				}
				offset = piece.Next
			}
			_, wait := buffer.Read(buffer.End())
			require.NotNil(t, wait)
		}
		buffers[0].Release()
		buffers[1].Release()
		require.Zero(t, pool.used)
	})
}
