// Package audit keeps a log of events for each tenant, and one for the platform.
//
// An event is first recorded, by a Recorder or a trigger, at the cost of one commit and with no lock. It is later
// sealed: given the next sequence number of its log and chained to the event before. Order in a chain is therefore the
// order of sealing, a late commit is simply sealed later, and whoever reads by sequence number misses nothing.
package audit

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// Platform stands for a tenant's id in the log of what concerns no single tenant.
const Platform = ""

// Anonymous is the actor of a request that did not prove who made it.
const Anonymous = "anonymous"

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	// Started means that the end is not known yet, or never became known.
	Started   Outcome = "started"
	Succeeded Outcome = "succeeded"
	// Refused means that the request was at fault.
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
	// Interrupted means that the client left, or that the sandbox or the gateway stopped.
	Interrupted Outcome = "interrupted"
)

// Event is one entry of a log. Its JSON is the form that the API, webhooks and OTLP share.
type Event struct {
	ID       string    `json:"id"`
	TenantID string    `json:"tenant,omitempty"`
	Time     time.Time `json:"time"`
	Action   string    `json:"action"`
	Outcome  Outcome   `json:"outcome"`
	// Code is that of the problem, if there was one.
	Code          string          `json:"code,omitempty"`
	Actor         string          `json:"actor"`
	Delegators    []string        `json:"delegators"`
	SandboxID     string          `json:"sandbox,omitempty"`
	TraceID       string          `json:"trace_id,omitempty"`
	SourceAddress string          `json:"source_address,omitempty"`
	Details       json.RawMessage `json:"details"`
	// Read marks a plain read that was not refused. Whoever reacts to events by reading must not be sent these.
	Read bool `json:"read,omitempty"`

	// These are zero until the event is sealed.
	Sequence     int64 `json:"sequence,omitempty"`
	PreviousHash Hash  `json:"previous_hash,omitempty"`
	Hash         Hash  `json:"hash,omitempty"`
}

// Hash is a link of a chain. It is empty before a log's first event.
type Hash []byte

func (h Hash) String() string { return hex.EncodeToString(h) }

// MarshalText writes the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads a hash in hex.
func (h *Hash) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// outcomeOf keeps only a problem's code, since its detail may quote what the caller sent.
func outcomeOf(err error) (Outcome, string) {
	shown, isProblem := problem.As(err)
	switch {
	case err == nil:
		return Succeeded, ""
	case !isProblem && errors.Is(err, context.Canceled):
		return Interrupted, ""
	case !isProblem:
		return Failed, string(problem.Internal)
	case shown.Code == problem.Interrupted:
		return Interrupted, string(shown.Code)
	case shown.Code.Status() < http.StatusInternalServerError:
		return Refused, string(shown.Code)
	default:
		return Failed, string(shown.Code)
	}
}
