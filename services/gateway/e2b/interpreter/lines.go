package interpreter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	maxSilence = 5 * time.Second
	// gatherTime is how long text waits for more, as it does in Jupyter. Clients expect a print to come in one piece.
	gatherTime = 100 * time.Millisecond

	restartNotice    = "[The kernel had died, so this cell ran in a new one, without the variables of earlier cells.]\n"
	truncationNotice = "[Some of this cell's output or results passed the limit, and was dropped.]\n"
)

type plainLine struct {
	Type string `json:"type"`
}

type countLine struct {
	Type  string `json:"type"`
	Count uint32 `json:"execution_count"`
}

type textLine struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Timestamp is in nanoseconds since 1970.
	Timestamp int64 `json:"timestamp"`
}

type errorLine struct {
	Type      string `json:"type"`
	Name      string `json:"name"`
	Value     string `json:"value"`
	Traceback string `json:"traceback"`
}

// lines is an answer of one JSON object a line.
type lines struct {
	w http.ResponseWriter
	// due fires when the gathered text must go, or else a keep-alive.
	due *time.Timer
	// gathered is text that has come on stream since the time at.
	gathered strings.Builder
	stream   string
	at       time.Time
}

func beginLines(w http.ResponseWriter) *lines {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush() // The next write fails too if this does.
	return &lines{w: w, due: time.NewTimer(maxSilence)}
}

// relay returns nil once the cell's outcome is sent.
func (l *lines) relay(ctx context.Context, steps <-chan step) (err error) {
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.due.C:
			if l.gathered.Len() > 0 {
				err = l.flush()
			} else {
				err = l.send(plainLine{"keepalive"})
			}
		case next := <-steps:
			switch event := next.event; {
			case next.err != nil:
				_ = l.flush() // The error matters more.
				return next.err
			case event.Outcome != nil:
				return l.end(event.Outcome)
			case event.Result != nil:
				err = l.send(resultOf(event.Result))
			case event.Stdout != "":
				err = l.gather("stdout", event.Stdout)
			case event.Stderr != "":
				err = l.gather("stderr", event.Stderr)
			default:
				err = l.send(countLine{"number_of_executions", event.ExecutionCount})
			}
		}
	}
	return err
}

// end leaves a failed write to its last one, which then fails too.
func (l *lines) end(outcome *guestv1.CellOutcome) error {
	if outcome.Restarted {
		_ = l.gather("stderr", restartNotice)
	}
	if outcome.Truncated {
		_ = l.gather("stderr", truncationNotice)
	}
	if failure := outcome.Error; failure != nil {
		_ = l.send(errorLine{"error", failure.Name, failure.Value, failure.Traceback})
	}
	return l.send(plainLine{"end_of_execution"})
}

func (l *lines) gather(stream, text string) (err error) {
	if stream != l.stream {
		err = l.flush()
	}
	if l.gathered.Len() == 0 {
		l.stream, l.at = stream, time.Now()
		l.due.Reset(gatherTime)
	}
	l.gathered.WriteString(text)
	return err
}

func (l *lines) flush() error {
	if l.gathered.Len() == 0 {
		return nil
	}
	defer l.gathered.Reset()
	return l.write(textLine{l.stream, l.gathered.String(), l.at.UnixNano()})
}

func (l *lines) send(line any) error {
	if err := l.flush(); err != nil {
		return err
	}
	return l.write(line)
}

func (l *lines) write(line any) error {
	l.due.Reset(maxSilence)
	encoded, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if _, err := l.w.Write(append(inASCII(encoded), '\n')); err != nil {
		return err
	}
	return http.NewResponseController(l.w).Flush()
}

// inASCII escapes all else in JSON, since the JavaScript client spoils a character that is split between two reads.
func inASCII(encoded []byte) []byte {
	escaped := make([]byte, 0, len(encoded)+1)
	for _, c := range string(encoded) {
		if c < utf8.RuneSelf {
			escaped = append(escaped, byte(c))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
