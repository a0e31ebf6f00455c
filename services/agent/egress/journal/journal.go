// Package journal keeps the egress proxy's decisions on disk until a scheduler has them.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const (
	// suffix carries the format's version: a decision in JSON on each line.
	suffix = ".v1"
	// A page is sent in one call.
	maxPageDecisions = 256
	maxPages         = 1024
)

// Journal is a folder of numbered pages. What it is given survives the death of the agent at once, and a crash of the
// host from the next Send.
type Journal struct {
	dir   string
	added chan struct{}

	mutex sync.Mutex
	// pages are those that are yet to be sent, oldest first. The last is still being written if open is set.
	pages   []uint64
	next    uint64
	open    *os.File
	written int
	// unsynced is the first page that may not be on the disk yet.
	unsynced uint64
	losing   bool
}

// Open reads what an earlier agent left in dir.
func Open(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, added: make(chan struct{}, 1)}
	for _, file := range files {
		number, known := strings.CutSuffix(file.Name(), suffix)
		page, err := strconv.ParseUint(number, 10, 63)
		if !known || err != nil {
			return nil, fmt.Errorf("%s is in a format that needs a newer Glovebox", filepath.Join(dir, file.Name()))
		}
		j.pages, j.next = append(j.pages, page), page+1
	}
	return j, nil
}

func (j *Journal) path(page uint64) string {
	return filepath.Join(j.dir, fmt.Sprintf("%020d%s", page, suffix))
}

// Add keeps a decision. If the journal or the disk is full, it logs that decisions are being lost.
func (j *Journal) Add(decision *schedulerv1.Decision) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	err := j.write(decision)
	if err != nil && !j.losing {
		slog.Error("cannot keep the egress proxy's decisions, so the audit log will lack some", "error", err)
	}
	j.losing = err != nil
	select {
	case j.added <- struct{}{}:
	default:
	}
}

func (j *Journal) write(decision *schedulerv1.Decision) error {
	line, err := protojson.Marshal(decision)
	if err != nil {
		return err
	}
	if j.written >= maxPageDecisions {
		j.turnPage()
	}
	if j.open == nil {
		if len(j.pages) >= maxPages {
			return errors.New("too many are waiting for a scheduler")
		}
		if j.open, err = os.OpenFile(j.path(j.next), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		j.pages, j.next = append(j.pages, j.next), j.next+1
	}
	j.written++
	// The line break comes first as well, so that a line that a full disk cut short spoils no other.
	_, err = fmt.Fprintf(j.open, "\n%s\n", line)
	return err
}

func (j *Journal) turnPage() {
	_ = j.open.Close() // Nothing is buffered.
	j.open, j.written = nil, 0
}

// Close lets go of the page that is being written.
func (j *Journal) Close() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.turnPage()
}

// Added yields after a decision has been added.
func (j *Journal) Added() <-chan struct{} { return j.added }

// Send passes the waiting decisions to send in order, a page at a time, and forgets each page that it takes. Only one
// call may be under way.
func (j *Journal) Send(send func([]*schedulerv1.Decision) error) error {
	j.mutex.Lock()
	waiting := len(j.pages)
	j.mutex.Unlock()
	for range waiting {
		j.mutex.Lock()
		if len(j.pages) == 1 {
			j.turnPage()
		}
		path := j.path(j.pages[0])
		j.mutex.Unlock()

		decisions, err := read(path)
		if err == nil && len(decisions) > 0 {
			err = send(decisions)
		}
		if err == nil {
			err = os.RemoveAll(path)
		}
		if err != nil {
			return errors.Join(err, j.sync())
		}
		j.mutex.Lock()
		j.pages = j.pages[1:]
		j.mutex.Unlock()
	}
	return nil
}

func (j *Journal) sync() (err error) {
	j.mutex.Lock()
	first, end := max(j.unsynced, j.pages[0]), j.next
	j.unsynced = j.next - 1
	j.mutex.Unlock()
	for page := first; page < end; page++ {
		err = errors.Join(err, durable.Sync(j.path(page)))
	}
	return errors.Join(err, durable.Sync(j.dir))
}

// read passes over lines that a crash has cut short.
func read(path string) (decisions []*schedulerv1.Decision, err error) {
	contents, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(contents) {
		if decision := new(schedulerv1.Decision); (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, decision) == nil {
			decisions = append(decisions, decision)
		}
	}
	return decisions, nil
}
