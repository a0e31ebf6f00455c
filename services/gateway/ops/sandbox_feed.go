package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const (
	feedBatch    = 500
	feedInterval = 500 * time.Millisecond
)

// FollowedSandbox is a sandbox as it stands. Its Takeover is nil while nobody has control.
type FollowedSandbox struct {
	db.Sandbox
	Takeover *db.Takeover
}

// SandboxChanges is a step of a feed.
type SandboxChanges struct {
	Sandboxes []FollowedSandbox
	Removed   []string
	// Ready comes once, by itself, after the sandboxes that were there at the start.
	Ready bool
}

type sandboxFeed struct {
	service *Service
	// who is narrowed to the one sandbox that is followed, if that is so.
	who    auth.Principal
	filter SandboxFilter
	send   func(SandboxChanges) error
	// takeovers are the tenant's as they were last told, by sandbox.
	takeovers map[string]db.Takeover
}

// FollowSandboxes returns a feed of the sandboxes that pass a filter, or of one. The feed runs until it fails. It holds
// no connection between reads, and a read that finds no change costs the same however many sandboxes there are.
func (s *Service) FollowSandboxes(who auth.Principal, filter SandboxFilter, sandboxID string) (func(context.Context, func(SandboxChanges) error) error, error) {
	if err := who.Require(auth.SandboxesRead); err != nil {
		return nil, err
	}
	if sandboxID != "" {
		if err := RequireReach(who, sandboxID); err != nil {
			return nil, err
		}
		who.Sandboxes = []string{sandboxID}
	}
	return func(ctx context.Context, send func(SandboxChanges) error) error {
		return (&sandboxFeed{service: s, who: who, filter: filter, send: send}).run(ctx)
	}, nil
}

func (f *sandboxFeed) run(ctx context.Context) error {
	since, err := f.service.queries.GetDatabaseSnapshot(ctx)
	if err != nil {
		return databaseError(ctx, err)
	}
	if err := f.sendAll(ctx); err != nil {
		return err
	}
	for {
		if err := f.service.shares.awaitPoll(ctx, feedInterval); err != nil {
			return err
		}
		until, err := f.service.queries.GetDatabaseSnapshot(ctx)
		if err != nil {
			return databaseError(ctx, err)
		}
		if err := f.sendTakeovers(ctx); err != nil {
			return err
		}
		if err := f.sendChanged(ctx, since, until); err != nil {
			return err
		}
		since = until
	}
}

func (f *sandboxFeed) sendAll(ctx context.Context) error {
	if err := f.service.readTakeovers(ctx, time.Now()); err != nil {
		return err
	}
	f.takeovers = f.currentTakeovers()
	for request := (PageRequest{Limit: feedBatch}); ; {
		page, err := f.service.ListSandboxes(ctx, f.who, f.filter, request)
		if err == nil {
			err = f.sendRows(page.Items)
		}
		if err != nil {
			return err
		}
		if request.Cursor = page.Next; page.Next == "" {
			return f.send(SandboxChanges{Ready: true})
		}
	}
}

func (f *sandboxFeed) currentTakeovers() map[string]db.Takeover {
	current := map[string]db.Takeover{}
	for key, held := range f.service.takeovers.view.Load().held {
		if key.tenantID == f.who.TenantID && f.who.Reaches(key.sandboxID) && time.Now().Before(held.ExpiresAt) {
			current[key.sandboxID] = held
		}
	}
	return current
}

// sendTakeovers sends the sandboxes whose takeover has begun, changed or ended.
func (f *sandboxFeed) sendTakeovers(ctx context.Context) error {
	changed := f.takeovers
	f.takeovers = f.currentTakeovers()
	for id, held := range f.takeovers {
		if told := changed[id]; told.UserID == held.UserID && told.Reason == held.Reason && told.ExpiresAt.Equal(held.ExpiresAt) {
			delete(changed, id)
		} else {
			changed[id] = held
		}
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(changed)), feedBatch) {
		rows, err := f.service.readSandboxes(ctx, f.who, ids...)
		if err != nil {
			return err
		}
		sandboxes := make([]db.Sandbox, len(rows))
		for i, row := range rows {
			sandboxes[i] = row.Sandbox
		}
		if err := f.sendRows(sandboxes); err != nil {
			return err
		}
	}
	return nil
}

func (f *sandboxFeed) sendChanged(ctx context.Context, since, until string) error {
	params := db.ListChangedSandboxesParams{TenantID: f.who.TenantID, Within: f.who.Sandboxes, Since: since, Until: until, RowLimit: feedBatch}
	for {
		rows, err := f.service.queries.ListChangedSandboxes(ctx, params)
		if err != nil {
			return databaseError(ctx, err)
		}
		if err := f.sendRows(rows); err != nil || len(rows) < feedBatch {
			return err
		}
		params.AfterChange, params.AfterID = rows[feedBatch-1].ChangedIn, rows[feedBatch-1].ID
	}
}

func (f *sandboxFeed) sendRows(rows []db.Sandbox) error {
	if len(rows) == 0 {
		return nil
	}
	var changes SandboxChanges
	for _, row := range rows {
		if !f.passes(row) {
			changes.Removed = append(changes.Removed, row.ID)
			continue
		}
		followed := FollowedSandbox{Sandbox: row}
		if held, found := f.takeovers[row.ID]; found {
			followed.Takeover = &held
		}
		changes.Sandboxes = append(changes.Sandboxes, followed)
	}
	return f.send(changes)
}

func (f *sandboxFeed) passes(row db.Sandbox) bool {
	for key, wanted := range f.filter.Labels {
		if value, found := row.Labels[key]; !found || value != wanted {
			return false
		}
	}
	return row.State != "deleted" && (f.filter.State == "" || row.State == f.filter.State)
}
