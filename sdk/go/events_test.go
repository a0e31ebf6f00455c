package glovebox

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

const (
	firstEvent = `{"type": "stdout", "cursor": "1", "data": "YQ=="}` + "\n"
	lastEvents = `{"type": "stdout", "cursor": "2", "data": "Yg=="}` + "\n" + `{"type": "exit", "cursor": "2", "exit": {}}` + "\n"
)

func TestAStreamGoesOnAfterItsLastWholeEvent(t *testing.T) {
	for name, start := range map[string]answer{
		"closed in order":  reply(200, firstEvent),
		"cut within event": reply(200, firstEvent+`{"type": "stdout", "cursor": "9"`),
		"ended by a fault": reply(200, firstEvent+`{"type": "error", "cursor": "1", "error": {"code": "unavailable", "status": 503}}`+"\n"),
		"silent": replyFrom(200, func() io.ReadCloser {
			body, sink := io.Pipe()
			go func() { _, _ = io.WriteString(sink, firstEvent) }()
			return body
		}),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, server := scripted(t, start, undialled, undialled, undialled, undialled, undialled, undialled, reply(200, lastEvents))
				var output strings.Builder
				_, err := client.Sandbox("s").Process("p").Attach(t.Context(), nil, &output, nil)
				is(t, err, nil)
				equal(t, output.String(), "ab")
				equal(t, server.requests[7].URL.Query().Get("cursor"), "1")
			})
		})
	}
}

func TestAStreamThatNeverComesBackIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := scripted(t, reply(200, firstEvent), undialled)
		_, err := client.Sandbox("s").Process("p").Attach(t.Context(), nil, nil, nil)
		is(t, err, ErrConnection)
	})
}

func TestLostOutputIsNeverSilent(t *testing.T) {
	client, _ := scripted(t, reply(200, `{"type": "lost", "cursor": "1", "lost_bytes": 9}`+"\n"+lastEvents))
	exit, err := client.Sandbox("s").Process("p").Attach(t.Context(), nil, nil, nil)
	is(t, err, ErrOutputLost)
	equal(t, exit, &Exit{})
}

func TestABrokenCellKeepsItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, reply(200, `{"type": "queued", "cursor": "1"}`+"\n"), reply(200, `{"type": "end", "cursor": "2"}`+"\n"))
		events, err := Collect(client.Sandbox("s").StreamCode(t.Context(), CodeRequest{Code: "1"}))
		is(t, err, nil)
		equal(t, len(events), 2)
		key := server.requests[0].Header.Get("Idempotency-Key")
		equal(t, key != "" && key == server.requests[1].Header.Get("Idempotency-Key"), true)
		equal(t, server.requests[1].URL.RawQuery, "cursor=1")
	})
}

const interruptedCell = `{"type": "error", "cursor": "1", "error": {"code": "interrupted", "status": 409}}` + "\n"

func TestACellsStreamDoesNotUndoAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, reply(200, interruptedCell), reply(200, `{"state": "paused"}`), reply(200, `{"state": "running"}`),
			reply(200, `{"type": "end", "cursor": "2"}`+"\n"))
		_, err := Collect(client.Sandbox("s").StreamCode(t.Context(), CodeRequest{Code: "1"}))
		is(t, err, nil)
		var methods []string
		for _, request := range server.requests {
			methods = append(methods, request.Method)
		}
		equal(t, methods, []string{"POST", "GET", "GET", "POST"})
	})
}

func TestACellThatWasRolledBackIsGivenUpAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, reply(200, interruptedCell), reply(200, `{"state": "running"}`), refuse(409, "interrupted"))
		_, err := Collect(client.Sandbox("s").StreamCode(t.Context(), CodeRequest{Code: "1"}))
		is(t, err, ErrInterrupted)
		equal(t, len(server.requests), 3)
	})
}
