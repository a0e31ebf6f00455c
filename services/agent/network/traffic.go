package network

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Traffic is the bytes that have crossed a link since it was made, headers included, from the guest's point of view.
type Traffic struct {
	Sent, Received int64
}

// Traffic reads the counters of the link's near end, which the guest cannot touch.
func (l *Link) Traffic() (traffic Traffic, err error) {
	l.counting.Lock()
	defer l.counting.Unlock()
	if l.counters == nil {
		// The file stays in the namespace in which it was opened, so later reads need no thread of their own.
		if err := l.inside(func() (err error) {
			l.counters, err = os.Open("/proc/thread-self/net/dev")
			return err
		}); err != nil {
			return traffic, err
		}
	}
	var table [4096]byte
	n, err := l.counters.ReadAt(table[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return traffic, err
	}
	// The line has eight figures of what the near end received, and then those of what it sent.
	_, line, _ := strings.Cut(string(table[:n]), hostInterface+":")
	var other int64
	if _, err := fmt.Sscan(line, &traffic.Sent, &other, &other, &other, &other, &other, &other, &other, &traffic.Received); err != nil {
		return Traffic{}, fmt.Errorf("read a link's counters: %w", err)
	}
	return traffic, nil
}
