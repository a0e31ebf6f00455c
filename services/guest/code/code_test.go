package code

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestFramesAreFoundHoweverTheStreamIsCut(t *testing.T) {
	const mark = markByte + "NONCE"
	stream := "a" + mark + "e0003b\x1ec" + "\x1eNON" + mark + "eoops" + markByte + mark + "s0000" + "d" + mark + "z0000"
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var got strings.Builder
		d := decoder{mark: []byte(mark)}
		for rest := []byte(stream); len(rest) > 0; {
			size := 1 + random.IntN(min(len(rest), 12))
			d.feed(rest[:size:size], func(kind byte, payload []byte) {
				if kind == plainOutput {
					got.Write(payload)
				} else {
					fmt.Fprintf(&got, "<%c %s>", kind, payload)
				}
			})
			rest = rest[size:]
		}
		require.Equal(t, "a<e b\x1ec>\x1eNON"+mark+"eoops"+markByte+"<s >d<z >", got.String())
	}
}

func replay(c *cell, offset uint64) (stdout, stderr string, outcome *guestv1.CellOutcome) {
	for outcome == nil {
		var event *guestv1.RunCellResponse
		event, offset, _ = c.read(offset)
		stdout, stderr, outcome = stdout+event.GetStdout(), stderr+event.GetStderr(), event.GetOutcome()
	}
	return stdout, stderr, outcome
}

func TestALogKeepsCharactersWholeAndWithinItsLimit(t *testing.T) {
	c := newCell(&guestv1.RunCellRequest{MaxOutputBytes: 7})
	c.begin(1)
	for _, b := range []byte("é😀é😀") {
		c.write(output.Stdout, []byte{b})
	}
	c.write(output.Stdout, []byte("a"))
	c.write(output.Stderr, []byte("b\xc3"))
	c.end(new(guestv1.CellOutcome))

	stdout, stderr, outcome := replay(c, 0)
	assert.Equal(t, []any{"é😀", "b\uFFFD", true}, []any{stdout, stderr, outcome.GetTruncated()})
	stdout, _, _ = replay(c, 3)
	assert.Equal(t, "😀", stdout)
}

func TestALogThatNobodyReadsGivesWay(t *testing.T) {
	c := newCell(&guestv1.RunCellRequest{MaxOutputBytes: 1 << 20})
	c.begin(1)
	for i := range 2 * maxEntries {
		c.write(output.Stream(i%2), []byte("a"))
	}
	c.end(&guestv1.CellOutcome{TimedOut: true})
	assert.Len(t, c.entries, maxEntries)

	c.addReaders(1)
	assert.Negative(t, c.fitInto(100))
	c.addReaders(-1)
	assert.Zero(t, c.fitInto(100))
	stdout, stderr, outcome := replay(c, 0)
	assert.Equal(t, []any{"", true, true}, []any{stdout + stderr, outcome.GetTimedOut(), outcome.GetTruncated()})
}
