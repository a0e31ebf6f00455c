package ops

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// PageRequest asks for a part of a list.
type PageRequest struct {
	Limit int
	// Cursor is the Next of the page before, or empty.
	Cursor string
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T
	// Next is empty on the last page.
	Next string
}

// position is an item's place in a list that is ordered by time and then by id.
type position struct {
	time time.Time
	id   string
}

const (
	positionFormat   = "1 %d %s"
	nameCursorPrefix = "1/"
)

var (
	endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

	errBadPageCursor = problem.New(problem.InvalidRequest,
		"cursor is not from this list; pass the next_cursor of the page before, or none")
)

func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, positionFormat, p.time.UnixMicro(), p.id))
}

// position returns where the page before ended. The first page starts at the given time.
func (r PageRequest) position(first time.Time) (position, error) {
	if r.Cursor == "" {
		return position{time: first}, nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(r.Cursor)
	if err != nil {
		return position{}, errBadPageCursor
	}
	var micros int64
	var id string
	_, err = fmt.Sscanf(string(decoded), positionFormat, &micros, &id)
	if err != nil || micros < 0 || micros > endOfTime.UnixMicro() || !ids.Valid(id) {
		return position{}, errBadPageCursor
	}
	return position{time.UnixMicro(micros), id}, nil
}

func nameCursor(last string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(nameCursorPrefix + last))
}

// name returns where the page before ended, in a list that is ordered by name.
func (r PageRequest) name() (string, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(r.Cursor)
	last, found := strings.CutPrefix(string(decoded), nameCursorPrefix)
	if r.Cursor != "" && (err != nil || !found) {
		return "", errBadPageCursor
	}
	return last, nil
}

// rowLimit is one more than the page holds, which shows whether another follows.
func (r PageRequest) rowLimit() int32 { return int32(r.Limit) + 1 }

func pageOf[T any](rows []T, request PageRequest, place func(T) position) Page[T] {
	if len(rows) <= request.Limit {
		return Page[T]{Items: rows}
	}
	return Page[T]{Items: rows[:request.Limit], Next: place(rows[request.Limit-1]).cursor()}
}

// newestFirst reads a page of rows that are ordered by time and id, falling.
func newestFirst[T any](ctx context.Context, request PageRequest, read func(before position) ([]T, error), place func(T) position) (Page[T], error) {
	before, err := request.position(endOfTime)
	if err != nil {
		return Page[T]{}, err
	}
	rows, err := read(before)
	return pageOf(rows, request, place), databaseError(ctx, err)
}

// ReadPage pages an adapter's own query of rows that are ordered by time and id. The first page's cursorID is empty.
func ReadPage[T any](
	ctx context.Context, request PageRequest,
	read func(cursorTime time.Time, cursorID string, limit int32) ([]T, error), place func(T) (time.Time, string),
) (Page[T], error) {
	return newestFirst(ctx, request, func(last position) ([]T, error) { return read(last.time, last.id, request.rowLimit()) },
		func(row T) (at position) {
			at.time, at.id = place(row)
			return at
		})
}
