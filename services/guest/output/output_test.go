package output

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// written is everything that a buffer was given, with the stream of each byte.
type written struct {
	buffer  *Buffer
	data    []byte
	streams []byte
}

func drawData(t *rapid.T, from int) []byte {
	data := make([]byte, rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(0, 3*maxChunkBytes)).Draw(t, "size"))
	for i := range data {
		data[i] = byte((from + i) % 251)
	}
	return data
}

func TestEveryByteIsReadOrReportedLostWithinTheBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		each := rapid.IntRange(1, 8*maxChunkBytes).Draw(t, "each")
		total := rapid.IntRange(1, 16*maxChunkBytes).Draw(t, "total")
		pool := NewPool(each, total)
		models := []*written{{buffer: pool.NewBuffer()}, {buffer: pool.NewBuffer()}, {buffer: pool.NewBuffer()}}

		for range rapid.IntRange(1, 30).Draw(t, "writes") {
			model := models[rapid.IntRange(0, len(models)-1).Draw(t, "buffer")]
			stream, data := Stream(rapid.IntRange(0, 1).Draw(t, "stream")), drawData(t, len(model.data))
			model.buffer.Write(stream, data)
			model.data = append(model.data, data...)
			model.streams = append(model.streams, bytes.Repeat([]byte{byte(stream)}, len(data))...)

			start := uint64(rapid.IntRange(0, len(model.data)).Draw(t, "offset"))
			offset := start
			for {
				piece, grown := model.buffer.Read(offset)
				if grown != nil {
					break
				}
				require.Greater(t, piece.Next, offset)
				if piece.Lost > 0 {
					require.Equal(t, start, offset, "only the oldest output is lost")
					require.Equal(t, piece.Next-offset, piece.Lost)
				} else {
					require.Equal(t, model.data[offset:piece.Next], piece.Data)
					require.Equal(t, len(piece.Data), bytes.Count(model.streams[offset:piece.Next], []byte{byte(piece.Stream)}))
				}
				offset = piece.Next
			}
			require.EqualValues(t, len(model.data), offset)

			var together int
			for _, model := range models {
				var held int
				for _, chunk := range model.buffer.chunks {
					held += cap(chunk.data) + chunkOverhead
				}
				require.LessOrEqual(t, held, each)
				together += held
			}
			require.LessOrEqual(t, together, total)
			require.Equal(t, together, pool.used)
		}
		for _, model := range models {
			model.buffer.Release()
		}
		require.Zero(t, pool.used)
	})
}

func TestAFloodLeavesAQuietBufferWhole(t *testing.T) {
	pool := NewPool(1<<20, 256<<10)
	quiet, loud := pool.NewBuffer(), pool.NewBuffer()
	quiet.Write(Stderr, []byte("listening"))
	for range 100 {
		loud.Write(Stdout, make([]byte, 64<<10))
	}

	piece, _ := quiet.Read(0)
	assert.Equal(t, Piece{Stream: Stderr, Data: []byte("listening"), Next: 9}, piece)
	piece, _ = loud.Read(0)
	assert.InDelta(t, loud.End()-256<<10, piece.Lost, 2*maxChunkBytes)
}

func TestAWriteWakesAReader(t *testing.T) {
	buffer := NewPool(1<<20, 1<<20).NewBuffer()
	_, grown := buffer.Read(0)
	require.NotNil(t, grown)
	buffer.Write(Stdout, []byte("x"))
	select {
	case <-grown:
	default:
		t.Fatal("the reader was not woken")
	}
}

func TestACaptureHoldsAPrefixAndSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit, total := rapid.IntRange(0, 200_000).Draw(t, "limit"), rapid.IntRange(0, 400_000).Draw(t, "total")
		budget := new(Budget)
		budget.SetTotal(total)
		capture := budget.NewCapture(limit)
		var all [2][]byte
		for range rapid.IntRange(0, 8).Draw(t, "writes") {
			stream := rapid.IntRange(0, 1).Draw(t, "stream")
			data := drawData(t, len(all[stream]))
			capture.Write(Stream(stream), data)
			all[stream] = append(all[stream], data...)
		}

		stdout, stderr, truncated := capture.Contents()
		require.True(t, bytes.HasPrefix(all[Stdout], stdout) && bytes.HasPrefix(all[Stderr], stderr))
		require.LessOrEqual(t, max(len(stdout), len(stderr)), limit)
		require.Equal(t, min(total, min(limit, len(all[Stdout]))+min(limit, len(all[Stderr]))), len(stdout)+len(stderr))
		size := len(all[Stdout]) + len(all[Stderr])
		require.Equal(t, len(stdout)+len(stderr) < size, truncated)

		capture.Release()
		_, _, truncated = capture.Contents()
		require.Equal(t, size > 0, truncated)
		require.Zero(t, budget.used)
	})
}
