package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/usage"
)

const (
	defaultUsageDays = 30
	maxUsageDays     = 366
)

// UsageRequest asks for a report. An empty To is today, and an empty From makes it 30 days.
type UsageRequest struct {
	From, To string
	GroupBy  string
}

// usageCursor is the key of the last row of a page.
type usageCursor struct {
	Version int
	usage.Key
}

// ListUsage returns a page of usage, oldest day first. The platform's realm holds every tenant's.
func (s *Service) ListUsage(
	ctx context.Context, who auth.Principal, realm Realm, request UsageRequest, page PageRequest,
) (Page[usage.Row], error) {
	tenantID, err := s.enter(ctx, who, realm, auth.UsageRead)
	if err != nil {
		return Page[usage.Row]{}, err
	}
	filter, filterErr := request.filter(tenantID)
	after, cursorErr := usageKeyOf(page.Cursor)
	if err := cmp.Or(filterErr, cursorErr); err != nil {
		return Page[usage.Row]{}, err
	}
	rows, err := usage.Read(ctx, s.pool, filter, after, page.Limit+1)
	if len(rows) <= page.Limit {
		return Page[usage.Row]{Items: rows}, databaseError(ctx, err)
	}
	next, err := json.Marshal(usageCursor{Version: 1, Key: rows[page.Limit-1].Key})
	return Page[usage.Row]{Items: rows[:page.Limit], Next: base64.RawURLEncoding.EncodeToString(next)}, err
}

func (r UsageRequest) filter(tenantID string) (filter usage.Filter, err error) {
	filter = usage.Filter{TenantID: tenantID, GroupBy: r.GroupBy}
	if filter.To, err = dayOf("to", r.To, time.Now().UTC()); err != nil {
		return filter, err
	}
	if filter.From, err = dayOf("from", r.From, filter.To.AddDate(0, 0, 1-defaultUsageDays)); err != nil {
		return filter, err
	}
	if filter.From.After(filter.To) || !filter.From.AddDate(0, 0, maxUsageDays).After(filter.To) {
		return filter, problem.New(problem.InvalidRequest, "from is %s and to is %s; give a range of 1 to %d days, with from first",
			filter.From.Format(time.DateOnly), filter.To.Format(time.DateOnly), maxUsageDays)
	}
	return filter, nil
}

func dayOf(name, text string, fallback time.Time) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, cmp.Or(text, fallback.Format(time.DateOnly)))
	if err != nil {
		return day, problem.New(problem.InvalidRequest, "%s is %q, which is no day; give one such as 2026-01-31", name, text)
	}
	return day, nil
}

func usageKeyOf(cursor string) (usage.Key, error) {
	if cursor == "" {
		return usage.Key{}, nil
	}
	var last usageCursor
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || json.Unmarshal(decoded, &last) != nil || last.Version != 1 || !ids.Valid(last.TenantID) ||
		strings.ContainsRune(valueOf(last.Label), 0) {
		return usage.Key{}, errBadPageCursor
	}
	return last.Key, nil
}
