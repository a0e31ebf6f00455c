package e2b

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxBodyBytes      = 1 << 20
	maxPageItems      = 100
	keyHeader         = "X-Api-Key"
	idempotencyHeader = "Idempotency-Key"
)

// object is a body for the native API. Its generated types cannot say false.
type object = map[string]any

// call is one request to the control plane.
type call struct {
	*Server
	edge.Caller
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	api   localapi.Client
	// details go into the audit log, if the adapter records the request.
	details audit.Details
	status  int
	// answered means that the handler has begun the answer itself.
	answered bool
}

func (c *call) ctx() context.Context { return c.r.Context() }

func (c *call) readQuery(known []string) (err error) {
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return invalid("the query is malformed: %s", err)
	}
	for name, values := range c.query {
		if !slices.Contains(known, name) {
			return unsupported("the query parameter %.100q", name)
		} else if !storable(strings.Join(values, "")) {
			return invalid("the query parameter %s must be UTF-8 with no NUL", name)
		}
	}
	if !storable(c.r.URL.Path) {
		return invalid("the path must be UTF-8 with no NUL")
	}
	return nil
}

// storable reports whether Postgres takes the text.
func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// decode reads a JSON body. An empty one is an empty object.
func (c *call) decode(into any) error {
	data, err := io.ReadAll(io.LimitReader(c.r.Body, maxBodyBytes+1))
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	switch {
	case err != nil:
		return invalid("the body stopped before its end; send it again")
	case len(data) > maxBodyBytes:
		return problem.New(problem.TooLarge, "the body is larger than %d bytes", maxBodyBytes)
	case !utf8.Valid(data):
		return invalid("the body is not valid UTF-8")
	case len(data) == 0:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil && decoder.InputOffset() == int64(len(data)) {
		return nil
	} else if err == nil {
		return invalid("the body goes on after its JSON value")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("the field %.100q cannot be this %.40s", wrong.Field, wrong.Value)
	}
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return unsupported("the field %.100s", field)
	}
	return invalid("the body is not valid JSON: %s", err)
}

// number returns a query parameter that lies between two bounds, or fallback if there is none.
func (c *call) number(name string, least, most, fallback int64) (int64, error) {
	if !c.query.Has(name) {
		return fallback, nil
	}
	value, err := strconv.ParseInt(c.query.Get(name), 10, 64)
	if err != nil || value < least || value > most {
		return 0, invalid("%s is %.40q; give a whole number from %d to %d", name, c.query.Get(name), least, most)
	}
	return value, nil
}

// list returns a query parameter that is repeated, or joined by commas.
func (c *call) list(name string) []string {
	return strings.FieldsFunc(strings.Join(c.query[name], ","), func(r rune) bool { return r == ',' })
}

func (c *call) page() (ops.PageRequest, error) {
	limit, err := c.number("limit", 1, maxPageItems, maxPageItems)
	return ops.PageRequest{Limit: int(limit), Cursor: c.query.Get("nextToken")}, err
}

// paged answers with a page's items, and its cursor in a header.
func paged[Row, Shown any](c *call, page ops.Page[Row], show func(Row) Shown) []Shown {
	if page.Next != "" {
		c.w.Header().Set("X-Next-Token", page.Next)
	}
	shown := make([]Shown, len(page.Items))
	for i, row := range page.Items {
		shown[i] = show(row)
	}
	return shown
}

func invalid(format string, args ...any) error {
	return problem.New(problem.InvalidRequest, format, args...)
}

// unsupported takes the name of what is refused.
func unsupported(format string, args ...any) error {
	return invalid("Glovebox does not support "+format+"; its manual's page on E2B lists what works", args...)
}

func notFound(kind, name string) error {
	return problem.New(problem.NotFound, "%s '%.200s' not found", kind, name)
}

// setUnlessZero leaves a field to the native API's default.
func setUnlessZero[T comparable](body object, name string, value T) {
	if value != *new(T) {
		body[name] = value
	}
}
