package glovebox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/coder/websocket"
)

// maxFrameBytes is the most that either side puts in a WebSocket frame.
const maxFrameBytes = 1 << 20

// perform makes a request that is answered with nothing.
func perform(ctx context.Context, a *API, c call) error {
	err := a.send(ctx, c, func(response *http.Response) error { return response.Body.Close() })
	if _, done := errors.AsType[errDeletedBefore](err); done {
		return nil
	}
	return err
}

// fetch makes a request that is answered with JSON.
func fetch[Answer any](ctx context.Context, a *API, c call) (*Answer, error) {
	answer := new(Answer)
	if err := a.send(ctx, c, func(response *http.Response) error { return decode(response, answer) }); err != nil {
		return nil, err
	}
	return answer, nil
}

func decode(response *http.Response, answer any) error {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return broken(err)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("the answer is not Glovebox's; check GLOVEBOX_URL: %w", err)
	}
	return nil
}

// pages goes through a list, asking for each page when it is needed. An error is the last element.
func pages[Item any](ctx context.Context, a *API, first call) iter.Seq2[Item, error] {
	type page struct {
		Items      []Item `json:"items"`
		NextCursor string `json:"next_cursor"`
	}
	return func(yield func(Item, error) bool) {
		for c := first; ; {
			current, err := fetch[page](ctx, a, c)
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range current.Items {
				if !yield(item, nil) {
					return
				}
			}
			if current.NextCursor == "" {
				return
			}
			c = c.with("cursor", current.NextCursor)
		}
	}
}

// Collect gathers a list, or what came of it before an error.
func Collect[Item any](list iter.Seq2[Item, error]) ([]Item, error) {
	items := []Item{}
	for item, err := range list {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

// download makes a request that is answered with bytes.
func download(ctx context.Context, a *API, c call) (body io.ReadCloser, err error) {
	c.lasting = true
	err = a.send(ctx, c, func(response *http.Response) error {
		if c.header.values().Has("Range") && response.StatusCode != http.StatusPartialContent {
			response.Body.Close()
			return errors.New("the answer ignores the range that was asked for; check any proxy on the way")
		}
		body = answerBody{response.Body, ctx}
		return nil
	})
	return body, err
}

// answerBody tells a broken connection from the end of its context.
type answerBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b answerBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	switch {
	case err == nil || err == io.EOF: // Not errors.Is, since a failure of the connection may wrap it.
		return n, err
	case b.ctx.Err() != nil:
		return n, b.ctx.Err()
	default:
		return n, broken(err)
	}
}

// locate makes a request that is answered with a redirect.
func locate(ctx context.Context, a *API, c call) (location string, err error) {
	c.redirects = true
	err = a.send(ctx, c, func(response *http.Response) error {
		location = response.Header.Get("Location")
		return response.Body.Close()
	})
	return location, err
}

// upgrade makes a request that is answered with a WebSocket. The library writes and checks the handshake, and send
// carries it.
func upgrade(ctx context.Context, a *API, c call) (*websocket.Conn, error) {
	var failure error
	carrier := roundTripper(func(handshake *http.Request) (answer *http.Response, _ error) {
		c.lasting, c.header = true, parameters{}
		for name := range handshake.Header {
			c.header[name] = handshake.Header.Get(name)
		}
		failure = a.send(ctx, c, func(response *http.Response) error {
			answer = response
			return nil
		})
		return answer, failure
	})
	socket, _, err := websocket.Dial(ctx, a.url.String(), &websocket.DialOptions{HTTPClient: &http.Client{Transport: carrier}})
	if failure != nil {
		return nil, failure
	}
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxFrameBytes)
	return socket, nil
}
