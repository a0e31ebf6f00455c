package code

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	fuzzMark  = markByte + "N"
	fuzzLimit = 64
)

// transcribe gives a kernel's output to a cell in pieces of one size, and returns all that a reader then gets.
func transcribe(t *testing.T, written string, pieceBytes int) (events []*guestv1.RunCellResponse) {
	k := &kernel{decoders: [2]decoder{{mark: []byte(fuzzMark)}}, settled: make(chan struct{}, 1)}
	c := newCell(&guestv1.RunCellRequest{MaxOutputBytes: fuzzLimit, MaxResultBytes: fuzzLimit})
	k.attach(c)
	for piece := range slices.Chunk([]byte(written), pieceBytes) {
		k.write(output.Stdout, piece)
	}
	c.end(new(guestv1.CellOutcome))
	for offset := uint64(0); len(events) == 0 || events[len(events)-1].GetOutcome() == nil; {
		var event *guestv1.RunCellResponse
		event, offset, _ = c.read(offset)
		events = append(events, event)
	}
	for offset := range c.size + 2 {
		event, _, _ := c.read(offset)
		_, err := proto.Marshal(event)
		require.NoError(t, err, "every cursor gives what can be sent")
	}
	return events
}

func FuzzKernelOutput(f *testing.F) {
	frame := func(kind byte, payload string) string {
		return fmt.Sprintf("%s%c%04x%s", fuzzMark, kind, len(payload), payload)
	}
	fuzzseed.Add(f,
		"é😀"+frame(stderrFrame, "b\xc3")+markByte+frame(settleFrame, ""),
		frame(startFrame, `{"msg_type":"execute_result",`)+"between"+frame(continueFrame, `"content":{"data":{"text/plain":"\ud800"}}}`+"\n"),
		frame(startFrame, `{"msg_type":"error","content":{"ename":"E","evalue":"`+"\xff"+`","traceback":["a","b"]}}`+"\n")+strings.Repeat("é", 40))
	f.Fuzz(func(t *testing.T, written string) {
		whole, bytewise := transcribe(t, written, len(written)+1), transcribe(t, written, 1)
		var stdoutBytes, stderrBytes, resultBytes int
		for _, event := range whole {
			stdoutBytes, stderrBytes = stdoutBytes+len(event.GetStdout()), stderrBytes+len(event.GetStderr())
			for kind, form := range event.GetResult().GetForms() {
				require.True(t, json.Valid([]byte(form)), form)
				resultBytes += len(kind) + len(form)
			}
		}
		require.LessOrEqual(t, max(stdoutBytes, stderrBytes, resultBytes), fuzzLimit)
		// A run of invalid bytes becomes one mark or several.
		if utf8.ValidString(written) {
			require.True(t, slices.EqualFunc(whole, bytewise, func(a, b *guestv1.RunCellResponse) bool { return proto.Equal(a, b) }), "%v\n%v", whole, bytewise)
		}
	})
}
