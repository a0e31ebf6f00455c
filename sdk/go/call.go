package glovebox

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"
)

const idempotencyHeader = "Idempotency-Key"

// CallOption changes one request.
type CallOption func(*callSettings)

type callSettings struct{ header http.Header }

// IdempotencyKey replaces the random key of a request, so that it is also safe to repeat after the program restarts.
func IdempotencyKey(key string) CallOption { return Header(idempotencyHeader, key) }

// Header adds a header to a request, such as a session's X-CSRF-Token.
func Header(name, value string) CallOption {
	return func(s *callSettings) { s.header.Set(name, value) }
}

// call is a request as the generated methods describe it.
type call struct {
	method string
	// route has a {name} for each of ids.
	route         string
	ids           []any
	query, header parameters
	json          any
	upload        io.Reader
	options       []CallOption
	// keyed means that the operation honours an idempotency key, and repeatable that it needs none.
	keyed, repeatable bool
	// lasting means that the answer may go on for any length of time.
	lasting bool
	// redirects means that a redirect is the answer.
	redirects bool
}

// parameters are left out while they have their zero value.
type parameters map[string]any

// with returns the call with one more query parameter.
func (c call) with(name string, value any) call {
	query := parameters{}
	maps.Copy(query, c.query)
	query[name] = value
	c.query = query
	return c
}

func (p parameters) values() url.Values {
	values := url.Values{}
	for name, given := range p {
		value := reflect.ValueOf(given)
		if value.IsZero() {
			continue
		}
		switch given := reflect.Indirect(value).Interface().(type) {
		case time.Time:
			values.Add(name, given.Format(time.RFC3339Nano))
		default:
			if value.Kind() != reflect.Slice {
				values.Add(name, fmt.Sprint(given))
				continue
			}
			for i := range value.Len() {
				values.Add(name, fmt.Sprint(value.Index(i)))
			}
		}
	}
	return values
}

// path fills in the route. It refuses an id that would make the path another route's.
func (c call) path() (string, error) {
	segments, ids := strings.Split(c.route, "/"), c.ids
	for i, segment := range segments {
		if !strings.HasPrefix(segment, "{") {
			continue
		}
		id := fmt.Sprint(ids[0])
		if id == "" || id == "." || id == ".." || strings.Contains(id, "/") {
			return "", fmt.Errorf("%q names no %s (%w)", id, strings.Trim(segment, "{}"), ErrInvalidRequest)
		}
		segments[i], ids = url.PathEscape(id), ids[1:]
	}
	return strings.Join(segments, "/"), nil
}

// prepare returns the request that every try copies. Its GetBody is nil if its body can be sent only once.
func (a *API) prepare(ctx context.Context, c call) (*http.Request, error) {
	path, err := c.path()
	if err != nil {
		return nil, err
	}
	var body io.Reader
	if c.json != nil {
		if body, err = encode(c.json); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, c.method, a.url.String()+path, body)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = c.query.values().Encode()
	a.identify(request)
	for name, values := range c.header.values() {
		request.Header.Set(name, values[0])
	}
	switch {
	case c.json != nil:
		request.Header.Set("Content-Type", "application/json")
	case c.upload != nil:
		request.Header.Set("Content-Type", "application/octet-stream")
		attach(request, c.upload)
	}
	for _, option := range c.options {
		option(&callSettings{header: request.Header})
	}
	switch {
	case !c.keyed:
		// Package http would take the key as leave to resend what the server does not guard.
		request.Header.Del(idempotencyHeader)
	case request.Header.Get(idempotencyHeader) == "":
		request.Header.Set(idempotencyHeader, rand.Text())
	}
	return request, nil
}

func encode(value any) (io.Reader, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	// The encoder writes this escape for a byte that it has replaced, and for nothing else.
	if bytes.Contains(bytes.ReplaceAll(encoded.Bytes(), []byte(`\\`), nil), []byte(`\ufffd`)) {
		return nil, fmt.Errorf("the request holds text that is not UTF-8; send binary data as base64 or as a file (%w)", ErrInvalidRequest)
	}
	return &encoded, nil
}

// attach makes source the request's body. One that can be read at any offset gives each try a reader of its own,
// since the transport may still be reading for the try before.
func attach(request *http.Request, source io.Reader) {
	request.Body = uploadBody{source}
	file, seekable := source.(interface {
		io.ReaderAt
		io.Seeker
	})
	if described, ok := source.(interface{ Stat() (fs.FileInfo, error) }); ok && seekable {
		info, err := described.Stat()
		seekable = err == nil && info.Mode().IsRegular()
	}
	if !seekable {
		return
	}
	if start, err := file.Seek(0, io.SeekCurrent); err == nil {
		request.GetBody = func() (io.ReadCloser, error) {
			return uploadBody{io.NewSectionReader(file, start, math.MaxInt64-start)}, nil
		}
	}
}

// uploadBody leaves the caller's reader open, and keeps its failure from being taken for the connection's.
type uploadBody struct{ source io.Reader }

type sourceError struct{ error }

func (uploadBody) Close() error { return nil }

func (b uploadBody) Read(buffer []byte) (int, error) {
	n, err := b.source.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = sourceError{err}
	}
	return n, err
}
