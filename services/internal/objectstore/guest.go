package objectstore

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	tries = 3
	// stallTimeout ends a transfer in which no byte moves.
	stallTimeout = 15 * time.Second
)

// Link is the right to read or to write one object.
type Link struct {
	Name string
	// URL is empty if the store is a folder.
	URL string
}

// Guest follows links, and has no credentials.
type Guest struct {
	// Folder is where the guest sees the store, if that is a folder.
	Folder Folder
}

var errNoFolder = failure{errors.New("it is a folder, which this host has not been given with --object-store")}

// Get is a Store's Get.
func (g Guest) Get(ctx context.Context, link Link) (io.ReadCloser, error) {
	switch {
	case link.URL != "":
		return request(ctx, http.MethodGet, link, nil)
	case g.Folder == "":
		return nil, errNoFolder
	}
	return g.Folder.Get(ctx, link.Name)
}

// Put is a Store's Put.
func (g Guest) Put(ctx context.Context, link Link, contents []byte) error {
	switch {
	case link.URL != "":
		answer, err := request(ctx, http.MethodPut, link, contents)
		if err != nil {
			return err
		}
		return answer.Close()
	case g.Folder == "":
		return errNoFolder
	}
	return g.Folder.Put(ctx, link.Name, bytes.NewReader(contents), int64(len(contents)))
}

// request follows no redirect, and keeps the URL, which is a credential, out of its errors.
func request(ctx context.Context, method string, link Link, contents []byte) (io.ReadCloser, error) {
	for try := 1; ; try++ {
		asking, err := http.NewRequestWithContext(ctx, method, link.URL, bytes.NewReader(contents))
		if err != nil {
			return nil, fmt.Errorf("the link to %s is malformed: %w", link.Name, withoutURL(err))
		}
		response, err := transport.RoundTrip(asking)
		passing := true
		if err == nil {
			if response.StatusCode == http.StatusOK {
				return body{response.Body}, nil
			}
			var refusal struct{ Code string }
			_ = xml.NewDecoder(io.LimitReader(response.Body, 16<<10)).Decode(&refusal) // A proxy's answer has no code.
			_ = response.Body.Close()
			if method == http.MethodGet && saysMissing(refusal.Code) {
				return nil, missing(link.Name)
			}
			err = fmt.Errorf("%s %.100s", response.Status, refusal.Code)
			passing = response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests
		}
		if !passing || try == tries || ctx.Err() != nil {
			return nil, failed(fmt.Errorf("%s %s: %w", method, link.Name, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(try) * 200 * time.Millisecond):
		}
	}
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

var transport = &http.Transport{
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{connection}, nil
	},
	MaxIdleConnsPerHost: 32,
	IdleConnTimeout:     stallTimeout / 2,
	DisableCompression:  true,
}

// impatient fails when nothing has moved, in either direction, for stallTimeout.
type impatient struct{ net.Conn }

func (c impatient) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // The read tells of a closed connection.
	return c.Conn.Read(buffer)
}

// Write goes in small pieces, since a slow link may need longer for all of the data.
func (c impatient) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		_ = c.SetDeadline(time.Now().Add(stallTimeout))
		n, err = c.Conn.Write(data[written:min(written+64<<10, len(data))])
		written += n
	}
	return written, err
}
