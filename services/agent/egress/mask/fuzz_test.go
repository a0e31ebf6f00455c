package mask

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
)

// FuzzStream takes a secret, a line break and a text. In the text, "$" stands for the secret, and "|" for a border between
// chunks, at which the source also falls silent if it is "!".
func FuzzStream(f *testing.F) {
	fuzzseed.Add(f, "sk-0123456789\nkey=$ and sk-0123|456!789\n736b2d30313233!343536373839$$", "aaaaaaab\naaaa!aaaa|aaab!aaaaaaa", secret+"\n<$|$>!"+secret[:9]+"!"+secret[9:])
	f.Fuzz(func(t *testing.T, input string) {
		value, text, _ := strings.Cut(input, "\n")
		if value == "" || len(value) > 64 || len(text) > 1024 || strings.ContainsAny(value, "*") {
			return
		}
		m := New(FormsOf(value))
		s := stream{Masker: m}
		var whole, got []byte
		for part := range strings.SplitSeq(text, "!") {
			for chunk := range strings.SplitSeq(part, "|") {
				chunk = strings.ReplaceAll(chunk, "$", value)
				whole, got = append(whole, chunk...), append(got, s.feed([]byte(chunk))...)
				require.LessOrEqual(t, len(s.original), m.longest)
			}
			got = append(got, s.relent()...)
		}
		got = append(got, s.end()...)
		require.Equal(t, m.String(string(whole)), string(got))
		require.Len(t, got, len(whole))
		require.NotContains(t, string(got), value)
	})
}

// messagesIn returns the whole messages and control frames of a WebSocket, each behind its opcode.
func messagesIn(wire []byte) (messages []string) {
	var opcode byte
	for pending := []byte(nil); len(wire) >= 2; {
		first, length, start := wire[0], uint64(wire[1]), 2+map[byte]int{length16: 2, length64: 8}[wire[1]]
		if len(wire) < start {
			break
		} else if start > 2 {
			length = binary.BigEndian.Uint64(append(make([]byte, 10-start), wire[2:start]...))
		}
		if length > uint64(len(wire)-start) {
			break
		}
		payload := wire[start:][:length]
		if wire = wire[start:][length:]; first&controlBit != 0 {
			messages = append(messages, string(rune(first&opcodeBits))+string(payload))
			continue
		}
		if opcode, pending = cmp.Or(first&opcodeBits, opcode), append(pending, payload...); first&finalBit != 0 {
			messages, opcode, pending = append(messages, string(rune(opcode))+string(pending)), 0, nil
		}
	}
	return messages
}

func FuzzFrames(f *testing.F) {
	const text, ping = 1, 9
	fuzzseed.Add(f, frame(finalBit|text, []byte(strings.Repeat(secret, 6))),
		slices.Concat(frame(text, []byte("a "+secret[:9])), frame(finalBit|ping, []byte(secret)), frame(finalBit, []byte(secret[9:])), frame(finalBit|text, nil)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		masked, err := io.ReadAll(masker.Frames(bytes.NewReader(wire)))
		require.NotContains(t, string(masked), secret)
		want, got := messagesIn(wire), messagesIn(masked)
		if !errors.Is(err, ErrEncoding) {
			require.Len(t, got, len(want))
		}
		for at, message := range got {
			require.Equal(t, masker.String(want[at][1:]), message[1:])
		}
	})
}
