package sandbox

import (
	"log/slog"
	"time"

	"github.com/glovebox/glovebox/services/agent/meter"
)

// nextRun rises even if a crash of the host has undone the record of the run before.
func nextRun(last int64) int64 { return max(last+1, time.Now().UnixMicro()) }

// countLastBytes follows the end of a machine's connections.
func (s *sandbox) countLastBytes() {
	sent := s.egress.SentBytes()
	if sent == 0 {
		return
	}
	s.manager.spool.Count(s.id, s.usageRun, sent)
	nudge(s.manager.runEnds)
}

// RunEnds yields after a sandbox's last bytes have been counted.
func (m *Manager) RunEnds() <-chan struct{} { return m.runEnds }

// keepWatch notes for how long the sandboxes were alive, in case they are found dead after a crash.
func (m *Manager) keepWatch() {
	for failing := false; ; {
		select {
		case <-m.life.Done():
			return
		case <-time.After(meter.Interval):
		}
		anyRunning := false
		for _, s := range m.all() {
			anyRunning = anyRunning || s.current().State == running
			s.samples.Expire()
		}
		if anyRunning {
			err := m.spool.NoteWatching()
			if err != nil && !failing {
				slog.Error("cannot note that the sandboxes are alive", "error", err)
			}
			failing = err != nil
		}
	}
}

// NoteLost records the death of a sandbox that the host should have had when this agent started.
func (m *Manager) NoteLost(id string) {
	if _, err := m.find(id); err != nil && !m.buried(id) {
		m.spool.DiedUnwatched(id)
	}
}

// SendUsage passes the usage that is waiting to send, and forgets it if that succeeds.
func (m *Manager) SendUsage(send func([]meter.Report) error) error {
	// A sandbox leaves the host only after its row has ended.
	present := m.Sandboxes()
	reports := m.spool.Pending()
	if len(reports) == 0 {
		return nil
	}
	if err := send(reports); err != nil {
		return err
	}
	for _, report := range reports {
		_, here := present[report.SandboxID]
		m.spool.Acknowledge(report, !here)
	}
	return nil
}
