package code

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/guest/output"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/runes"
)

const (
	maxResults = 1000
	// maxEntries bounds a cell that changes between its streams at every byte.
	maxEntries = 50_000
	entryBytes = 64
	// maxErrorBytes bounds each text of an error.
	maxErrorBytes = 128 << 10
)

// cell is the log of one run of code.
type cell struct {
	id       string
	remember bool
	// readerPatience is zero for a cell that needs no reader.
	readerPatience time.Duration
	// follows counts its readers so far, under the service's lock.
	follows int
	// turn is closed when the cells before have ended, stop when a caller interrupts, and ended once outcome is set.
	turn, stop, ended chan struct{}
	stopOnce          sync.Once
	endedAt           time.Time // Under the service's lock.

	mu      sync.Mutex
	entries []entry
	// size is the offset after the last entry, in which a byte of text and any other event each count as one.
	size    uint64
	changed chan struct{} // Nil unless a reader waits.
	readers int
	bytes   int

	// These count down.
	outputBytes          [2]int
	results, resultBytes int

	unfinished [2][]byte
	truncated  bool
	failure    *guestv1.CellError
	outcome    *guestv1.CellOutcome
}

// entry is a text on a stream, or else an event.
type entry struct {
	end    uint64
	stream output.Stream
	text   []byte
	event  *guestv1.RunCellResponse
}

func newCell(request *guestv1.RunCellRequest) *cell {
	limit := int(min(request.GetMaxOutputBytes(), maxMessageBytes))
	return &cell{
		id: request.GetId(), remember: request.GetRemember(),
		readerPatience: time.Duration(min(request.GetReaderPatienceMs(), math.MaxInt32)) * time.Millisecond,
		turn:           make(chan struct{}), stop: make(chan struct{}), ended: make(chan struct{}),
		outputBytes: [2]int{limit, limit}, results: maxResults, resultBytes: int(min(request.GetMaxResultBytes(), maxMessageBytes)),
	}
}

func (c *cell) interrupt() { c.stopOnce.Do(func() { close(c.stop) }) }

// change runs action with the log locked, and then wakes its readers.
func (c *cell) change(action func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	action()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

func (c *cell) begin(count uint32) {
	c.change(func() {
		c.addEvent(&guestv1.RunCellResponse{Event: &guestv1.RunCellResponse_ExecutionCount{ExecutionCount: count}}, 0)
	})
}

func (c *cell) addEvent(event *guestv1.RunCellResponse, size int) {
	c.size, c.bytes = c.size+1, c.bytes+size+entryBytes
	c.entries = append(c.entries, entry{end: c.size, event: event})
}

func (c *cell) write(stream output.Stream, data []byte) {
	c.change(func() {
		if c.outputBytes[stream] < 0 {
			return
		}
		data, c.unfinished[stream] = runes.SplitUnfinished(slices.Concat(c.unfinished[stream], data))
		c.addText(stream, data)
	})
}

func (c *cell) addText(stream output.Stream, text []byte) {
	text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	last := len(c.entries) - 1
	joins := last >= 0 && c.entries[last].event == nil && c.entries[last].stream == stream
	room := max(c.outputBytes[stream], 0)
	if !joins && len(c.entries) >= maxEntries {
		room = 0
	}
	if len(text) > room {
		text, _ = runes.SplitUnfinished(text[:room])
		c.outputBytes[stream], c.unfinished[stream], c.truncated = -1, nil, true
	}
	if len(text) == 0 {
		return
	}
	if !joins {
		c.entries, c.bytes, last = append(c.entries, entry{stream: stream}), c.bytes+entryBytes, last+1
	}
	c.size, c.bytes, c.outputBytes[stream] = c.size+uint64(len(text)), c.bytes+len(text), c.outputBytes[stream]-len(text)
	c.entries[last].end, c.entries[last].text = c.size, append(c.entries[last].text, text...)
}

// receive takes one of Jupyter's messages. One that cannot be read, or nil for one that was too long, counts as dropped.
func (c *cell) receive(encoded []byte) {
	var message struct {
		Type    string `json:"msg_type"`
		Content struct {
			Data      map[string]json.RawMessage `json:"data"`
			Name      string                     `json:"ename"`
			Value     string                     `json:"evalue"`
			Traceback []string                   `json:"traceback"`
		} `json:"content"`
	}
	err := json.Unmarshal(bytes.ToValidUTF8(encoded, nil), &message)
	c.change(func() {
		switch content := message.Content; {
		case err != nil:
			c.truncated = true
		case message.Type == "error":
			c.failure = &guestv1.CellError{Name: cut(content.Name), Value: cut(content.Value), Traceback: cut(strings.Join(content.Traceback, "\n"))}
		case slices.Contains([]string{"execute_result", "display_data", "update_display_data"}, message.Type):
			c.addResult(message.Type == "execute_result", content.Data)
		}
	})
}

func cut(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "") }

