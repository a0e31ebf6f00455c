package output

import (
	"bytes"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func heldBuffer(pool *Pool) *Buffer {
	buffer := pool.NewBuffer()
	buffer.Hold()
	return buffer
}

func TestAHeldBufferLosesNothingAndStaysSmall(t *testing.T) {
	for name, size := range map[string]struct{ block, count int }{"blocks": {50_000, 200}, "single bytes": {1, 50_000}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := NewPool(4<<20, 4<<20)
				buffer, neighbour := heldBuffer(pool), pool.NewBuffer()
				go func() {
					for i := range size.count {
						buffer.Write(Stream(i%2), bytes.Repeat([]byte{byte(i)}, size.block))
					}
				}()
				var offset, asked uint64
				for offset < uint64(size.block*size.count) {
					synctest.Wait()
					neighbour.Write(Stdout, make([]byte, 5<<20))
					require.Less(t, offset, buffer.End(), "the writer waits for an acknowledgement that nobody was asked for")
					require.Less(t, buffer.End()-offset, uint64(2<<20))
					require.LessOrEqual(t, pool.used, pool.total)
					for end := buffer.End(); offset < end; {
						piece, _ := buffer.Read(offset)
						require.Zero(t, piece.Lost)
						require.Equal(t, byte(offset/uint64(size.block)), piece.Data[0])
						offset = piece.Next
					}
					if buffer.Owes(asked, offset, false) {
						assert.True(t, buffer.Owes(0, offset, false), "a reader that comes back is asked again")
						asked = offset
						buffer.Acknowledge(offset)
					}
				}
			})
		})
	}
}

func TestAbandonedOutputOfEndedProcessesGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(4<<20, 4<<20)
		for range 20 {
			buffer := heldBuffer(pool)
			go func() {
				for range 24 {
					buffer.Write(Stdout, make([]byte, 64<<10))
				}
			}()
			synctest.Wait()
			require.Less(t, buffer.End(), uint64(24*64<<10))
			buffer.Finish()
			synctest.Wait()
			require.EqualValues(t, 24*64<<10, buffer.End())
			require.LessOrEqual(t, pool.used, pool.total)
		}
	})
}
