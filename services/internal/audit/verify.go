package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// FaultKind is a way of tampering.
type FaultKind string

// The kinds of fault.
const (
	Changed   FaultKind = "changed"
	Removed   FaultKind = "removed"
	Reordered FaultKind = "reordered"
)

// Fault is the first place at which a chain is not as it was sealed.
type Fault struct {
	Kind     FaultKind
	Sequence int64
	// EventID is empty if the event is gone.
	EventID string
	Detail  string
}

func (f *Fault) Error() string {
	return fmt.Sprintf("event %d was %s: %s", f.Sequence, f.Kind, f.Detail)
}

// Report is the result of Verify.
type Report struct {
	Log
	// Fault is nil if the chain is intact.
	Fault *Fault
}

// Verify checks a chain, and changes nothing. An anchor is a link that was kept outside the database, or zero. It
// shows what the database alone cannot: that the chain was not rewritten, or cut back, as a whole.
func Verify(ctx context.Context, pool *pgxpool.Pool, tenantID string, anchor Link) (Report, error) {
	log, err := ReadLog(ctx, pool, tenantID)
	if err != nil {
		return Report{}, err
	}
	// A long chain is read in pages with no transaction, so retention may overtake the walk. It then begins again.
	for {
		err := check(ctx, pool, tenantID, log, anchor)
		fault, faulty := errors.AsType[*Fault](err)
		if !faulty {
			return Report{Log: log}, err
		}
		now, err := ReadLog(ctx, pool, tenantID)
		if err != nil {
			return Report{}, err
		}
		if now.Pruned.Sequence == log.Pruned.Sequence {
			return Report{log, fault}, checkNotErased(ctx, pool, tenantID)
		}
		log = now
	}
}

