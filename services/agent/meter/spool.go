// Package meter keeps a host's measurements: usage that the scheduler has yet to take, and recent figures.
package meter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/ids"
)

const (
	spoolVersion = 1
	watchedFile  = "watched.json"
)

// Spool holds usage on disk until the scheduler has it. Counters are cumulative within a run, which is a sandbox's time under
// one agent, so the scheduler can tell what is new however often it is sent one.
type Spool struct {
	dir string
	// watchedUntil is the last moment at which the agent before this one is known to have watched its sandboxes.
	watchedUntil time.Time

	mutex  sync.Mutex
	unsent map[string]*entry
}

// entry is a file of the spool: one for each sandbox, and watchedFile.
type entry struct {
	Version int `json:"version"`
	// SentBytes is by run.
	SentBytes map[int64]int64 `json:"sent_bytes,omitempty"`
	LastAlive time.Time       `json:"last_alive,omitzero"`
}

// Report is the next thing to tell of a sandbox.
type Report struct {
	SandboxID      string
	Run, SentBytes int64
	// LastAlive is zero unless the sandbox has died.
	LastAlive time.Time
}

// OpenSpool reads what an earlier agent left in dir.
func OpenSpool(dir string) (*Spool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Spool{dir: dir, unsent: map[string]*entry{}}
	for _, file := range files {
		name, path := file.Name(), filepath.Join(dir, file.Name())
		encoded, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		found := &entry{}
		switch err := versioned.Decode(encoded, spoolVersion, found); {
		case versioned.IsNewer(err):
			return nil, fmt.Errorf("read %s: %w", path, err)
		case err == nil && name == watchedFile:
			s.watchedUntil = found.LastAlive
		case err == nil && ids.Valid(name):
			s.unsent[name] = found
		default:
			// A crash cut its writing short.
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	if s.watchedUntil.IsZero() {
		return s, s.NoteWatching()
	}
	return s, nil
}

// NoteWatching records durably that every sandbox that is not known to have died is alive now.
func (s *Spool) NoteWatching() error {
	encoded, err := json.Marshal(entry{Version: spoolVersion, LastAlive: time.Now()})
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(s.dir, watchedFile), encoded)
}

// Count notes how much a sandbox has sent in a run so far. A run's last count must come before the next run's first.
func (s *Spool) Count(id string, run, sentBytes int64) {
	s.change(id, func(e *entry) { e.SentBytes[run] = max(e.SentBytes[run], sentBytes) })
}

// Died notes that a sandbox has died just now.
func (s *Spool) Died(id string) { s.change(id, func(e *entry) { e.LastAlive = time.Now() }) }

// DiedUnwatched notes that a sandbox died at some time before this agent started.
func (s *Spool) DiedUnwatched(id string) {
	s.change(id, func(e *entry) {
		if e.LastAlive.IsZero() {
			e.LastAlive = s.watchedUntil
		}
	})
}

// Started forgets the death of a sandbox whose start was cut short and has been made again.
func (s *Spool) Started(id string) { s.change(id, func(e *entry) { e.LastAlive = time.Time{} }) }

// Pending returns each sandbox's oldest run that has not been acknowledged, and its death.
func (s *Spool) Pending() (reports []Report) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for id, e := range s.unsent {
		report := Report{SandboxID: id, LastAlive: e.LastAlive}
		if len(e.SentBytes) > 0 {
			report.Run = slices.Min(slices.Collect(maps.Keys(e.SentBytes)))
			report.SentBytes = e.SentBytes[report.Run]
		}
		reports = append(reports, report)
	}
	return reports
}

// Acknowledge forgets what the scheduler has taken. It takes a death only once it knows that the sandbox has ended.
func (s *Spool) Acknowledge(report Report, ended bool) {
	s.change(report.SandboxID, func(e *entry) {
		if e.SentBytes[report.Run] == report.SentBytes {
			delete(e.SentBytes, report.Run)
		}
		if ended && e.LastAlive.Equal(report.LastAlive) {
			e.LastAlive = time.Time{}
		}
	})
}

// change keeps the result in memory even if the disk refuses it.
func (s *Spool) change(id string, change func(*entry)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e, known := s.unsent[id]
	if !known {
		e = &entry{Version: spoolVersion}
	}
	if e.SentBytes == nil {
		e.SentBytes = map[int64]int64{}
	}
	change(e)
	var err error
	if path := filepath.Join(s.dir, id); len(e.SentBytes) > 0 || !e.LastAlive.IsZero() {
		s.unsent[id] = e
		encoded, _ := json.Marshal(e) // Numbers and a time always encode.
		err = durable.ReplaceFile(path, encoded)
	} else if known {
		delete(s.unsent, id)
		err = os.Remove(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Error("cannot keep a sandbox's usage on disk", "sandbox", id, "error", err)
	}
}
