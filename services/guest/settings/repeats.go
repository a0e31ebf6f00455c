package settings

import (
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// deliverySlack allows for a repeat that was longer on its way than the first call.
const deliverySlack = time.Second

// Now is the wall clock alone, since the monotonic one stands still in a paused sandbox.
func Now() time.Time { return time.Now().Round(0) }

// AdmitUnknown refuses a repeated call with an unknown id, if its first may have run and been forgotten: by a rollback,
// a start from the disk, or the dropping of old records, of which the last had begun at dropped.
func (s *Settings) AdmitUnknown(firstSentMsAgo uint64, dropped time.Time) error {
	if firstSentMsAgo == 0 {
		return nil
	}
	firstSent := Now().Add(-time.Duration(firstSentMsAgo) * time.Millisecond)
	if firstSent.After(s.Since) && firstSent.After(dropped.Add(deliverySlack)) {
		return nil
	}
	return problem.New(problem.ProcessNotFound,
		"the sandbox no longer knows whether an earlier try of this request ran, so it was not run again; check, and then send it with a new Idempotency-Key")
}
