package bulk

import (
	"bytes"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

type recordingConn struct {
	net.Conn
	sent bytes.Buffer
}

func (c *recordingConn) Write(data []byte) (int, error) { return c.sent.Write(data) }

// Each byte of the script is the size of a record, or with its lowest bit begins or ends a gathering.
func FuzzWire(f *testing.F) {
	fuzzseed.Add(f, []byte("\x02\x01\x10\x7e\x10\x01\x04"), []byte("\x01\x04\x80\x82\x00\x02"))
	source := make([]byte, 2*blockBytes)
	for i := range source {
		source[i] = byte(i % 251)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		conn := new(recordingConn)
		w := newWire(conn)
		var written []byte
		for i, op := range script[:min(len(script), 16)] {
			switch record := source[i:][:int(op)*blockBytes/128]; {
			case op&1 == 0:
				n, err := w.Write(record)
				require.NoError(t, err)
				written = append(written, record[:n]...)
				require.Len(t, record, n)
			case w.out == nil:
				w.gather()
			default:
				require.NoError(t, w.flush())
			}
			require.True(t, bytes.Equal(written[:len(written)-w.gathered], conn.sent.Bytes()), "all is sent in order, but for what is gathered")
			require.True(t, w.out != nil || w.gathered == 0)
		}
	})
}