func (c *cell) addResult(main bool, forms map[string]json.RawMessage) {
	result, size := &guestv1.CellResult{Main: main, Forms: map[string]string{}}, 0
	for kind, value := range forms {
		result.Forms[kind], size = string(value), size+len(kind)+len(value)
	}
	if c.results == 0 || size > c.resultBytes {
		c.truncated = true
		return
	}
	c.results, c.resultBytes = c.results-1, c.resultBytes-size
	c.addEvent(&guestv1.RunCellResponse{Event: &guestv1.RunCellResponse_Result{Result: result}}, size)
}

// end completes the outcome with what the log knows. Nothing may be added afterwards.
func (c *cell) end(outcome *guestv1.CellOutcome) {
	c.change(func() {
		for stream, rest := range c.unfinished {
			c.addText(output.Stream(stream), rest)
		}
		if outcome.Error == nil {
			outcome.Error = c.failure
		}
		outcome.Truncated = c.truncated
		c.outcome, c.failure, c.bytes = outcome, nil, c.bytes+proto.Size(outcome)
	})
	close(c.ended)
}

// read returns the event at an offset and the offset after it, or else a channel that is closed when there may be one.
// The outcome is at every offset past the entries.
func (c *cell) read(offset uint64) (*guestv1.RunCellResponse, uint64, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := sort.Search(len(c.entries), func(i int) bool { return c.entries[i].end > offset })
	switch {
	case at < len(c.entries):
		return c.entries[at].from(offset), c.entries[at].end, nil
	case c.outcome != nil:
		return &guestv1.RunCellResponse{Event: &guestv1.RunCellResponse_Outcome{Outcome: c.outcome}}, c.size, nil
	case c.changed == nil:
		c.changed = make(chan struct{})
	}
	return nil, offset, c.changed
}

func (e entry) from(offset uint64) *guestv1.RunCellResponse {
	if e.event != nil {
		return &guestv1.RunCellResponse{Event: e.event.Event}
	}
	// Only a made-up cursor points into a character.
	text := strings.ToValidUTF8(string(e.text[len(e.text)-int(e.end-offset):]), "")
	if e.stream == output.Stderr {
		return &guestv1.RunCellResponse{Event: &guestv1.RunCellResponse_Stderr{Stderr: text}}
	}
	return &guestv1.RunCellResponse{Event: &guestv1.RunCellResponse_Stdout{Stdout: text}}
}

func (c *cell) addReaders(delta int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers += delta
	return c.readers
}

// fitInto returns the room that an ended cell leaves. If it does not fit and nobody reads it, it loses its output.
func (c *cell) fitInto(room int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes <= room || c.readers > 0 {
		return room - c.bytes
	}
	if c.bytes > 0 {
		c.outcome = proto.CloneOf(c.outcome)
		if c.outcome.Truncated = true; c.outcome.Error != nil {
			c.outcome.Error.Value, c.outcome.Error.Traceback = "", ""
		}
		c.entries, c.bytes = slices.Clone(c.entries[:min(len(c.entries), 1)]), 0 // The first says that it began.
	}
	return 0
}
