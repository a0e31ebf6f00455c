package code

import (
	"bytes"
	"fmt"
	"strconv"
)

// The kinds of frames.
const (
	stderrFrame   = 'e'
	startFrame    = 's'
	continueFrame = 'c'
	settleFrame   = 'z'
	// plainOutput stands for what is outside any frame.
	plainOutput = 0
)

const (
	markByte     = "\x1e"
	lengthDigits = 4
)

func appendRecord(records []byte, kind, body string) []byte {
	return fmt.Appendf(records, "%s %d\n%s", kind, len(body), body)
}

// decoder finds the frames in one stream of a kernel.
type decoder struct {
	mark []byte
	// held is the start of what may be a frame.
	held []byte
}

// feed calls take for each frame, and for what is between them. Take must not keep the payload.
func (d *decoder) feed(data []byte, take func(kind byte, payload []byte)) {
	if len(d.held) > 0 {
		data = append(d.held, data...)
	}
	for len(data) > 0 {
		plain := d.plainBytes(data)
		if plain == 0 {
			head := len(d.mark) + 1 + lengthDigits
			if len(data) < head {
				break
			}
			length, err := strconv.ParseUint(string(data[head-lengthDigits:head]), 16, 16)
			if end := head + int(length); err == nil && len(data) < end {
				break
			} else if err == nil {
				take(data[len(d.mark)], data[head:end])
				data = data[end:]
				continue
			}
			plain = len(d.mark)
		}
		take(plainOutput, data[:plain])
		data = data[plain:]
	}
	d.held = bytes.Clone(data)
}

// plainBytes counts the bytes before the first mark, or before the start of one at the very end.
func (d *decoder) plainBytes(data []byte) int {
	if at := bytes.Index(data, d.mark); at >= 0 {
		return at
	}
	if at := bytes.LastIndexByte(data, d.mark[0]); at >= 0 && bytes.HasPrefix(d.mark, data[at:]) {
		return at
	}
	return len(data)
}