// checkNotErased gives the problem WrongState for a log that its tenant's deletion is removing, and that is thus not whole.
func checkNotErased(ctx context.Context, db Querier, tenantID string) error {
	var erasing bool
	err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM audit_logs l JOIN tenants t ON t.id = l.tenant_id
		WHERE t.id = $1 AND t.state = 'deleting' AND l.erasing)`, tenantID).Scan(&erasing)
	if erasing {
		return problem.New(problem.WrongState, "the log is being erased with its tenant, so it can no longer be verified")
	}
	return err
}

func check(ctx context.Context, db Querier, tenantID string, log Log, anchor Link) error {
	if anchor.Sequence != 0 && anchor.Sequence < log.Pruned.Sequence {
		return problem.New(problem.InvalidRequest,
			"retention has removed event %d; give an anchor from %d on", anchor.Sequence, log.Pruned.Sequence)
	}
	checkAnchor := func(link Link, eventID string) error {
		if anchor.Sequence != 0 && link.Sequence == anchor.Sequence && !bytes.Equal(link.Hash, anchor.Hash) {
			return &Fault{Changed, link.Sequence, eventID, "its hash is not the anchor's, so the chain was rewritten here or earlier"}
		}
		return nil
	}
	if err := errors.Join(checkPruning(ctx, db, tenantID, log), checkAnchor(log.Pruned, "")); err != nil {
		return err
	}
	var last Event
	for event, err := range walk(ctx, db, tenantID, log) {
		if last = event; err == nil {
			err = checkAnchor(event.link(), event.ID)
		}
		if err != nil {
			return err
		}
	}
	if last.ID != "" && !bytes.Equal(last.Hash, log.Last.Hash) {
		return &Fault{Changed, last.Sequence, last.ID, "its hash is not the one that the log ends with"}
	}

	stray := Fault{Kind: Reordered, Detail: "it lies outside the chain"}
	err := db.QueryRow(ctx, `SELECT id, sequence FROM audit_events WHERE tenant_id = $1 AND (sequence <= $2
		OR sequence > coalesce((SELECT last_sequence FROM audit_logs WHERE tenant_id = $1), 0)) ORDER BY sequence LIMIT 1`,
		tenantID, log.Pruned.Sequence).Scan(&stray.EventID, &stray.Sequence)
	switch {
	case err == nil:
		return &stray
	case !errors.Is(err, pgx.ErrNoRows):
		return err
	case anchor.Sequence > log.Last.Sequence:
		return &Fault{Removed, log.Last.Sequence + 1, "", "the chain ends before the anchor"}
	}
	return nil
}

func (e Event) link() Link { return Link{e.Sequence, e.Hash} }

// walk yields a chain's sound events in order, and then a *Fault if one is not.
func walk(ctx context.Context, db Querier, tenantID string, log Log) func(func(Event, error) bool) {
	return func(yield func(Event, error) bool) {
		previous := Event{Sequence: log.Pruned.Sequence, Hash: log.Pruned.Hash}
		for previous.Sequence < log.Last.Sequence {
			events, err := Between(ctx, db, Filter{TenantID: tenantID}, previous.Sequence, log.Last.Sequence, sealBatch)
			if err != nil {
				yield(Event{}, err)
				return
			}
			if len(events) == 0 {
				events = []Event{{}}
			}
			for _, event := range events {
				err := checkLink(ctx, db, tenantID, previous, event)
				if !yield(event, err) || err != nil {
					return
				}
				previous = event
			}
		}
	}
}

func checkLink(ctx context.Context, db Querier, tenantID string, previous, event Event) error {
	sequence := previous.Sequence + 1
	inPlace := event.Sequence == sequence
	if inPlace && !bytes.Equal(event.Hash, event.digest()) {
		return &Fault{Changed, sequence, event.ID, "its contents do not match its hash"}
	}
	if inPlace && bytes.Equal(event.PreviousHash, previous.Hash) {
		return nil
	}
	var movedID string
	var movedTo int64
	err := db.QueryRow(ctx, `SELECT id, sequence FROM audit_events
		WHERE tenant_id = $1 AND sequence IS NOT NULL AND previous_hash = coalesce($2, ''::bytea) LIMIT 1`,
		tenantID, []byte(previous.Hash)).Scan(&movedID, &movedTo)
	switch {
	case err == nil:
		return &Fault{Reordered, sequence, movedID, fmt.Sprintf("it now has the number %d", movedTo)}
	case !errors.Is(err, pgx.ErrNoRows):
		return err
	case !inPlace || previous.ID == "":
		return &Fault{Removed, sequence, "", "it is missing"}
	default:
		return &Fault{Changed, previous.Sequence, previous.ID,
			"the next event was not chained to it: either it was given a new hash, or events after it were removed"}
	}
}

// checkPruning holds the chain's start to what its newest audit.prune event says.
func checkPruning(ctx context.Context, db Querier, tenantID string, log Log) error {
	var sequence, hash string
	err := db.QueryRow(ctx, `SELECT coalesce(details->>'through_sequence', ''), coalesce(details->>'through_hash', '')
		FROM audit_events WHERE tenant_id = $1 AND action = '`+pruneAction+`' AND sequence <= $2
		ORDER BY sequence DESC LIMIT 1`, tenantID, log.Last.Sequence).Scan(&sequence, &hash)
	if errors.Is(err, pgx.ErrNoRows) {
		sequence = "0"
	} else if err != nil {
		return err
	}
	if sequence == fmt.Sprint(log.Pruned.Sequence) && hash == log.Pruned.Hash.String() {
		return nil
	}
	var vouched int64
	_, _ = fmt.Sscan(sequence, &vouched) // What is no number vouches for nothing.
	return &Fault{Removed, vouched + 1, "", "no event of retention accounts for where the chain starts"}
}

// String returns the link in the form of an anchor, or "" for the start of a chain.
func (l Link) String() string {
	if l.Sequence == 0 {
		return ""
	}
	return fmt.Sprintf("%d:%s", l.Sequence, l.Hash)
}

// ParseAnchor is the inverse of Link.String.
func ParseAnchor(text string) (anchor Link, err error) {
	if text == "" {
		return Link{}, nil
	}
	sequence, hash, _ := strings.Cut(text, ":")
	anchor.Sequence, err = strconv.ParseInt(sequence, 10, 64)
	if err != nil || anchor.Sequence < 1 || anchor.Hash.UnmarshalText([]byte(hash)) != nil || len(anchor.Hash) != sha256.Size {
		return Link{}, problem.New(problem.InvalidRequest, "an anchor is an event's sequence and hash, joined by a colon")
	}
	return anchor, nil
}

// Logs returns the ids of all logs, starting with the platform's. It includes one whose row has been removed.
func Logs(ctx context.Context, db Querier) ([]string, error) {
	return readIDs(ctx, db, `SELECT '' UNION SELECT id FROM tenants UNION SELECT tenant_id FROM audit_logs ORDER BY 1`)
}
