package output

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pacedBytes = 2 << 20

// writeMuch writes far more than the buffer keeps.
func writeMuch(buffer *Buffer) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range pacedBytes / maxChunkBytes {
			buffer.Write(Stdout, make([]byte, maxChunkBytes))
		}
	}()
	return done
}

func TestAPacerLosesNothing(t *testing.T) {
	buffer := NewPool(maxChunkBytes, maxChunkBytes).NewBuffer()
	pacer := buffer.Pace(0)
	done := writeMuch(buffer)
	for offset := uint64(0); offset < pacedBytes; {
		piece, grown := buffer.Read(offset)
		if grown != nil {
			<-grown
			continue
		}
		require.Zero(t, piece.Lost)
		require.LessOrEqual(t, buffer.End()-offset, uint64(maxLagBytes+maxChunkBytes))
		offset = piece.Next
		pacer.Advance(offset)
	}
	<-done
}

func TestAWriterGoesOnWithoutItsPacer(t *testing.T) {
	for name, free := range map[string]func(*Buffer, *Pacer){
		"closed":   func(_ *Buffer, pacer *Pacer) { pacer.Close() },
		"finished": func(buffer *Buffer, _ *Pacer) { buffer.Finish() },
	} {
		buffer := NewPool(maxChunkBytes, maxChunkBytes).NewBuffer()
		pacer := buffer.Pace(0)
		done := writeMuch(buffer)
		for buffer.End() <= maxLagBytes {
			if _, grown := buffer.Read(maxLagBytes); grown != nil {
				<-grown
			}
		}
		free(buffer, pacer)
		<-done
		piece, _ := buffer.Read(0)
		assert.NotZero(t, piece.Lost, name)
	}
}
